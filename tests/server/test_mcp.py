import json
import re
import signal
import subprocess

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from tests.support.searxng import hit
from tests.support.server import COMMAND, environment, wait_for
from tests.support.site import Reply, article, drip, prose, redirect

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["auto", "legacy"])
async def client(server, request):
    async with Client(f"{server.url}/mcp", mode=request.param) as client:
        yield client


async def call(client, tool, **arguments):
    result = await client.call_tool(f"lagotto_{tool}", arguments)
    (part,) = result.content
    assert not result.is_error, part.text
    assert result.structured_content is None
    assert len(part.text.encode()) <= 45_000
    return part.text


def index(site, count, sentences=5):
    for number in range(count):
        site.add(f"/{number}", article(f"Page {number}", prose(number, sentences)))
    return site.add("/", article("Index", *(f'<a href="/{n}">Page {n}</a>' for n in range(count))))


async def test_tools_are_read_only_with_plain_short_schemas(client):
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == [
        f"lagotto_{name}" for name in ("search", "extract", "crawl", "map", "research")
    ]
    for tool in tools:
        assert tool.annotations.read_only_hint
        assert all(isinstance(field["type"], str) for field in tool.input_schema["properties"].values())
        assert not re.search(r"anyOf|\$ref|null", json.dumps(tool.input_schema))
    assert sum(len(json.dumps(tool.input_schema)) for tool in tools) < 6000


async def test_search_gives_titles_urls_and_passages(client, searxng, site):
    url = site.add("/", article("Otters", "Sea otters hold hands while they sleep."))
    searxng.hits = [hit(url, "About otters")]
    text = await call(client, "search", query=f"otters {site.port}", time_range="", max_results=None)
    assert f"Title: About otters\nURL: {url}" in text
    assert "hold hands" in text


@pytest.mark.parametrize("paragraph", [prose, lambda n: f"第{n}段落。" + "富士山は日本一高い山です。" * 30])
async def test_a_long_page_is_read_to_its_end_from_one_fetch(client, server, site, paragraph):
    page = "\n\n".join(paragraph(n) for n in range(380))
    url = site.add("/", page, content_type="text/plain; charset=utf-8", headers={"Cache-Control": "no-store"})
    read, offset = "", 0
    while offset is not None:
        text = await call(client, "extract", urls=url, offset=offset)
        part, note = text.split("\n\n", 1)[1].rsplit("\n[", 1)
        assert f"{len(page)} characters" in note
        read += part
        offset = int(match[1]) if (match := re.search(r"offset=(\d+)", note)) else None
    assert read == page
    assert len(site.requests) == 1
    server.ask("/extract", urls=url)
    assert len(site.requests) == 2


async def test_reading_on_at_the_url_that_was_shown_stays_with_the_same_copy(client, site):
    text = {"content_type": "text/plain", "headers": {"Cache-Control": "no-store"}}
    shown = site.add_in_turn("/new", Reply("first\n" * 10_000, **text), Reply("other\n" * 10_000, **text))
    assert f"URL: {shown}" in await call(client, "extract", urls=site.add("/old", redirect(shown)))
    assert "first" in await call(client, "extract", urls=shown, offset=50_000)


async def test_long_urls_in_a_list_sent_as_text_fit_one_reply(client, site):
    urls = [site.add(f"/{n}", article(f"Page {n}")) + "?signature=" + "x" * 4000 for n in range(20)]
    text = await call(client, "extract", urls=json.dumps(urls))
    assert prose("Page 0") in text
    assert "More pages" in text


async def test_a_large_crawl_fits_one_reply_and_reports_progress(client, site):
    steps = []

    async def note(done, total, message):
        steps.append(done)

    arguments = {"url": index(site, 89, sentences=60), "limit": 90}
    (part,) = (await client.call_tool("lagotto_crawl", arguments, progress_callback=note)).content
    assert len(part.text.encode()) <= 45_000
    assert all(re.search(rf"{site.port}/{number}\b", part.text) for number in range(89))
    assert steps
    assert steps == sorted(steps)


async def test_map_has_no_hidden_breadth_limit(client, site):
    assert (await call(client, "map", url=index(site, 220), limit=200)).count(site.origin) == 200


async def test_failures_are_errors_that_give_a_reason(client, site):
    for tool, arguments, reason in [
        ("lagotto_extract", {"urls": [site.url("/gone")]}, "404"),
        ("lagotto_search", {"query": "x", "topic": "sport"}, "topic: must be"),
        ("lagotto_bake", {}, "lagotto_search"),
    ]:
        result = await client.call_tool(tool, arguments)
        assert result.is_error
        assert reason in result.content[0].text


def extract_call(url):
    arguments = {"name": "lagotto_extract", "arguments": {"urls": url, "timeout": 60}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": arguments}


def test_a_json_only_client_with_an_old_session_is_served(server, site):
    headers = {"Accept": "application/json", "Mcp-Session-Id": "from-before-a-restart"}
    response = server.http.post("/mcp", json=extract_call(site.add("/", article("Plain"))), headers=headers)
    assert "Plain" in response.json()["result"]["content"][0]["text"]


@pytest.mark.parametrize("accept", ["application/json", "application/json, text/event-stream"])
def test_hanging_up_stops_a_tool(server, site, accept):
    server.http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"})
    with pytest.raises(httpx2.TimeoutException):
        server.http.post(
            "/mcp", json=extract_call(site.add("/", drip())), headers={"Accept": accept}, timeout=1
        )
    wait_for(lambda: site.requests and not site.active, 3)


async def test_stdio_serves_the_same_tools_under_tavilys_names_whatever_its_project_sets(site):
    projects = {"DATABASE_URL": "mysql://db/shop", "RENDER": "true", "WORKERS": "auto"}
    env = environment(mcp_tool_prefix="tavily") | projects
    async with Client(
        StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=env)
    ) as client:
        result = await client.call_tool("tavily_extract", {"urls": site.add("/", article("Over stdio"))})
    assert "Title: Over stdio" in result.content[0].text


def test_stdio_survives_a_line_that_is_not_json_and_writes_only_protocol():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "mcp"], env=environment(), **pipes) as process:
        process.stdin.write('hello?\n{"jsonrpc": "2.0", "id": 7, "method": "ping"}\n')
        process.stdin.flush()
        while json.loads(process.stdout.readline()).get("id") != 7:
            pass
        process.stdin.close()
        assert (process.stdout.read(), process.wait(20)) == ("", 0)


def test_ctrl_c_ends_stdio_while_its_input_is_open():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "mcp"], env=environment(), **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 7, "method": "ping"}\n')
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
