"""Tavily's own client, a real server process, and each kind of source."""

from tavily import TavilyClient

from tests.sources import pages
from tests.sources.engines import WEB_ENGINES, stories
from tests.sources.stub import Stub
from tests.support.loopback import Reply

FACT = "A trained dog smells a ripe truffle through thirty centimetres of soil."
PAGE = f"<html><title>Truffle dogs</title><article><h1>Truffle dogs</h1><p>{FACT}</p></article></html>"
QUESTION = "through how much soil does a dog smell a truffle"


def test_a_search_through_real_searx_reads_the_page(serve, searx):
    with Stub(lambda _: Reply(PAGE)) as site:
        searx.says["alpha"] = stories(site.origin + "/dogs")
        client = TavilyClient("any", api_base_url=serve(searxng_url=searx.searx_url).url)
        [result] = client.search("!! " + QUESTION, include_raw_content=True)["results"]
    assert result["url"] == site.origin + "/dogs"
    assert FACT in result["content"]


def test_a_search_with_no_source_set_up_uses_the_built_in_engines(serve, engines):
    engines.says |= {
        "duckduckgo": Reply("", 202),
        "yahoo": [{"url": "https://dogs.example/", "title": "Truffle dogs", "text": FACT}],
    }
    server = serve(searxng_url=None, **engines.settings)
    client = TavilyClient("any", api_base_url=server.url)
    [result] = client.search(QUESTION, search_depth="ultra-fast", max_results=1)["results"]
    assert (result["url"], result["content"]) == ("https://dogs.example/", FACT)

    [source] = server.http.get("/health").json()["sources"]
    assert (source["state"], source["reason"]) == ("degraded", "failing engines: duckduckgo (CAPTCHA)")
    duckduckgo, yahoo = source["engines"][:2]
    assert duckduckgo.keys() == {"name", "state", "reason", "retry_in"}
    assert yahoo == {"name": "yahoo", "state": "ok", "reason": None}

    engines.says |= dict.fromkeys(WEB_ENGINES, Reply("", 429))
    response = server.post("/search", query="something else", search_depth="ultra-fast")
    assert response.status_code == 502
    assert response.json()["detail"]["error"].startswith("failing engines: duckduckgo (")
    assert "yahoo (too many requests)" in response.text
    assert "too many requests" in server.http.get("/health").text
    assert "truffle" not in server.log


def test_a_block_that_nobody_has_seen_gives_the_stale_answer_or_the_502(serve, engines):
    engines.says["bing"] = [{"url": "https://dogs.example/", "title": "Truffle dogs", "text": FACT}]
    server = serve(searxng_url=None, **engines.settings)
    fields = {"search_depth": "ultra-fast", "max_results": 1}
    server.ask("/search", query=QUESTION, **fields)

    engines.says |= dict.fromkeys(WEB_ENGINES, pages.PROOF_OF_WORK)
    stale = server.ask("/search", query=QUESTION, max_age_hours=0, cache_fallback=True, **fields)
    assert [result["content"] for result in stale["results"]] == [FACT]
    assert any("stale" in warning for warning in stale["warnings"])
    assert server.post("/search", query="something else", **fields).status_code == 502
    assert server.http.get("/health").json()["sources"][0]["state"] == "resting"


def test_brave_serves_when_searxng_is_down(serve, engines):
    engines.says["brave"] = [{"url": "https://dogs.example/", "title": "Truffle dogs", "text": FACT}]
    server = serve(search_sources="searxng,brave", brave_api_key="secret-key", **engines.settings)
    [result] = server.ask("/search", query=QUESTION, search_depth="ultra-fast")["results"]
    assert result["content"] == FACT
    assert "secret-key" not in server.log + server.http.get("/health").text
