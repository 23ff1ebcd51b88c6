import pytest

from lagotto.context import RequestContext
from tests.sources.engines import stories
from tests.sources.stub import HANG
from tests.support.loopback import Reply

pytestmark = pytest.mark.anyio

A, B = "https://a.example/", "https://b.example/"


async def test_hits_of_all_its_engines_arrive(sources, searx):
    searx.says |= {"alpha": stories(A, B), "beta": stories(B), "gazette": stories("https://news.example/")}
    search = sources(searxng_url=searx.searx_url)
    assert await search.urls() == [B, A]
    assert await search.urls(category="news") == ["https://news.example/"]
    assert await search.ready(RequestContext.with_timeout(20))
    assert [check.ok for check in await search.check(RequestContext.with_timeout(20))] == [True]


@pytest.mark.parametrize(
    "text", ["!g foo", "!!g foo", "!! foo", "!alpha foo", "?alpha foo", ":fr foo", "ruby :foo", "i <3 you"]
)
async def test_its_command_syntax_is_searched_as_words(sources, searx, text):
    searx.says["beta"] = stories(A)
    assert await sources(searxng_url=searx.searx_url).urls(text) == [A]
    asked = {request.path: request.params["q"].replace('"', "") for request in searx.requests}
    assert asked == {"/alpha": text, "/beta": text}


@pytest.mark.parametrize(
    "fields",
    [
        {"language": "zh-hant"},
        {"language": "es-419"},
        {"language": "fil"},
        {"country": "ph"},
        {"country": "rs"},
        {"language": "ja", "country": "jp", "safe_search": True, "page": 2},
    ],
)
async def test_it_accepts_our_options(sources, searx, fields):
    searx.says["alpha"] = stories(A)
    assert await sources(searxng_url=searx.searx_url).urls("čaj", **fields) == [A]


async def test_one_failing_engine_is_a_warning_and_all_failing_an_error(sources, searx):
    search = sources(searxng_url=searx.searx_url)
    searx.says["alpha"] = Reply("", 500)
    assert "failing engines: alpha (" in (await search.warnings())[0]
    searx.says["beta"] = Reply("", 500)
    message = await search.error()
    assert message.startswith("failing engines: alpha (")
    assert ", beta (" in message


async def test_its_silent_skip_of_a_time_range_is_reported(sources, searx):
    searx.says["alpha"] = stories(A)
    assert await sources(searxng_url=searx.searx_url).warnings(time_range="week") == [
        "SearXNG has no engine for general searches with a time range: enable one in its settings.yml"
    ]


async def test_a_query_with_no_language_is_not_searched_as_english(sources, searx):
    searx.says["alpha"] = stories(A)
    search = sources(searxng_url=searx.searx_url)
    await search.find("富士山の高さ")
    assert {request.params["language"] for request in searx.requests} == {"all"}


async def test_a_hanging_engine_does_not_lose_the_images_of_the_others(sources, searx):
    searx.says |= {"gallery": Reply(delay=HANG), "album": [stories(A)[0] | {"image": A + "dog.png"}]}
    found = await sources(searxng_url=searx.searx_url).find(category="images", seconds=3)
    assert [hit.image for hit in found.hits] == [A + "dog.png"]
