"""`lagotto extract`."""

from typing import Annotated

import typer

from lagotto.cli.common import FAILED, AsJson, MoreFields, call, parse, show, show_json, show_problems


def extract(
    urls: Annotated[list[str], typer.Argument(help="Pages or files, up to 20.")],
    query: Annotated[str | None, typer.Option(help="Print only the passages that bear on this.")] = None,
    depth: Annotated[str, typer.Option(help="basic, or advanced to keep more of each page.")] = "basic",
    format: Annotated[str, typer.Option(help="markdown or text.")] = "markdown",
    timeout: Annotated[float, typer.Option(help="Seconds for all the pages.")] = 30,
    more: MoreFields = None,
    as_json: AsJson = False,
) -> None:
    """Print pages as Markdown. Exits with 1 if any page fails."""
    from lagotto.api.tavily import extract as tavily
    from lagotto.api.tavily.schema.extract import ExtractRequest

    request = parse(
        ExtractRequest, more, urls=urls, query=query, extract_depth=depth, format=format, timeout=timeout
    )
    response = call(tavily.extract, request)
    if as_json:
        show_json(response)
    else:
        for result in response["results"]:
            if len(urls) > 1:
                show(f"\n==> {result['url']} <==\n", fg="cyan")
            show(result["raw_content"])
        show_problems(response)
    if response["failed_results"]:
        raise typer.Exit(FAILED)
