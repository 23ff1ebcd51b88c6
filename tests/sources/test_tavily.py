import json
from datetime import UTC, datetime

import pytest

from lagotto.types import Hit
from tests.sources import pages
from tests.sources.engines import stories
from tests.sources.stub import Stub, free_port
from tests.support.loopback import Reply
from tests.support.searxng import hit

pytestmark = pytest.mark.anyio

A = "https://a.example/"


@pytest.fixture
async def search(sources, engines):
    return sources(search_sources="tavily", tavily_api_key="tvly-secret", **engines.settings)


def bodies(engines):
    return [json.loads(request.body) for request in engines.asked("tavily")]


async def test_hits_are_read(search, engines):
    engines.says["tavily"] = stories(A, date="Fri, 28 Nov 2025 06:34:57 GMT")
    published = datetime(2025, 11, 28, 6, 34, 57, tzinfo=UTC)
    assert (await search.find()).hits == [Hit(A, "Title 1", "Truffle dogs 1", published)]
    [request] = engines.requests
    assert (request.method, request.headers["authorization"]) == ("POST", "Bearer tvly-secret")


async def test_images_are_read(search, engines):
    engines.says["tavily"] = [{"url": A, "title": "A dog", "text": "", "image": A + "1.png"}]
    [image] = (await search.find(category="images")).hits
    assert (image.image, image.title) == (A + "1.png", "A dog")
    assert bodies(engines)[0]["include_images"] is True


async def test_options_are_forwarded(search, engines):
    options = {"time_range": "week", "language": "pt-br", "safe_search": True, "sites": ("a.example",)}
    await search.find("x", country="gb", **options)
    await search.find("x", country="gb", category="news")
    usual = {"query": "x", "search_depth": "basic", "max_results": 20, "include_published_date": True}
    assert bodies(engines) == [
        {
            **usual,
            "topic": "general",
            "time_range": "week",
            "language": "pt-br",
            "country": "united kingdom",
            "safe_search": True,
            "include_domains": ["a.example"],
        },
        {**usual, "topic": "news"},
    ]


async def test_a_later_page_costs_no_credit(search, engines):
    assert await search.urls(page=2) == []
    assert not engines.requests


async def test_a_country_that_it_does_not_offer_is_dropped_with_a_warning(search, engines):
    engines.says["tavily"] = lambda request: Reply({}, 400) if b"country" in request.body else stories(A)
    found = await search.find(country="aq")
    assert [hit.url for hit in found.hits] == [A]
    assert "does not offer this country" in found.notices[0].message


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (
            Reply({"detail": {"error": "wrong key tvly-secret"}}, 401),
            "(the key was refused). Check TAVILY_API_KEY",
        ),
        (Reply({}, 432), "(the plan's credits are spent)"),
        (Reply({}, 429), "(too many requests)"),
        (Reply("", 404), "TAVILY_BASE_URL"),
        (Reply("", 302, headers={"Location": "https://api.tavily.com/search"}), "(HTTP 302)"),
        (pages.PROOF_OF_WORK, "(the reply held no list of results)"),
    ],
)
async def test_a_fault_is_named_without_the_key_and_is_not_asked_for_again_at_once(
    search, engines, caplog, reply, words
):
    engines.says["tavily"] = reply
    message = await search.error()
    assert words in message
    assert "secret" not in message + caplog.text + repr(search.health())
    assert (search.states(), len(engines.requests)) == (["resting"], 1)


async def test_it_is_asked_only_when_the_sources_before_it_fail(sources, engines):
    engines.says |= {"bing": stories(A), "tavily": stories("https://b.example/")}
    settings = {"search_sources": "builtin,tavily", "builtin_engines": "bing", "tavily_api_key": "key"}
    search = sources(**settings, **engines.settings)
    assert await search.urls() == [A]
    assert not engines.asked("tavily")
    engines.says["bing"] = pages.PROOF_OF_WORK
    assert await search.urls() == ["https://b.example/"]


async def test_a_key_alone_sends_nothing_there(sources, engines, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-secret")
    engines.says |= pages.BLOCKS | {"tavily": stories(A)}
    assert "tavily" not in await sources(**engines.settings).error()
    assert not any("tavily" in request.headers["host"] for request in engines.requests)


async def test_another_server_that_speaks_its_api_serves(sources):
    def answer(request):
        return Reply({"results": [{"url": A}]}) if request.path == "/v1/search" else Reply("", 404)

    with Stub(answer) as other:
        search = sources(search_sources="tavily", tavily_api_key="key", tavily_base_url=other.origin + "/v1/")
        assert await search.urls() == await search.urls() == [A]
    assert [request.path for request in other.requests] == ["/v1/health", "/v1/search", "/v1/search"]


async def test_a_second_lagotto_serves_and_passes_on_its_doubts(sources, server, searxng):
    search = sources(search_sources="tavily", tavily_api_key="key", tavily_base_url=server.url)
    searxng.hits = [hit(A, "Lagotti", "Lagotti dig for truffles.", publishedDate="2026-03-04T00:00:00")]
    found = await search.find("lagotti through a second server", country="it", safe_search=True)
    assert found.hits == [Hit(A, "Lagotti", "Lagotti dig for truffles.", datetime(2026, 3, 4, tzinfo=UTC))]
    assert (searxng.searches[0]["language"], searxng.searches[0]["safesearch"]) == ("it-IT", "2")

    searxng.hits = lambda _: Reply(json.dumps({"results": [], "unresponsive_engines": [["bing", "timeout"]]}))
    found = await search.find("nothing through a second server")
    assert found.is_doubtful
    assert "bing (timeout)" in found.notices[0].message


def test_a_server_that_points_at_itself_does_not_loop(serve):
    port = free_port()
    settings = {"search_sources": "tavily", "tavily_api_key": "key", "api_keys": "key"}
    server = serve(port=port, tavily_base_url=f"http://localhost:{port}", **settings)
    response = server.post("/search", key="key", query="truffle dogs")
    assert response.status_code == 502
    assert "so searches could loop). Set TAVILY_BASE_URL" in response.text
    assert server.log.count("/search") <= 1
