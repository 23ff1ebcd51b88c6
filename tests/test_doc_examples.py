"""Every example in README*.md and docs/*.md runs, against stand-ins. clients/examples.py says what counts."""

import asyncio
import json
import re
import shutil
import sys
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.clients.examples import examples_in, pointed_at
from tests.clients.world import FACT, QUESTION, World, succeeded
from tests.support.loopback import CLOSED_ORIGIN
from tests.support.needs import need

ROOT = Path(__file__).parents[1]
RECIPES = ROOT / "docs/integrations.md"
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])

# curl is outside the fence, so it gets a proxy that refuses. An error status fails the script.
_SHELL_OPENING = f"""set -eo pipefail
curl() {{ command curl --fail-with-body --proxy {CLOSED_ORIGIN} --noproxy 127.0.0.1 "$@"; }}
"""


@pytest.fixture(scope="module")
def _world():
    with World() as world:
        yield world


@pytest.fixture
def world(_world, tmp_path):
    with _world.fenced(tmp_path):
        yield _world


def run(example, world):
    """What an example prints."""
    code = pointed_at(example.code, world.url, world.engine.origin, world.site.origin)
    if example.kind == "mcp":
        return asyncio.run(search_through(json.loads(code), world))
    if example.kind == "js":
        return succeeded(world.run_node(code))
    if example.kind == "sh":
        for program in {"bash", *re.findall(r"\b(?:curl|jq)\b", code)}:
            need(shutil.which(program), f"needs {program}")
        return succeeded(world.run("bash", "-c", _SHELL_OPENING + code))
    for package in re.findall(r"\b(?:llama_index|pydantic_ai)\b", code):
        need(find_spec(package), "needs the `integrations` extra")
    Path("example.py").write_text(code, encoding="utf-8")
    return succeeded(world.run(sys.executable, "example.py"))


async def search_through(entry, world):
    async with connected(entry, world) as client:
        [search] = [tool.name for tool in (await client.list_tools()).tools if tool.name.endswith("_search")]
        text = (await client.call_tool(search, {"query": QUESTION})).content[0].text
    assert FACT in text
    return text


@asynccontextmanager
async def connected(entry, world):
    if "url" in entry:
        async with (
            httpx2.AsyncClient(headers=entry.get("headers"), timeout=60) as http,
            Client(streamable_http_client(entry["url"], http_client=http)) as client,
        ):
            yield client
        return
    # What uv would fetch is this checkout, which test_packaging.py starts in that way.
    words = [Path(entry["command"]).name, *entry["args"]]
    assert "lagotto" in words
    arguments = words[len(words) - words[::-1].index("lagotto") :]
    env = world.environment() | entry.get("env", {})
    async with Client(StdioServerParameters(command="lagotto", args=arguments, env=env)) as client:
        yield client


def distinct_examples():
    """A translation repeats its original's examples, which need not run twice."""
    seen = set()
    for page in PAGES:
        for example in examples_in(page.read_text(encoding="utf-8")):
            if example.code not in seen or page == RECIPES:
                seen.add(example.code)
                yield pytest.param(page, example, id=f"{page.name}:{example.line}")


@pytest.mark.parametrize(("page", "example"), list(distinct_examples()))
@pytest.mark.slow
def test_the_example_runs(page, example, world):
    printed = run(example, world)
    if page == RECIPES:  # some clients return an error rather than raise it
        assert world.dogs in printed


def test_every_recipe_is_run():
    text = RECIPES.read_text(encoding="utf-8")
    sections = set(re.findall(r"^## (.+)", text, re.MULTILINE))
    assert sections - {example.section for example in examples_in(text)} == {"Open WebUI", "What is tested"}


def test_the_open_webui_settings_lead_to_its_routes(world):
    settings = dict(re.findall(r"^(\w+)=(.*)$", RECIPES.read_text(encoding="utf-8"), re.MULTILINE))

    def post(name, **body):
        url = pointed_at(settings[f"EXTERNAL_WEB_{name}_URL"], world.url, None, None)
        return world.server.http.post(url, json=body).raise_for_status().json()

    [found] = post("SEARCH", query=QUESTION, count=1)
    assert found["link"] in world.pages
    assert FACT in post("LOADER", urls=[world.dogs])[0]["page_content"]


@pytest.mark.parametrize(
    "block",
    [
        "```python\nfrom lagotto import Lagotto\n```\n```python\nLagotto().search('x', topic='y')\n```",
        '```sh\ncd lagotto\ncurl localhost:8000/search \\\n  -d \'{\n"query": ""}\'\n```',
        "```console\n$ uv run lagotto extract https://example.com/missing\nSome output\n```",
        '```json\n{"mcpServers": {"a": {"url": "http://localhost:8000/nowhere"}}}\n```',
    ],
    ids=["python", "curl", "command", "mcp"],
)
def test_a_broken_example_fails(block, world):
    *_, example = examples_in(block)
    with pytest.raises((AssertionError, ExceptionGroup)) as raised:
        run(example, world)
    assert re.search(
        "topic: must|query: required|404|Not Found", str(raised.getrepr(style="line", chain=False))
    )


def test_an_address_with_no_stand_in_is_refused_before_anything_runs():
    with pytest.raises(AssertionError, match="nothing stands in"):
        pointed_at("curl https://example.com.invalid/", "", "", "")


def test_set_up_commands_and_marked_blocks_are_left_out():
    text = "```sh\nuv run lagotto\ndocker compose up\n```\n\n<!-- not run: why -->\n```python\nimport x\n```"
    assert list(examples_in(text)) == []
