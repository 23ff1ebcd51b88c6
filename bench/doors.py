"""The same work through every door: REST, MCP over HTTP and stdio, the command line and Python. Linux only.

    python -m bench.doors [OPERATION ...]

Each figure is a median, after one call that is not counted, with the cache off and sites that answer at once.
The command line starts a process for each call, so its figures include start-up. Run `lagotto models` first.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from statistics import median

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from bench.compare.data import Data, DataError
from bench.compare.web import Web
from bench.report import Figure, Report, note
from lagotto import Lagotto
from lagotto.errors import LagottoError
from tests.support.searxng import hit
from tests.support.server import COMMAND, TEST_SETTINGS, Server, environment
from tests.support.site import PYTHON_DOCS

# The field that each operation takes as its first argument.
SUBJECTS = {"search": "query", "extract": "urls", "crawl": "url", "map": "url", "research": "input"}
_QUERY = "How are errors handled when a file is opened?"


@contextmanager
def rest(settings):
    def call(operation, fields):
        response = server.post(f"/{operation}", **fields, stream=True)  # only research has a stream
        assert response.is_success, response.text
        return response.text

    with Server(**settings) as server:
        yield call


@contextmanager
def mcp_http(settings):
    with Server(**settings) as server, _mcp(f"{server.url}/mcp") as call:
        yield call


def mcp_stdio(settings):
    program, *arguments = COMMAND
    return _mcp(StdioServerParameters(command=program, args=[*arguments, "mcp"], env=environment(**settings)))


@contextmanager
def _mcp(server):
    def call(operation, fields):
        result = portal.call(client.call_tool, f"lagotto_{operation}", fields)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield call


@contextmanager
def cli(settings):
    def call(operation, fields):
        first, options = _split(operation, fields)
        pairs = (f"--set={name}={json.dumps(value)}" for name, value in options.items())
        command = [*COMMAND, operation, *(first if isinstance(first, list) else [first]), "--json", *pairs]
        ended = subprocess.run(command, env=environment(**settings), capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr or ended.stdout[-500:]
        return ended.stdout

    yield call


@contextmanager
def python(settings):
    def call(operation, fields):
        first, options = _split(operation, fields)
        if operation == "research":
            return b"".join(client.research(first, stream=True, **options))
        return getattr(client, operation)(first, **options)

    with Lagotto(**TEST_SETTINGS | settings) as client:
        yield call


DOORS = {"REST": rest, "MCP HTTP": mcp_http, "MCP stdio": mcp_stdio, "CLI": cli, "Python": python}


def _split(operation, fields):
    options = dict(fields)
    return options.pop(SUBJECTS[operation]), options


def cases(data, web):
    """The operation, its size in words, its fields and the engine's hits."""
    by_size = sorted(data.docs.values(), key=len)
    usual, large = by_size[len(by_size) // 2 :][:5], by_size[-data.scaled(20) :][-20:]
    many = data.sample(by_size, 200)
    few_hits, many_hits = ([hit(web.publish(html), "Files") for html in pages] for pages in (usual, large))

    yield "search", f"basic, {len(usual)} pages", {"query": _QUERY, "max_results": len(usual)}, few_hits
    advanced = {"query": _QUERY, "max_results": len(large), "search_depth": "advanced"}
    yield "search", f"advanced, {len(large)} large pages", advanced, many_hits
    yield "extract", "1 page", {"urls": [few_hits[0]["url"]]}, []
    yield "extract", f"{len(large)} large pages", {"urls": [h["url"] for h in many_hits], "timeout": 60}, []
    for operation in ("crawl", "map"):
        for pages in (usual, many):
            reach = {"limit": len(pages) + 1, "max_depth": 1, "max_breadth": 500, "allow_external": False}
            yield operation, f"{len(pages)} pages", {"url": web.publish_site(pages), **reach}, []
    yield "research", "mini", {"input": _QUERY, "model": "mini"}, few_hits
    yield "research", "pro", {"input": _QUERY, "model": "pro"}, many_hits


def timed(call, operation, fields):
    began = time.perf_counter()
    reply = call(operation, fields)
    seconds = time.perf_counter() - began
    assert "http://127.0.0." in str(reply), f"the reply names no page: {str(reply)[:200]}"
    return seconds


def time_case(report, label, calls, operation, fields, repeats):
    """The doors take turns, so that a busy moment does not fall on one of them."""
    note(label)
    seconds = {door: [] for door in calls}
    for _ in range(1 + repeats):
        for door in list(seconds):
            try:
                seconds[door].append(timed(calls[door], operation, fields))
            except (AssertionError, LagottoError) as error:
                report.fail(f"{door}, {label}: {error}")
                del seconds[door]
    for door, own in seconds.items():
        report.add(door, {Figure(label, "ms", "lower"): median(own[1:]) * 1e3})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("operations", nargs="*", help=f"any of {', '.join(SUBJECTS)}; all if none is named")
    parser.add_argument("--docs", type=Path, default=PYTHON_DOCS, metavar="DIR", help="a site's HTML files")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="0.1 makes the large inputs a tenth as many")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures")
    options = parser.parse_args()
    if unknown := set(options.operations) - set(SUBJECTS):
        parser.error(f"no such operation: {', '.join(unknown)}")
    if not (options.repeats > 0 and options.scale > 0):
        parser.error("--repeats and --scale must be above 0")

    rerank = os.environ.get("RERANK", "auto")
    report = Report(list(DOORS), {"repeats": options.repeats, "scale": options.scale, "rerank": rerank})
    with ExitStack() as stack:
        web = stack.enter_context(Web())
        try:
            every = list(cases(Data(None, options.docs, options.scale), web))
        except DataError as error:
            parser.error(str(error))
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(chdir(folder))  # away from any .env
        settings = {"searxng_url": web.engine.origin, "search_sources": "searxng", "rerank": rerank}
        settings |= {"cache_max_mb": 0, "answer_enabled": False}
        calls = {
            door: stack.enter_context(open_door(settings | {"data_dir": Path(folder, door)}))
            for door, open_door in DOORS.items()
        }
        for operation, size, fields, hits in every:
            if operation in (options.operations or SUBJECTS):
                web.engine.hits = hits
                time_case(report, f"{operation}, {size}", calls, operation, fields, options.repeats)
    return report.finish(options.json)


if __name__ == "__main__":
    sys.exit(main())
