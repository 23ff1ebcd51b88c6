"""`lagotto research`."""

import base64
from pathlib import Path
from typing import Annotated

import typer

from lagotto.cli.common import (
    AsJson,
    MoreFields,
    parse,
    plain,
    reporting_errors,
    run_engine,
    show,
    show_json,
    show_problems,
)


def research(
    question: Annotated[list[str], typer.Argument(help="What to research.")],
    model: Annotated[str, typer.Option(help="mini, pro or auto.")] = "auto",
    length: Annotated[str, typer.Option(help="short, standard or long.")] = "standard",
    citations: Annotated[str, typer.Option(help="numbered, mla, apa or chicago.")] = "numbered",
    file: Annotated[
        list[Path] | None,
        typer.Option(exists=True, dir_okay=False, help="A .txt, .md or .json source. Repeatable."),
    ] = None,
    more: MoreFields = None,
    as_json: AsJson = False,
) -> None:
    """Research a question, and print a report with citations."""
    from lagotto.api.tavily.research import research_response, research_spec
    from lagotto.api.tavily.schema.research import ResearchRequest
    from lagotto.context import RequestContext
    from lagotto.engine import Engine
    from lagotto.operations.research import ResearchJob

    request = parse(
        ResearchRequest,
        more,
        input=" ".join(question),
        model=model,
        output_length=length,
        citation_format=citations,
        files=[_encoded(path) for path in file or ()],
    )

    async def tell(step: str) -> None:
        typer.secho(plain(step), dim=True, err=True)

    async def run(engine: Engine) -> ResearchJob:
        return await engine.research.run(await research_spec(request), RequestContext(), tell)

    with reporting_errors():
        response = research_response(run_engine(run))
    if as_json:
        show_json(response)
        return
    content = response["content"]
    if isinstance(content, str):
        show(content.rstrip())
    else:
        show_json(content)
    show_problems(response)


def _encoded(path: Path) -> dict[str, str]:
    return {"name": path.name, "data": base64.b64encode(path.read_bytes()).decode()}
