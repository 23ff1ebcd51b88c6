"""Each built-in engine by itself: what it is sent, and what is made of its reply."""

import asyncio
import gzip
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.sources import SearchQuery
from lagotto.sources.base import SourceError
from lagotto.sources.builtin.registry import ENGINES
from lagotto.sources.dates import read_date
from tests.sources import pages
from tests.sources.engines import IMAGE_ENGINES, NEWS_ENGINES, OTHER_SITE, WEB_ENGINES, cookies, stories
from tests.support.loopback import Reply

pytestmark = pytest.mark.anyio

A, B, C = (f"https://{name}.example/" for name in "abc")
AWKWARD = "https://a.example/a%2Fb%20c+d?x=1&y=%26"
UNKNOWN_PAGE = "a page that is not a list of results"


def category_of(name):
    return "news" if name in NEWS_ENGINES else "images" if name in IMAGE_ENGINES else "web"


@pytest.fixture
def only(builtin):
    """The built-in source with one web engine."""
    return lambda name: builtin(builtin_engines=name.split()[0])


@pytest.mark.parametrize("name", WEB_ENGINES)
async def test_only_the_organic_hits_are_read(only, engines, name):
    engines.says[name] = stories(A, B, C)
    found = await only(name).find()
    assert [(hit.url, hit.title, hit.snippet) for hit in found.hits] == [
        (A, "Title 1", "Truffle dogs 1"),
        (B, "Title 2", "Truffle dogs 2"),
        (C, "Title 3", "Truffle dogs 3"),
    ]
    assert found.notices == []


@pytest.mark.parametrize("name", WEB_ENGINES + NEWS_ENGINES)
async def test_urls_and_text_arrive_intact(builtin, engines, name):
    engines.says[name] = [{"url": AWKWARD, "title": "Vec<T> & 富士", "text": "-1 < b > c &amp;"}]
    search = builtin(builtin_engines=name.split()[0])
    [hit] = (await search.find("vec 富士", category=category_of(name))).hits
    assert (hit.url, hit.title, hit.snippet) == (AWKWARD, "Vec<T> & 富士", "-1 < b > c &amp;")


@pytest.mark.parametrize("name", IMAGE_ENGINES)
async def test_images_arrive_intact(builtin, engines, name):
    engines.says[name] = [{"url": B, "title": "Truffle & dogs", "image": AWKWARD}]
    [hit] = (await builtin().find(category="images", time_range="week")).hits
    assert (hit.url, hit.title, hit.image) == (B, "Truffle & dogs", AWKWARD)


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("duckduckgo", "2026-03-13T00:00:00.0000000"),
        ("yahoo", "Mar 13, 2026"),
        ("brave web", "March 13, 2026"),
        ("bing", "13 Mar 2026"),
    ],
)
async def test_the_date_before_a_snippet_is_read_and_taken_out_of_it(only, engines, name, date):
    own_words = "July 4, 1776 - truffle dogs"
    engines.says[name] = [*stories(A, date=date), {"url": B, "title": "History", "text": own_words}]
    assert [(hit.snippet, hit.published) for hit in (await only(name).find()).hits] == [
        ("Truffle dogs 1", datetime(2026, 3, 13, tzinfo=UTC)),
        (own_words, None),
    ]


async def test_a_date_in_another_language_stays_in_the_snippet(only, engines):
    engines.says["bing"] = stories(A, date="vor 2 Tagen")
    [hit] = (await only("bing").find()).hits
    assert (hit.snippet, hit.published) == ("vor 2 Tagen · Truffle dogs 1", None)


@pytest.mark.parametrize("name", ["bing news", "yahoo news", "yahoo"])
@pytest.mark.parametrize(("date", "hours"), [("5 hours ago", 5), ("3 days ago", 72), ("30 minutes ago", 0.5)])
async def test_an_age_becomes_a_date(builtin, engines, name, date, hours):
    engines.says[name] = stories(A, date=date)
    [hit] = (await builtin().find(category=category_of(name))).hits
    assert abs(datetime.now(UTC) - timedelta(hours=hours) - hit.published) < timedelta(minutes=2)


async def test_a_date_in_seconds_is_read(builtin, engines):
    engines.says["duckduckgo news"] = stories(A)
    assert (await builtin().find(category="news")).hits[0].published == datetime.fromtimestamp(10**9, UTC)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.text() | st.floats() | st.integers() | st.from_regex(r"\d{1,4} (Feb \d{4}|years ago)", fullmatch=True)
)
def test_any_value_is_a_date_in_utc_or_none(value):
    date = read_date(value)
    assert date is None or date.utcoffset() == timedelta(0)


async def test_options_reach_each_web_engine(builtin, engines):
    options = {"time_range": "week", "language": "en", "country": "gb", "safe_search": True}
    await builtin().find("x", sites=("a.example",), **options)
    duckduckgo, yahoo, brave, bing = (engines.asked(name)[0] for name in WEB_ENGINES)
    terms = "x site:a.example"

    assert duckduckgo.method == "POST"
    assert duckduckgo.params == {"q": terms, "kl": "uk-en", "df": "w", "kp": "1"}
    assert (yahoo.headers["host"], yahoo.params) == ("uk.search.yahoo.com", {"p": terms, "btf": "w"})
    assert {"vm=r", "vl=lang_en"} <= set(cookies(yahoo)["sB"].split("&"))
    assert brave.params == {"q": terms, "source": "web", "tf": "pw"}
    assert (cookies(brave)["country"], cookies(brave)["safesearch"]) == ("gb", "strict")
    assert bing.params == {
        "q": terms,
        "mkt": "en-GB",
        "setlang": "en",
        "filters": 'ex1:"ez2"',
        "adlt": "strict",
    }


async def test_one_searchs_options_do_not_reach_the_next_and_only_bing_gets_a_default_market(
    builtin, engines
):
    search = builtin()
    await search.find(language="ja", safe_search=True)
    await search.find("x")
    duckduckgo, yahoo, brave, bing = (engines.asked(name)[1] for name in WEB_ENGINES)
    assert duckduckgo.params == {"q": "x", "kl": "wt-wt"}
    assert {"vm=i", "vl=lang_any"} <= set(cookies(yahoo)["sB"].split("&"))
    assert (cookies(brave)["country"], cookies(brave)["safesearch"]) == ("all", "moderate")
    assert (bing.params["mkt"], bing.params["adlt"]) == ("en-US", "moderate")


async def test_options_reach_each_news_engine(builtin, engines):
    await builtin().find("x", category="news", time_range="day", country="de", safe_search=True)
    bing, duckduckgo, yahoo = (engines.asked(name)[0].params for name in NEWS_ENGINES)
    assert [bing[key] for key in ("first", "qft", "cc", "adlt")] == ["1", 'interval="7"', "de", "strict"]
    assert [duckduckgo[key] for key in ("df", "l", "p")] == ["d", "de-de", "1"]
    assert yahoo == {"p": "x", "btf": "d"}


async def test_duckduckgo_is_sent_only_regions_that_it_has(only, engines):
    regions = {"hk": "hk-tzh", "th": "th-en", "sa": "xa-ar", "jp": "jp-jp", "si": "sl-sl", "sl": "wt-wt"}
    search = only("duckduckgo")
    for country in regions:
        await search.find(country=country)
    await search.find(country="ca", language="fr")
    assert [request.params["kl"] for request in engines.asked("duckduckgo")] == [*regions.values(), "ca-fr"]


@pytest.mark.parametrize("name", ["duckduckgo", "brave web"])
async def test_a_bang_is_searched_as_a_word(only, engines, name):
    await only(name).find(r"css !important w! \frac a!=b")
    assert engines.asked(name)[0].params["q"] == r"css '!important' 'w!' '\frac' a!=b"


async def test_each_engine_pages_in_its_own_way(builtin, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES, stories(A))
    search = builtin()
    for page in (1, 2, 3):
        assert await search.urls(page=page, time_range="day") == [A]

    def sent(name, parameter):
        return [request.params.get(parameter) for request in engines.asked(name)]

    assert sent("duckduckgo", "s") == [None, "10", "20"]
    assert sent("duckduckgo", "vqd") == [None, pages.VQD, pages.VQD]
    assert sent("duckduckgo", "df") == ["d", "d", "d"]
    assert sent("yahoo", "b") == [None, "8", "15"]
    assert sent("brave web", "offset") == [None, "1", "2"]
    assert sent("bing", "first") == [None]


async def test_duckduckgo_is_never_asked_for_a_later_page_without_its_token(only, engines):
    engines.says["duckduckgo"] = stories(A)
    search = only("duckduckgo")
    await search.find("another query")
    assert await search.urls(page=2) == []
    assert len(engines.asked("duckduckgo")) == 1


async def test_each_site_sees_one_desktop_browser_that_keeps_its_cookies(builtin, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES + NEWS_ENGINES, stories(A))
    search = builtin()
    await asyncio.gather(*(search.find(category=category) for category in ("web", "web", "news")))

    paths = [request.headers["host"] + request.path for request in engines.requests]
    assert paths.count("search.yahoo.com/_bv/v.gif") == paths.count("www.bing.com/") == 1
    assert [cookies(request) for request in engines.asked("bing") + engines.asked("bing news")] == [
        {"MUID": "1"}
    ] * 3
    assert not any("YBV" in cookies(request) for request in engines.asked("brave web"))
    [agent] = {request.headers["user-agent"] for request in engines.requests}
    assert "Windows NT" in agent
    assert {request.headers["sec-ch-ua-platform"] for request in engines.requests} == {'"Windows"'}


async def test_wikipedia_is_told_who_we_are_and_asked_in_the_querys_language(only, engines):
    engines.says["wikipedia"] = [{"title": "Why? (film)", "text": "Truffle dogs & <T>"}]
    [hit] = (await only("wikipedia").find(language="ja")).hits
    assert (hit.url, hit.snippet) == ("https://ja.wikipedia.org/wiki/Why%3F_(film)", "Truffle dogs & <T>")
    [request] = engines.requests
    assert "Lagotto" in request.headers["user-agent"]
    assert "sec-ch-ua" not in request.headers


async def test_grokipedia_is_read(only, engines):
    engines.says["grokipedia"] = [{"title": "Truffle dogs", "text": "They dig."}]
    assert await only("grokipedia").urls() == ["https://grokipedia.com/page/Truffle_dogs"]


@pytest.mark.parametrize("name", [*WEB_ENGINES, "wikipedia", "grokipedia"])
async def test_an_engines_own_mark_for_no_results_is_an_empty_answer(only, name):
    search = only(name)
    found = await search.find()
    assert (found.hits, found.notices, search.states()) == ([], [], ["ok"])


async def test_so_it_is_for_news(builtin):
    search = builtin()
    found = await search.find(category="news")
    assert (found.hits, found.notices) == ([], [])
    assert search.engine_states() == dict.fromkeys(NEWS_ENGINES, "ok")


@pytest.mark.parametrize("names", [WEB_ENGINES, NEWS_ENGINES, IMAGE_ENGINES])
@pytest.mark.parametrize("reply", [pages.PROOF_OF_WORK, Reply({"error": "later"}), Reply({"results": [{}]})])
async def test_any_other_page_is_a_failure_and_the_engine_rests(builtin, engines, names, reply):
    engines.says |= dict.fromkeys(names, reply)
    search = builtin()
    message = await search.error(category=category_of(names[0]))
    assert message.count(f"({UNKNOWN_PAGE})") == len(names)
    assert "lagotto doctor --save-pages" in message
    assert search.engine_states() == dict.fromkeys(names, "resting")


async def test_an_empty_body_is_no_mark_for_no_results(builtin, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply(""))
    assert (await builtin().error()).count(UNKNOWN_PAGE) == 4


async def test_rows_whose_links_have_moved_are_a_failure(only, engines):
    engines.says["bing"] = Reply(pages.bing(stories(A)).replace("h2", "h5"))
    assert UNKNOWN_PAGE in await only("bing").error()


async def test_a_block_on_the_page_that_holds_duckduckgos_token_is_a_failure(builtin, engines):
    engines.front_pages["duckduckgo.com/"] = pages.PROOF_OF_WORK
    assert f"duckduckgo images ({UNKNOWN_PAGE})" in await builtin().error(category="images")
    assert not engines.asked("duckduckgo images")


async def test_known_blocks_are_named(builtin, engines):
    engines.says |= pages.BLOCKS
    assert (await builtin().error()).startswith(
        "failing engines: duckduckgo (CAPTCHA), yahoo (it reports temporary problems),"
        " brave web (too many requests), bing (CAPTCHA). "
    )


async def test_a_hit_about_a_block_is_not_taken_for_one(only, engines):
    engines.says["duckduckgo"] = [{"url": A, "title": '<form id="challenge-form">', "text": "CAPTCHA"}]
    assert await only("duckduckgo").urls("captcha challenge-form") == [A]


@pytest.mark.parametrize(
    "location",
    [
        f"https://{OTHER_SITE}/",
        f"https://www.bing.com.{OTHER_SITE}/",
        f"https://www.bing.com@{OTHER_SITE}/",
        "https://www.bing.com:8443/search",
        "http://www.bing.com/search",
    ],
)
async def test_a_redirect_to_another_site_is_not_followed(only, engines, location):
    engines.says["bing"] = Reply("", 302, headers={"Location": location})
    assert "bing (a redirect to another site" in await only("bing").error()
    assert [request.path for request in engines.requests] == ["/", "/search"]


async def test_a_redirect_loop_ends(only, engines):
    engines.says["bing"] = Reply("", 302, headers={"Location": "/search"})
    assert "bing (too many redirects)" in await only("bing").error()


async def test_a_reply_has_a_limit_however_small_it_is_packed(only, engines):
    engines.says["bing"] = Reply(gzip.compress(b" " * 10_000_000), headers={"Content-Encoding": "gzip"})
    assert "bing (the reply is larger than 3,000,000 bytes)" in await only("bing").error()


async def test_half_a_page_is_a_failure(only, engines):
    page = pages.bing(stories(A))
    engines.says["bing"] = Reply(iter([page.encode()]), headers={"Content-Length": len(page) * 2})
    assert "bing (the reply was cut off)" in await only("bing").error()


_PAGES = [
    render(stories(A, B, date="Mar 1, 2026"))
    for render in (pages.duckduckgo, pages.yahoo, pages.brave, pages.bing)
]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(_PAGES), st.integers(0, 3000), st.integers(0, 300), st.binary(max_size=20))
def test_a_damaged_page_gives_hits_or_a_failure_and_never_a_crash_or_an_empty_answer(page, at, lost, noise):
    body = page[:at].encode() + noise + page[at + lost :].encode()
    for kind in ENGINES:
        try:
            hits = kind(session=None, rate_limiter=None).parse(body, SearchQuery("x"))
        except SourceError:
            continue
        assert hits
        assert all(hit.url.startswith("http") for hit in hits)
