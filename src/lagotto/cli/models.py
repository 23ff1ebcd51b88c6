"""`lagotto models`."""

from pathlib import Path
from typing import Annotated

import typer

from lagotto.cli.common import reporting_errors, show, show_json


def models(
    to: Annotated[Path | None, typer.Option(help="Write them to this folder, for MODEL_DIR.")] = None,
    english: Annotated[bool, typer.Option("--english", help="Leave out the multilingual model.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print their paths as JSON.")] = False,
) -> None:
    """Download the ranking models ahead of need."""
    from lagotto.ranking.install import fetch_models

    with reporting_errors():
        paths = [str(path) for path in fetch_models(to, english=english)]
    if as_json:
        show_json(paths)
    else:
        show("\n".join(paths))
