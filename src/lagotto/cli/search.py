"""`lagotto search`."""

from typing import Annotated

import typer

from lagotto.cli.common import AsJson, MoreFields, call, parse, show, show_json, show_problems


def search(
    query: Annotated[list[str], typer.Argument(help="What to search for.")],
    max_results: Annotated[int, typer.Option("--max-results", "-n", help="Up to 20.")] = 5,
    depth: Annotated[str | None, typer.Option(help="ultra-fast, fast, basic (default) or advanced.")] = None,
    topic: Annotated[str | None, typer.Option(help="general (default), news or finance.")] = None,
    time_range: Annotated[str | None, typer.Option(help="day, week, month or year.")] = None,
    include_domains: Annotated[list[str] | None, typer.Option(help="Only these domains.")] = None,
    exclude_domains: Annotated[list[str] | None, typer.Option(help="Never these domains.")] = None,
    answer: Annotated[bool, typer.Option("--answer", help="Answer the query from the results.")] = False,
    more: MoreFields = None,
    as_json: AsJson = False,
) -> None:
    """Search the web."""
    from lagotto.api.tavily import search as tavily
    from lagotto.api.tavily.schema.search import SearchRequest

    request = parse(
        SearchRequest,
        more,
        query=" ".join(query),
        max_results=max_results,
        search_depth=depth,
        topic=topic,
        time_range=time_range,
        include_domains=include_domains,
        exclude_domains=exclude_domains,
        include_answer=answer,
    )
    response = call(tavily.search, request)
    if as_json:
        show_json(response)
        return
    if response["answer"]:
        show(f"{response['answer']}\n", bold=True)
    for number, result in enumerate(response["results"], 1):
        show(f"{number}. {result['title']}", bold=True)
        details = (result["url"], f"score {result['score']:.2f}", result.get("published_date"))
        show("  ".join(filter(None, details)), fg="cyan")
        show(f"{result['raw_content'] or result['content']}\n")
    if not (response["results"] or response["answer"]):
        show("No results.")
    show_problems(response)
