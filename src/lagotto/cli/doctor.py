"""`lagotto doctor`."""

from typing import TYPE_CHECKING, Annotated

import typer

from lagotto.cli.common import FAILED, MISUSED, plain, run_engine, show, show_json
from lagotto.errors import SettingsError

if TYPE_CHECKING:
    from lagotto.runtime.health import Health

_FIELDS = ("name", "state", "detail", "fix")
_COLOURS = {"ok": "green", "off": None, "warning": "yellow", "failed": "red"}


def doctor(
    timeout: Annotated[int, typer.Option(min=1, max=3600, help="Seconds to wait for the checks.")] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check every part, and show how to mend what fails.

    This searches once with each source, and sends the LLM one short prompt. It exits with 1 if a check
    fails, and with 2 if a setting is wrong.
    """
    from lagotto.runtime.health import Health

    try:
        findings = _examine(timeout)
        code = FAILED if any(finding.state == "failed" for finding in findings) else 0
    except SettingsError as error:
        fix = "Correct it in the environment or in .env. Nothing else was checked."
        findings, code = [Health("settings", "failed", str(error), fix)], MISUSED
    if as_json:
        checks = [{name: getattr(finding, name) for name in _FIELDS} for finding in findings]
        show_json({"ok": not code, "checks": checks})
    else:
        _show(findings)
    raise typer.Exit(code)


def _examine(seconds: int) -> list["Health"]:
    import logging

    from lagotto.operations.doctor import examine

    logging.disable(logging.WARNING)  # the parts would log what the findings say
    return run_engine(lambda engine: examine(engine, seconds))


def _show(findings: list["Health"]) -> None:
    width = max(len(finding.name) for finding in findings)
    for finding in findings:
        state = typer.style(f"{finding.state:7}", fg=_COLOURS[finding.state], dim=finding.state == "off")
        typer.echo(f"{state}  {finding.name:{width}}  {plain(finding.detail)}")
        if finding.fix:
            label = "" if finding.state == "off" else "Fix: "
            show(f"{'':{width + 11}}{label}{finding.fix}", dim=not label, bold=bool(label))
    failed = sum(finding.state == "failed" for finding in findings)
    show(f"\n{failed} of {len(findings)} checks failed." if failed else "\nNo check failed.")
