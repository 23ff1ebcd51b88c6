import asyncio
import logging
from base64 import b64encode
from datetime import UTC, datetime

import pytest

from lagotto.context import RequestContext
from lagotto.errors import SettingsError
from lagotto.types import Hit
from tests.sources.stub import HANG, listing
from tests.support.loopback import CLOSED_ORIGIN, Reply

pytestmark = pytest.mark.anyio

A = "https://a.example/"
BLOCKED = {"brave": "Suspended: too many requests", "duckduckgo": "CAPTCHA"}


def engine(name, *categories, **more):
    usual = {"enabled": True, "paging": True, "time_range_support": True}
    return {"name": name, "categories": categories or ["general", "web"], **usual, **more}


CONFIG = [
    engine("brave"),
    engine("duckduckgo"),
    engine("bing", enabled=False),
    engine("wikipedia", "general"),
    engine("currency", "general"),
    engine("wikinews", "news", time_range_support=False),
]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply("Forbidden", 403), "Add json to search.formats"),
        (Reply("Too many", 429), "limiter"),
        (Reply("", 401), "password"),
        (Reply("", 404), "SEARXNG_URL"),
        (Reply("<html>Welcome</html>"), "(the reply was not JSON). The URL may be wrong"),
        (Reply({"status": "ok"}), "The URL may be wrong"),
        (Reply(b"[" * 100_000), "not JSON"),
        (Reply(b" " * 11_000_000), "larger than"),
        (Reply(b"not gzip", headers={"Content-Encoding": "gzip"}), "cut off"),
        (Reply("", 502), "HTTP 502"),
        (None, "cut off"),
    ],
)
async def test_each_fault_names_its_fix_and_never_the_password(sources, instance, caplog, reply, words):
    caplog.set_level(logging.DEBUG)
    search = sources(searxng_url=instance(reply).origin.replace("//", "//user:secret@"))
    message = await search.error("private words")
    assert words in message
    shown = (
        message
        + caplog.text
        + repr(search.health())
        + repr(await search.check(RequestContext.with_timeout(20)))
    )
    for hidden in ("secret", b64encode(b"user:secret").decode(), "private"):
        assert hidden not in shown


async def test_an_instance_that_is_down_fails_searches_readiness_and_the_check(sources):
    search = sources(searxng_url=CLOSED_ORIGIN.replace("//", "//user:secret@"))
    assert (await search.error()).startswith("failing engines: searxng (unreachable). Check that SearXNG")
    assert not await search.ready(RequestContext.with_timeout(20))
    [check] = await search.check(RequestContext.with_timeout(20))
    assert (check.name, check.ok) == ("searxng", False)
    assert "SEARXNG_URL" in check.fix


async def test_readiness_sends_no_search(sources, instance):
    searxng = instance(listing(A))
    assert await sources(searxng_url=searxng.origin).ready(RequestContext.with_timeout(20))
    assert not searxng.searches


async def test_a_hanging_instance_fails_by_the_deadline(sources, instance):
    search = sources(searxng_url=instance(Reply(delay=HANG)).origin)
    assert "searxng (timeout)" in await search.error(seconds=0.3)


async def test_a_dropped_connection_is_tried_again(sources, instance):
    replies = iter([None, listing(A)])
    assert await sources(searxng_url=instance(lambda _: next(replies)).origin).urls() == [A]


async def test_credentials_are_sent_as_basic_auth(sources, instance):
    searxng = instance(listing(A))
    await sources(searxng_url=searxng.origin.replace("//", "//me:p%40ss@word@")).find()
    assert searxng.searches[0].headers["authorization"] == "Basic " + b64encode(b"me:p@ss@word").decode()


@pytest.mark.parametrize("ending", ["/sx", "/sx/", "/sx/search", "/sx/search?q=<query>&format=html"])
async def test_the_url_may_be_written_in_any_usual_way(sources, instance, ending):
    searxng = instance(listing(A))
    await sources(searxng_url=searxng.origin + ending).find("words")
    [request] = searxng.requests
    assert (request.path, request.params["q"], request.params["format"]) == ("/sx/search", "words", "json")


async def test_a_malformed_url_stops_start_up_without_showing_it(sources):
    with pytest.raises(SettingsError, match=r"^SEARXNG_URL: not a valid URL: check its host and port$"):
        sources(searxng_url="http://user:secret@localhost:port")


async def test_a_redirect_is_not_followed(sources, instance):
    elsewhere = instance(listing(A))
    searxng = instance(Reply("", 302, headers={"Location": elsewhere.origin + "/search"}))
    assert "redirect" in await sources(searxng_url=searxng.origin).error()
    assert not elsewhere.requests


async def test_cookies_do_not_pass_between_searches(sources, instance):
    searxng = instance(Reply(listing(A).body, headers={"Set-Cookie": "language=fr"}))
    search = sources(searxng_url=searxng.origin)
    await search.find()
    await search.find()
    assert "cookie" not in searxng.searches[1].headers


@pytest.mark.parametrize(
    ("fields", "params"),
    [
        ({}, {}),
        ({"language": "ja", "country": "jp"}, {"language": "ja-JP"}),
        ({"language": "ja"}, {"language": "ja"}),
        ({"language": "pt-br"}, {"language": "pt-BR"}),
        ({"country": "jp"}, {"language": "ja-JP"}),
        ({"category": "news", "time_range": "week"}, {"categories": "news", "time_range": "week"}),
        ({"safe_search": True, "page": 3}, {"safesearch": "2", "pageno": "3"}),
        ({"sites": ("a.example",)}, {"q": "x site:a.example"}),
    ],
)
async def test_options_are_forwarded_and_nothing_is_forced(sources, instance, fields, params):
    searxng = instance(listing(A))
    await sources(searxng_url=searxng.origin).find("x", **fields)
    [request] = searxng.requests
    sent = request.params
    assert 0 < float(sent.pop("timeout_limit")) <= 19  # of our 20 seconds
    usual = {"q": "x", "format": "json", "categories": "general", "pageno": "1", "language": "all"}
    assert sent == usual | params


async def test_a_language_in_the_url_is_the_default(sources, instance):
    searxng = instance(listing(A))
    search = sources(searxng_url=searxng.origin + "/search?language=de")
    await search.find()
    await search.find(language="fr")
    assert [request.params["language"] for request in searxng.searches] == ["de", "fr"]


async def test_retry_after_sets_the_length_of_the_rest(sources, instance):
    search = sources(searxng_url=instance(Reply("", 429, headers={"Retry-After": "600"})).origin)
    await search.error()
    assert 500 < search.health()[0].retry_in <= 600


async def test_engines_are_not_shown_as_working_under_an_instance_that_is_not(sources, instance):
    searxng = instance(listing(A))
    search = sources(searxng_url=searxng.origin)
    await search.find()
    assert search.engine_states() == {"bing": "ok"}
    searxng.says = Reply("", 502)
    await search.error()
    assert (search.states(), search.engine_states()) == (["failed"], {})


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("random string", '"random" string'),
        ("avg 1 2.5 -3", '"avg" 1 2.5 -3'),
        ("random forest", "random forest"),
        ("max verstappen 2026", "max verstappen 2026"),
        ("c++ std::map hello!", "c++ std::map hello!"),
    ],
)
async def test_only_what_searxng_would_answer_by_itself_is_quoted(sources, instance, text, sent):
    searxng = instance(listing(A))
    await sources(searxng_url=searxng.origin).find(text)
    assert searxng.searches[0].params["q"] == sent


@pytest.mark.parametrize("config", [CONFIG, None])
async def test_every_engine_failing_is_an_error_that_names_them(sources, instance, config):
    message = await sources(searxng_url=instance(listing(failing=BLOCKED), config).origin).error()
    assert message.startswith("failing engines: brave (Suspended: too many requests), duckduckgo (CAPTCHA). ")


async def test_encyclopedia_hits_do_not_hide_that_every_web_engine_failed(sources, instance):
    reply = listing(failing=BLOCKED, infoboxes=[{"infobox": "Dog", "id": A}])
    reply.body["results"] = [{"url": "https://en.wikipedia.org/wiki/Dog", "engines": ["wikipedia"]}]
    assert "duckduckgo (CAPTCHA)" in await sources(searxng_url=instance(reply, CONFIG).origin).error()


@pytest.mark.parametrize(("config", "reason"), [(CONFIG, "timeout"), (None, "timeout"), (CONFIG, "CAPTCHA")])
async def test_no_hits_with_one_engine_of_several_failing_is_a_warning(sources, instance, config, reason):
    found = await sources(searxng_url=instance(listing(failing={"brave": reason}), config).origin).find()
    assert (found.hits, list(map(str, found.notices))) == (
        [],
        [f"results may be missing; failing engines: brave ({reason})"],
    )


async def test_some_engines_failing_is_logged_once_and_the_rest_are_returned(sources, instance, caplog):
    search = sources(searxng_url=instance(listing(A, failing={"brave": "CAPTCHA"})).origin)
    for _ in range(3):
        found = await search.find()
        assert ([hit.url for hit in found.hits], found.notices) == ([A], [])
    assert caplog.messages == ["search engine searxng/brave is failing: CAPTCHA"]
    assert search.engine_states() == {"bing": "ok", "brave": "failed"}
    [health] = search.health()
    assert (health.state, health.detail) == ("warning", "failing engines: brave (CAPTCHA)")


@pytest.mark.parametrize("config", [CONFIG, None])
async def test_a_time_range_that_no_engine_supports_is_a_warning(sources, instance, config):
    search = sources(searxng_url=instance(listing(), config).origin)
    [warning] = await search.warnings(category="news", time_range="day")
    assert "time range" in warning
    assert await search.warnings(category="news") == []


async def test_infoboxes_and_answers_are_used(sources, instance):
    box = {"infobox": "Dog", "id": "Q144", "content": "An animal.", "urls": [{"url": A}]}
    reply = listing(infoboxes=[box], answers=[{"answer": "Four legs.", "url": "https://b.example/"}])
    assert (await sources(searxng_url=instance(reply).origin).find()).hits == [
        Hit(A, "Dog", "An animal."),
        Hit("https://b.example/", "", "Four legs."),
    ]


@pytest.mark.parametrize("answer", ["1 mi = 1.609 km", {"answer": "1 mi = 1.609 km", "url": None}])
async def test_an_answer_that_names_no_page_is_passed_on(sources, instance, answer):
    found = await sources(searxng_url=instance(listing(answers=[answer])).origin).find()
    assert list(map(str, found.notices)) == ["SearXNG answered, naming no page: 1 mi = 1.609 km"]


async def test_spellings_of_one_page_are_one_hit(sources, instance):
    spellings = ["http://e.com/a", "https://e.com/a", "https://www.e.com/a/", "https://e.com/a?utm_source=x"]
    reply = listing(*spellings, "https://e.com/a#f", "https://e.com/a?page=2")
    assert await sources(searxng_url=instance(reply).origin).urls() == [
        "https://e.com/a",
        "https://e.com/a?page=2",
    ]


async def test_broken_hits_are_skipped_or_defaulted(sources, instance):
    results = [
        {"title": "no url"},
        {"url": "magnet:?xt=1"},
        {"url": "/relative"},
        {"url": "https://duckduckgo.com/y.js?ad_domain=shop.example"},
        {"url": "http://[bad/"},
        {"url": "https://c.example/\ud83d"},
        {"url": 7, "engines": 7},
        None,
        {"url": " HTTPS://A.example ", "title": ["x"], "content": None, "publishedDate": "soon"},
        {
            "url": "https://b.example/",
            "title": "Vec<T>\n\ud83d",
            "publishedDate": "2026-03-04T09:00:00+09:00",
        },
    ]
    reply = Reply(
        {"results": results, "unresponsive_engines": [None, []], "answers": 3, "infoboxes": [1, {}]}
    )
    assert (await sources(searxng_url=instance(reply).origin).find()).hits == [
        Hit(A),
        Hit("https://b.example/", "Vec<T>", published=datetime(2026, 3, 4, tzinfo=UTC)),
    ]


async def test_an_image_search_gives_each_picture_once(sources, instance):
    addresses = ["//a.example/1.png", A + "2.png", A + "2.png", "data:image/png;base64,AA", None]
    reply = Reply({"results": [{"url": A, "img_src": address} for address in addresses]})
    found = await sources(searxng_url=instance(reply).origin).find(category="images")
    assert [hit.image for hit in found.hits] == [A + "1.png", A + "2.png"]


async def test_an_operators_instance_is_never_paced(sources, instance):
    search = sources(searxng_url=instance(listing(A)).origin)
    for batch in range(6):
        assert await asyncio.gather(*(search.urls(f"query {batch} {n}") for n in range(50))) == [[A]] * 50
