"""The code that the playground offers is copied and run, and must send what the form says."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.playground.proxy import Proxy
from tests.support.needs import need
from tests.support.searxng import hit
from tests.support.server import wait_for
from tests.support.site import article

pytestmark = pytest.mark.slow

AWKWARD = """it's "$HOME" `id` $(id) ${x} !! \\n \\u0041 \\ %s {0} 犬 🐕 \u2028 '''\"\"\" end"""
RUNNERS = {
    "curl": ["sh", "-c"],
    "Python": [sys.executable, "-c"],
    "JavaScript": ["node", "--input-type=module", "-e"],
}


@pytest.fixture(autouse=True)
def _programs():
    need(shutil.which("curl") and shutil.which("node"), "needs curl and Node.js")


def run_each(visitor, proxy, path):
    """The body that each language's snippet sends, and what it prints."""
    environment = os.environ | {"LAGOTTO_API_KEY": "k-1", "no_proxy": "*", "PYTHONUTF8": "1"}
    for language, runner in RUNNERS.items():
        visitor.choose("Language", language)
        visitor.page.locator("#code button").click()
        code = visitor.text(".snippet")
        wait_for(lambda code=code: visitor.page.evaluate("navigator.clipboard.readText()") == code)
        proxy.requests.clear()
        done = subprocess.run([*runner, code], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        (sent,) = (request for request in proxy.requests if request.path == path)
        yield json.loads(sent.body), done.stdout


def test_each_snippet_sends_awkward_text_intact_with_the_key_from_the_environment(
    visitor, serve, searxng, site
):
    searxng.hits = [hit(site.add("/", article("Found")), "Found")]
    with Proxy(serve(api_keys="k-1", searxng_url=searxng.origin)) as proxy:
        visitor.open(proxy)
        visitor.page.locator("#key").wait_for()
        visitor.subject.fill(AWKWARD)
        visitor.set("Max results", "3")
        visitor.unfold()
        visitor.set("Exclude domains", "a.example\n\n b.example ")
        visitor.choose("Cache fallback", "off")
        visitor.page.get_by_label("Include usage").check()
        expected = {"query": AWKWARD, "max_results": 3, "exclude_domains": ["a.example", "b.example"]}
        for body, printed in run_each(visitor, proxy, "/search"):
            assert body == expected | {"cache_fallback": False, "include_usage": True}
            assert "Found" in printed


@pytest.mark.parametrize("operation", ["extract", "crawl", "map"])
def test_the_snippets_of_the_page_operations_run(visitor, server, site, operation):
    url = site.add("/it's", article("Found"))
    with Proxy(server) as proxy:
        visitor.open(proxy, operation)
        visitor.subject.fill(url)
        for body, printed in run_each(visitor, proxy, f"/{operation}"):
            assert body.get("url", body.get("urls")) == ([url] if operation == "extract" else url)
            assert "request_id" in printed


def test_the_research_snippets_stream_and_carry_files(visitor, server, searxng):
    notes = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"Truffles grow under oaks."}
    with Proxy(server) as proxy:
        visitor.open(proxy, "research")
        visitor.subject.fill("where do truffles grow")
        visitor.page.get_by_label("Files").set_input_files([notes])
        visitor.page.locator(".snippet", has_text="notes.txt").wait_for()
        for _, printed in run_each(visitor, proxy, "/research"):
            assert "under oaks" in printed and "event: done" in printed
