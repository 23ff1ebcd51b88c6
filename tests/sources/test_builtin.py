"""The built-in engines together: which are asked, and how their answers become one."""

import asyncio
import logging

import pytest

from lagotto.context import RequestContext
from lagotto.errors import SearchFailed, SettingsError
from lagotto.sources import circuit_breaker
from lagotto.sources.builtin import source as builtin_source
from lagotto.store.rate_limiter import LocalRateLimiter
from tests.sources import pages
from tests.sources.engines import WEB_ENGINES, stories
from tests.sources.stub import HANG
from tests.support.loopback import CLOSED_ORIGIN, Reply

pytestmark = pytest.mark.anyio

A, B, C, D = (f"https://{name}.example/" for name in "abcd")
TOO_MANY = Reply("", 429)


def about(text, *urls):
    return [{"url": url, "title": text, "text": ""} for url in urls]


async def test_lists_are_fused_so_that_agreement_wins(builtin, engines):
    engines.says |= {"duckduckgo": stories(A, B), "brave web": stories(C, B), "yahoo": stories(A, B, D)}
    assert await builtin().urls() == [B, A, C, D]


@pytest.mark.parametrize(
    ("query", "related", "unrelated"),
    [
        ("tokio rust crate documentation", "Tokio, a Rust crate", "Stream films and series"),
        ("tokio rust crate documentation", "Tokio, a Rust crate", "Tokio Marine insurance"),
        ("saffron cake", "Cornish saffron cakes", "Saffron, the spice"),
        ("富士山の高さ", "富士山の高さは3776メートル", "今日のニュース"),
        (
            "what is the difference between async and sync clients and when should I use one",
            "The difference between async and sync clients, and when to use them",
            "What: the meaning, and when one should use it",
        ),
    ],
)
async def test_unrelated_hits_come_last_even_when_two_engines_agree_on_them(
    builtin, engines, query, related, unrelated
):
    engines.says |= dict.fromkeys(["yahoo", "bing"], about(unrelated, C, D))
    engines.says["brave web"] = about(related, A, B)
    assert await builtin().urls(query) == [A, B, C, D]


async def test_quick_unrelated_hits_do_not_cut_off_a_slower_engine(builtin, engines, monkeypatch):
    monkeypatch.setattr(builtin_source, "GRACE_SECONDS", 0)
    engines.says |= {"bing": about("Films", C), "brave web": Reply(pages.brave(stories(A)), delay=0.3)}
    assert await builtin().urls() == [A, C]


async def test_unrelated_hits_alone_carry_a_warning(builtin, engines):
    engines.says |= pages.BLOCKS | {"bing": about("Films", C)}
    found = await builtin().find()
    assert ([hit.url for hit in found.hits], found.is_doubtful) == ([C], True)
    assert found.notices[0].message.startswith("only bing answered, and its hits may be unrelated")


async def test_unrelated_hits_do_not_stand_against_an_engine_that_has_none(builtin, engines):
    engines.says["bing"] = about("Films", C)
    assert await builtin().urls("zxqvplork") == []


async def test_engines_that_agree_on_correcting_a_query_are_believed(builtin, engines):
    engines.says |= {"bing": stories(A), "yahoo": stories(A)}
    found = await builtin().find("trufel dgos")
    assert ([hit.url for hit in found.hits], found.notices) == ([A], [])


async def test_no_network_is_named(sources):
    message = await sources(outbound_proxy=CLOSED_ORIGIN.replace("//", "//user:secret@")).error()
    assert "duckduckgo (unreachable)" in message
    assert "OUTBOUND_PROXY" in message
    assert "secret" not in message


async def test_an_untrusted_certificate_is_refused(sources, engines):
    assert "SSL_CERT_FILE" in await sources(outbound_proxy=engines.proxy.origin).error()
    assert not engines.requests


async def test_a_blocked_engine_is_logged_and_rests_while_the_others_serve(builtin, engines, caplog):
    caplog.set_level(logging.DEBUG)
    engines.says |= {"duckduckgo": Reply("", 202), "yahoo": stories(A)}
    search = builtin()
    for number in range(3):
        found = await search.find(f"truffle dogs private {number}")
        assert ([hit.url for hit in found.hits], found.notices) == ([A], [])
    assert len(engines.asked("duckduckgo")) == 1
    assert "search engine duckduckgo is failing: CAPTCHA" in caplog.messages
    assert "private" not in caplog.text
    assert search.engine_states() == dict.fromkeys(WEB_ENGINES, "ok") | {"duckduckgo": "resting"}
    [health] = search.health()
    assert (health.state, health.detail) == ("warning", "failing engines: duckduckgo (CAPTCHA)")


async def test_blocked_engines_are_left_in_peace(builtin, engines, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_TRIAL_GAP", 30)
    engines.says |= dict.fromkeys(WEB_ENGINES, TOO_MANY)
    search = builtin()
    await search.error()
    with pytest.raises(SearchFailed, match=r"yahoo \(resting: too many requests\)") as caught:
        await search.find()
    assert 0 < caught.value.retry_after <= 30
    assert len(engines.asked("yahoo")) == 1
    assert search.states() == ["resting"]


async def test_retry_after_is_obeyed(builtin, engines):
    engines.says["bing"] = Reply("", 429, headers={"Retry-After": "600"})
    search = builtin(builtin_engines="bing")
    await search.error()
    with pytest.raises(SearchFailed) as caught:
        await search.find()
    assert 500 < caught.value.retry_after <= 600


async def test_a_sole_source_is_back_long_before_its_rest_is_over(builtin, engines, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_REST", 300)
    monkeypatch.setattr(circuit_breaker, "FIRST_TRIAL_GAP", 0.05)
    engines.says |= dict.fromkeys(WEB_ENGINES, TOO_MANY)
    search = builtin()
    await search.error()
    engines.says["yahoo"] = stories(A)
    await asyncio.sleep(0.06)
    for _ in range(3):
        assert await search.urls() == [A]
    assert search.engine_states()["yahoo"] == "ok"


@pytest.mark.parametrize(("status", "gaps"), [(429, [1.5, 3, 6, 12, 24, 30, 30]), (503, [1.5] * 6)])
async def test_trial_calls_thin_out_during_a_block_but_not_an_outage(builtin, engines, status, gaps):
    recorded = []

    class Recorder(LocalRateLimiter):
        async def block(self, name, seconds):
            if name.endswith(":trial"):
                recorded.append(seconds)

    engines.says["yahoo"] = Reply("", status)
    search = builtin(Recorder(), builtin_engines="yahoo")
    for number in range(7):
        await search.error(f"query {number}")
    assert recorded == gaps


async def test_searches_that_were_queued_do_not_call_an_engine_that_has_blocked_us(
    builtin, engines, set_rate
):
    set_rate(1.5, burst=1)
    engines.says["duckduckgo"] = TOO_MANY
    search = builtin(builtin_engines="duckduckgo")
    await asyncio.gather(search.error("one"), search.error("two"))
    assert len(engines.asked("duckduckgo")) == 1


async def test_a_hanging_engine_is_not_waited_for(builtin, engines, monkeypatch):
    monkeypatch.setattr(builtin_source, "GRACE_SECONDS", 0.05)
    engines.says |= {"duckduckgo": Reply(delay=HANG), "yahoo": stories(A)}
    search = builtin()
    assert await search.urls() == [A]
    assert "duckduckgo" not in search.engine_states()  # its call has yet to time out


async def test_all_hanging_fails_by_the_deadline(builtin, engines):
    engines.says |= dict.fromkeys(WEB_ENGINES, Reply(delay=HANG))
    assert (await builtin().error(seconds=0.3)).count("(timeout)") == 4


async def test_finding_nothing_is_certain_only_if_no_engine_failed(builtin, engines):
    search = builtin()
    assert await search.warnings() == []
    engines.says["yahoo"] = Reply("", 500)
    assert await search.warnings() == ["results may be missing; failing engines: yahoo (HTTP 500)"]


async def test_at_their_own_rates_a_burst_of_searches_spares_brave(sources, engines, monkeypatch):
    monkeypatch.setattr(builtin_source, "GRACE_SECONDS", 20)
    engines.says |= dict.fromkeys(WEB_ENGINES, stories(A))
    search = sources(**engines.settings)
    assert await asyncio.gather(*(search.urls(f"truffle dogs {n}") for n in range(8))) == [[A]] * 8
    assert [len(engines.asked(name)) for name in WEB_ENGINES] == [4, 5, 4, 8]


async def test_past_a_burst_the_engines_share_out_the_searches(builtin, engines, set_rate):
    set_rate(0.5, burst=1)
    engines.says |= dict.fromkeys(WEB_ENGINES, stories(A))
    search = builtin()
    assert await asyncio.gather(*(search.urls(f"truffle dogs {n}") for n in range(5))) == [[A]] * 5
    assert [len(engines.asked(name)) for name in WEB_ENGINES] == [2, 2, 2, 2]


@pytest.mark.parametrize("answer", [[], about("Films", C)], ids=["nothing", "unrelated hits"])
async def test_under_load_one_engine_with_a_poor_answer_does_not_speak_for_all(
    builtin, engines, set_rate, answer
):
    set_rate(0.1, burst=1)
    engines.says |= {"yahoo": stories(A), "bing": answer}
    search = builtin(builtin_engines="yahoo,bing")
    lists = await asyncio.gather(*(search.urls(f"truffle dogs {n}") for n in range(4)))
    assert [urls[0] for urls in lists] == [A] * 4


async def test_past_the_pace_a_search_is_refused_at_once(builtin, engines, set_rate):
    set_rate(600, burst=1)
    search = builtin()
    await search.find()
    assert "yahoo (busy" in await search.error()
    assert len(engines.asked("yahoo")) == 1


async def test_a_later_page_does_not_join_a_long_queue(builtin, set_rate):
    set_rate(30, burst=1)
    search = builtin()
    await search.find()
    assert "yahoo (busy" in await search.error(page=2, seconds=60)


async def test_only_the_chosen_engines_are_asked(builtin, engines):
    engines.says |= {"yahoo": stories(A), "duckduckgo": stories(B)}
    assert await builtin(builtin_engines="Yahoo").urls() == [A]
    assert {request.headers["host"] for request in engines.requests} == {"search.yahoo.com"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("altavista", "'altavista' is not one of duckduckgo, yahoo, brave, bing, wikipedia, grokipedia"),
        ("startpage", "Startpage now asks for a proof of work, .*: remove startpage from the list"),
    ],
)
async def test_an_engine_that_we_do_not_have_stops_start_up(sources, name, message):
    with pytest.raises(SettingsError, match=f"BUILTIN_ENGINES: {message}"):
        sources(builtin_engines=f"yahoo,{name}")


async def test_an_encyclopedia_adds_to_a_search_but_cannot_make_it_a_success(builtin, engines):
    article = "https://en.wikipedia.org/wiki/Truffle_dogs"
    engines.says |= {"yahoo": stories(A, B), "wikipedia": about("Truffle dogs", article)}
    search = builtin(builtin_engines="wikipedia,yahoo")
    assert await search.urls() == [A, B, article]
    assert await search.urls(time_range="day") == await search.urls(sites=("a.example",)) == [A, B]
    engines.says["yahoo"] = TOO_MANY
    assert (await search.error()).startswith("failing engines: yahoo (too many requests). ")
    assert await builtin(builtin_engines="wikipedia").urls() == [article]


async def test_the_check_fails_when_no_web_engine_gives_a_plain_query_its_hits(builtin, engines):
    engines.says |= {"duckduckgo": pages.PROOF_OF_WORK, "yahoo": TOO_MANY, "bing": about("Films", C)}
    engines.says["bing news"] = about("Open source software", A)
    [check] = await builtin().check(RequestContext.with_timeout(20))
    assert (check.state, check.detail) == ("failed", "1 of 9 engines work")
    assert [part.detail for part in check.parts[:4]] == [
        "a page that is not a list of results",
        "too many requests",
        "a plain search found nothing",
        "its hits have nothing to do with the query",
    ]
