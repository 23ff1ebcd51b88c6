"""`lagotto crawl` and `lagotto map`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lagotto.cli.common import (
    AsJson,
    MoreFields,
    call,
    parse,
    reporting_errors,
    show,
    show_json,
    show_problems,
)

if TYPE_CHECKING:
    from lagotto.api.tavily.schema.crawl import CrawlResult

Url = Annotated[str, typer.Argument(help="The page or sitemap to start from.")]
Limit = Annotated[int, typer.Option("--limit", "-n", help="The most pages.")]
Depth = Annotated[int, typer.Option(help="The most link hops from the start page.")]
Breadth = Annotated[int, typer.Option(help="The most new links followed from each page.")]
Instructions = Annotated[str | None, typer.Option(help="Which pages are wanted, in plain words.")]
Select = Annotated[list[str] | None, typer.Option(help="Only paths that match this regex. Repeatable.")]
Exclude = Annotated[list[str] | None, typer.Option(help="Never paths that match this regex. Repeatable.")]
External = Annotated[bool, typer.Option("--allow-external", help="Add linked pages of other sites.")]
Timeout = Annotated[float, typer.Option(help="Seconds until the crawl ends with what it has.")]

# At a terminal people want the site, so these reach further than the API's defaults, which are Tavily's.
LIMIT, DEPTH, BREADTH, TIMEOUT = 50, 5, 500, 600


def crawl(
    url: Url,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="Write a Markdown file for each page.")
    ] = None,
    limit: Limit = LIMIT,
    max_depth: Depth = DEPTH,
    max_breadth: Breadth = BREADTH,
    instructions: Instructions = None,
    select_paths: Select = None,
    exclude_paths: Exclude = None,
    allow_external: External = False,
    timeout: Timeout = TIMEOUT,
    more: MoreFields = None,
    as_json: AsJson = False,
) -> None:
    """Read the pages of a site."""
    options = _request_fields(locals())
    import asyncio

    from lagotto.api.tavily import crawl as tavily
    from lagotto.api.tavily.schema.crawl import CrawlRequest
    from lagotto.cli.folder import Folder

    request = parse(CrawlRequest, more, **options)
    with reporting_errors():
        folder = Folder(out) if out else None
    with _progress(request.limit, shown=bool(folder or as_json)) as advance:

        async def on_page(page: "CrawlResult") -> None:
            advance()
            if folder:
                await asyncio.to_thread(folder.write, page)
            elif not as_json:
                show(page["title"], bold=True)
                show(page["url"], fg="cyan")
                show(f"{page['raw_content']}\n")

        response = call(partial(tavily.crawl, on_result=on_page), request)
    if as_json:
        show_json(response)
        return
    if folder:
        show(f"Pages written to {out}: {len(response['results'])}")
    show_problems(response)


def map_site(
    url: Url,
    limit: Limit = LIMIT,
    max_depth: Depth = DEPTH,
    max_breadth: Breadth = BREADTH,
    instructions: Instructions = None,
    select_paths: Select = None,
    exclude_paths: Exclude = None,
    allow_external: External = False,
    timeout: Timeout = TIMEOUT,
    more: MoreFields = None,
    as_json: AsJson = False,
) -> None:
    """List the addresses of a site's pages."""
    options = _request_fields(locals())
    from lagotto.api.tavily import crawl as tavily
    from lagotto.api.tavily.schema.crawl import MapRequest

    request = parse(MapRequest, more, **options)

    async def on_page(address: str) -> None:
        show(address)

    response = call(partial(tavily.map_site, on_result=None if as_json else on_page), request)
    if as_json:
        show_json(response)
    else:
        show_problems(response)


def _request_fields(arguments: dict[str, object]) -> dict[str, object]:
    """A command's options are named after the request's fields, but for these."""
    return {name: value for name, value in arguments.items() if name not in ("out", "more", "as_json")}


@contextmanager
def _progress(total: int, *, shown: bool) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn())
    hidden = not (shown and console.is_terminal)
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task("Crawling", total=total)
        yield lambda: progress.advance(task)
