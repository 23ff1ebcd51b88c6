import asyncio
import logging
from datetime import UTC, datetime, timedelta

import pytest

from lagotto.errors import SearchFailed, SettingsError
from lagotto.sources import builtin, circuit_breaker
from lagotto.store.rate_limiter import LocalRateLimiter
from tests.sources.engines import WEB_ENGINES, stories
from tests.sources.stub import HANG
from tests.support.loopback import CLOSED_ORIGIN, Reply

pytestmark = pytest.mark.anyio

A, B, C, D = (f"https://{name}.example/" for name in "abcd")
AWKWARD = "https://a.example/a%2Fb%20c+d?x=1&y=%26"
NEWS_ENGINES = ("bing news", "duckduckgo news", "yahoo news")


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """On a busy machine, no stand-in may count as late."""
    monkeypatch.setattr(builtin, "GRACE", 20)


@pytest.fixture
async def search(sources, engines):
    return sources(**engines.settings)


async def test_lists_are_fused_so_that_agreement_wins(search, engines):
    engines.says |= {"duckduckgo": stories(A, B), "startpage": stories(C, B), "yahoo": stories(A, B, D)}
    assert await search.urls() == [B, A, C, D]


@pytest.mark.parametrize("name", WEB_ENGINES + NEWS_ENGINES)
async def test_urls_and_text_arrive_intact(search, engines, name):
    engines.says[name] = [{"url": AWKWARD, "title": "Vec<T> & 富士", "text": "a < b > c", "date": ""}]
    [hit] = (await search.find(category="news" if name in NEWS_ENGINES else "web")).hits
    assert (hit.url, hit.title, hit.snippet) == (AWKWARD, "Vec<T> & 富士", "a < b > c")


@pytest.mark.parametrize("name", ["bing images", "duckduckgo images"])
async def test_images_arrive_intact(search, engines, name):
    engines.says[name] = [{"url": B, "title": "A dog", "image": AWKWARD}]
    [hit] = (await search.find(category="images", time_range="week")).hits
    assert (hit.url, hit.title, hit.image) == (B, "A dog", AWKWARD)


@pytest.mark.parametrize("name", ["bing news", "yahoo news"])
@pytest.mark.parametrize(
    ("date", "hours"), [("5 hours ago", 5), ("· 3 days ago", 72), ("30 minutes ago", 0.5)]
)
async def test_news_is_dated(search, engines, name, date, hours):
    engines.says[name] = stories(A, date=date)
    [hit] = (await search.find(category="news")).hits
    assert abs(datetime.now(UTC) - timedelta(hours=hours) - hit.published) < timedelta(minutes=2)


async def test_a_date_in_seconds_is_read(search, engines):
    engines.says["duckduckgo news"] = stories(A)
    assert (await search.find(category="news")).hits[0].published == datetime.fromtimestamp(10**9, UTC)


async def test_options_reach_each_engine(search, engines):
    await search.find("x", time_range="week", country="gb", safe_search=True, page=2, sites=("a.example",))
    duckduckgo, startpage, yahoo = (engines.asked(name)[0].params for name in WEB_ENGINES)
    assert duckduckgo == {"q": "x site:a.example", "l": "uk-en", "s": "10", "df": "w", "kp": "1"}
    assert yahoo == {"p": "x site:a.example", "b": "8", "btf": "w", "vm": "r"}
    assert [startpage[key] for key in ("qsr", "qadf", "with_date", "page")] == ["en_GB", "heavy", "w", "2"]


async def test_no_region_is_forced(search, engines):
    await search.find("wt")
    await search.find(category="news", time_range="day")
    assert engines.asked("duckduckgo")[0].params == {"q": "wt", "l": "wt-wt"}
    assert "qsr" not in engines.asked("startpage")[0].params
    bing = engines.asked("bing news")[0].params
    assert (bing.get("cc"), bing["first"], bing["qft"]) == (None, "1", 'interval="7"')


async def test_every_engine_failing_is_an_error_that_names_them(search, engines):
    engines.says |= {"duckduckgo": Reply("", 202), "startpage": Reply("", 403), "yahoo": Reply("", 429)}
    assert (await search.error()).startswith(
        "failing engines: duckduckgo (CAPTCHA), startpage (access denied), yahoo (too many requests). "
    )


@pytest.mark.parametrize(
    "challenge",
    [
        Reply('<html><div class="anomaly-modal__title">Select all ducks</div></html>'),
        Reply("", 302, headers={"Location": "https://www.startpage.com/sp/captcha"}),
    ],
)
async def test_a_challenge_page_is_not_an_empty_result(search, engines, challenge):
    engines.says |= dict.fromkeys(WEB_ENGINES, challenge)
    assert (await search.error()).count("(CAPTCHA)") == 3


async def test_a_query_about_captchas_is_not_taken_for_one(search, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply('<html><form action="/?q=captcha"></form></html>'))
    assert await search.urls("CAPTCHA") == []
    assert search.states() == ["ok"]


async def test_a_page_that_a_scraper_cannot_read_is_a_failure(search, engines):
    engines.says |= {"duckduckgo images": Reply("<html>new</html>"), "bing images": Reply("", 500)}
    assert "duckduckgo images (its page could not be read" in await search.error(category="images")


async def test_no_network_is_named(sources):
    message = await sources(outbound_proxy=CLOSED_ORIGIN.replace("//", "//user:secret@")).error()
    assert "duckduckgo (unreachable)" in message
    assert "OUTBOUND_PROXY" in message
    assert "secret" not in message


async def test_an_untrusted_certificate_is_refused(sources, engines):
    assert "SSL_CERT_FILE" in await sources(outbound_proxy=engines.proxy.origin).error()
    assert not engines.requests


async def test_a_blocked_engine_is_logged_and_rests_while_the_others_serve(search, engines, caplog):
    caplog.set_level(logging.DEBUG)
    engines.says |= {"duckduckgo": Reply("", 202), "yahoo": stories(A)}
    for number in range(3):
        found = await search.find(f"private {number}")
        assert ([hit.url for hit in found.hits], found.warnings) == ([A], [])
    assert len(engines.asked("duckduckgo")) == 1
    assert "search engine duckduckgo is failing: CAPTCHA" in caplog.messages
    assert "private" not in caplog.text
    assert [engine["state"] for engine in search.health()[0]["engines"]] == ["resting", "ok", "ok"]


async def test_blocked_engines_are_left_in_peace(search, engines, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_TRIAL_GAP", 30)
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply("", 429))
    await search.error()
    with pytest.raises(SearchFailed, match=r"yahoo \(resting: too many requests\)") as caught:
        await search.find()
    assert 0 < caught.value.retry_after <= 30
    assert len(engines.asked("yahoo")) == 1


async def test_a_sole_source_is_back_long_before_its_rest_is_over(search, engines, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_REST", 300)
    monkeypatch.setattr(circuit_breaker, "FIRST_TRIAL_GAP", 0.3)
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply("", 429))
    await search.error()
    engines.says["yahoo"] = stories(A)
    await asyncio.sleep(0.31)
    for _ in range(3):
        assert await search.urls() == [A]
    assert search.states() == ["ok"]


@pytest.mark.parametrize(("status", "gaps"), [(429, [1.5, 3, 6, 12, 24, 30, 30]), (503, [1.5] * 6)])
async def test_trial_calls_thin_out_during_a_block_but_not_an_outage(sources, engines, status, gaps):
    recorded = []

    class Recorder(LocalRateLimiter):
        async def block(self, name, seconds):
            if name.endswith(":trial"):
                recorded.append(seconds)

    engines.says["yahoo"] = Reply("", status)
    search = sources(Recorder(), builtin_engines="yahoo", **engines.settings)
    for number in range(7):
        await search.error(f"query {number}")
    assert recorded == gaps


async def test_searches_that_were_queued_do_not_call_an_engine_that_has_blocked_us(
    sources, engines, monkeypatch
):
    monkeypatch.setattr(builtin, "BURST", 1)
    monkeypatch.setattr(builtin, "INTERVAL", 2)
    engines.says["yahoo"] = Reply("", 429)
    search = sources(builtin_engines="yahoo", **engines.settings)
    await asyncio.gather(search.error("one"), search.error("two"))
    assert len(engines.asked("yahoo")) == 1


async def test_a_hanging_engine_is_not_waited_for(search, engines, monkeypatch):
    monkeypatch.setattr(builtin, "GRACE", 0.05)
    engines.says |= {"duckduckgo": Reply(delay=HANG), "yahoo": stories(A)}
    assert await search.urls() == [A]
    assert search.health()[0]["engines"][0]["state"] == "unknown"  # its call has yet to time out


async def test_all_hanging_fails_by_the_deadline(search, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply(delay=HANG))
    assert (await search.error(seconds=0.3)).count("(timeout)") == 3


async def test_finding_nothing_is_not_passed_off_as_certain(search, engines):
    assert "lagotto doctor" in (await search.find()).warnings[0]
    assert (await search.find(page=2)).warnings == []
    engines.says["yahoo"] = Reply("", 500)
    assert (await search.find()).warnings == ["results may be missing; failing engines: yahoo (HTTP 500)"]


async def test_past_a_burst_the_engines_share_out_the_searches(search, engines, monkeypatch):
    monkeypatch.setattr(builtin, "BURST", 1)
    engines.says |= dict.fromkeys(WEB_ENGINES, stories(A))
    assert await asyncio.gather(*(search.urls(f"query {n}") for n in range(4))) == [[A]] * 4
    assert [len(engines.asked(name)) for name in WEB_ENGINES] == [2, 2, 2]


async def test_under_load_an_engine_that_finds_nothing_does_not_speak_for_all(search, engines, monkeypatch):
    monkeypatch.setattr(builtin, "BURST", 1)
    monkeypatch.setattr(builtin, "INTERVAL", 0.2)
    engines.says["yahoo"] = stories(A)
    assert await asyncio.gather(*(search.urls(f"query {n}") for n in range(4))) == [[A]] * 4


async def test_past_the_pace_a_search_is_refused_at_once(search, engines, monkeypatch):
    monkeypatch.setattr(builtin, "BURST", 1)
    monkeypatch.setattr(builtin, "INTERVAL", 600)
    await search.find()
    assert "yahoo (busy" in await search.error()
    assert len(engines.asked("yahoo")) == 1


async def test_a_later_page_does_not_join_a_long_queue(search, monkeypatch):
    monkeypatch.setattr(builtin, "BURST", 1)
    monkeypatch.setattr(builtin, "INTERVAL", 30)
    await search.find()
    assert "yahoo (busy" in await search.error(page=2, seconds=60)


async def test_only_the_chosen_engines_are_asked(sources, engines):
    engines.says |= {"yahoo": stories(A), "duckduckgo": stories(B)}
    assert await sources(builtin_engines="Yahoo", **engines.settings).urls() == [A]
    assert {request.headers["host"] for request in engines.requests} == {"search.yahoo.com"}


async def test_an_unknown_engine_stops_start_up(sources):
    with pytest.raises(SettingsError, match=r"BUILTIN_ENGINES: 'altavista' is not one of duckduckgo, "):
        sources(builtin_engines="yahoo,altavista")


async def test_an_encyclopedia_adds_to_a_search_but_cannot_make_it_a_success(sources, engines):
    engines.says |= {"yahoo": stories(A, B), "wikipedia": stories(C)}
    search = sources(builtin_engines="wikipedia,yahoo", **engines.settings)
    assert await search.urls() == [A, B, C]
    assert await search.urls(time_range="day") == [A, B]
    engines.says["yahoo"] = Reply("", 429)
    assert (await search.error()).startswith("failing engines: yahoo (too many requests). ")
    assert await sources(builtin_engines="wikipedia", **engines.settings).urls() == [C]
