"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import io
import sys
from typing import Annotated

import typer

from lagotto import __version__
from lagotto.cli import crawl, doctor, extract, keys, mcp, models, research, search, serve

app = typer.Typer(
    help="A self-hosted web search API for AI agents. With no command, it serves.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print local variables, keys among them
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(serve.serve)
app.command()(mcp.mcp)
app.command()(search.search)
app.command()(extract.extract)
app.command()(crawl.crawl)
app.command("map")(crawl.map_site)
app.command()(research.research)
app.add_typer(keys.app, name="keys")
app.command()(models.models)
app.command()(doctor.doctor)


@app.callback(invoke_without_command=True)
def _default(
    context: typer.Context,
    host: serve.Host = serve.HOST,
    port: serve.Port = serve.PORT,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"lagotto {__version__}")
        raise typer.Exit
    context.default_map = {"serve": {"host": host, "port": port}}
    if not context.invoked_subcommand:
        serve.serve(host, port)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows gives a pipe a code page, which few pages fit
    app(prog_name="lagotto")
