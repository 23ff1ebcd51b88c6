"""`lagotto doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lagotto.cli.common import FAILED, MISUSED, plain, run_engine, show, show_json
from lagotto.errors import SettingsError

if TYPE_CHECKING:
    from lagotto.runtime.health import Health

_FIELDS = ("name", "state", "detail", "fix")
_PART_INDENT = "  "
_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def doctor(
    timeout: Annotated[int, typer.Option(min=1, max=3600, help="Seconds to wait for the checks.")] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    save_pages: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", file_okay=False, help="Save the built-in engines' pages that cannot be read."
        ),
    ] = None,
) -> None:
    """Check every part, and show how to mend what fails.

    This searches once with each source and built-in engine, and sends the LLM one short prompt. It exits
    with 1 if a check fails, and with 2 if a setting is wrong.
    """
    from lagotto.runtime.health import Health

    try:
        findings = _examine(timeout, save_pages)
        code = FAILED if any(finding.state == "failed" for finding in findings) else 0
    except SettingsError as error:
        fix = "Correct it in the environment or in .env. Nothing else was checked."
        findings, code = [Health("settings", "failed", str(error), fix)], MISUSED
    if as_json:
        show_json({"ok": not code, "checks": [_as_json(finding) for finding in findings]})
    else:
        _show(findings)
    raise typer.Exit(code)


def _examine(seconds: int, pages_folder: Path | None) -> list["Health"]:
    import logging

    from lagotto.operations.doctor import examine

    logging.disable(logging.WARNING)  # the parts would log what the findings say
    return run_engine(lambda engine: examine(engine, seconds, pages_folder))


def _as_json(finding: "Health") -> dict[str, Any]:
    fields: dict[str, Any] = {name: getattr(finding, name) for name in _FIELDS}
    if finding.parts:
        fields["parts"] = [_as_json(part) for part in finding.parts]
    return fields


def _show(findings: list["Health"]) -> None:
    names = [finding.name for finding in findings]
    for finding in findings:
        names += [_PART_INDENT + part.name for part in finding.parts]
    width = max(map(len, names))

    for finding in findings:
        _show_line(finding, finding.name, width)
        for part in finding.parts:
            _show_line(part, _PART_INDENT + part.name, width)
        if finding.fix:
            label = "" if finding.state == "off" else "Fix: "
            show(f"{'':{width + 11}}{label}{finding.fix}", dim=not label, bold=bool(label))
    show(f"\n{_summary(findings)}")


def _show_line(finding: "Health", name: str, width: int) -> None:
    state = typer.style(f"{finding.state:7}", fg=_COLOURS.get(finding.state), dim=finding.state == "off")
    typer.echo(f"{state}  {plain(name):{width}}  {plain(finding.detail)}".rstrip())


def _summary(findings: list["Health"]) -> str:
    states = [finding.state for finding in findings]
    if "failed" in states:
        return f"{states.count('failed')} of {len(states)} checks failed."
    if "warning" in states:
        return f"No check failed, but {states.count('warning')} of {len(states)} gave a warning."
    return "No check failed."
