import asyncio

import pytest

from lagotto import metrics
from lagotto.context import RequestContext
from lagotto.errors import SettingsError
from lagotto.sources import circuit_breaker, fallback
from lagotto.sources.builtin.registry import ENGINES
from lagotto.sources.registry import SOURCE_KINDS
from lagotto.store.rate_limiter import LocalRateLimiter
from tests.sources.engines import WEB_ENGINES, stories
from tests.sources.stub import HANG, listing
from tests.support.loopback import CLOSED_ORIGIN, Reply

pytestmark = pytest.mark.anyio

A, B = "https://a.example/", "https://b.example/"
BLOCKED = Reply("", 429)


async def test_the_first_source_that_answers_serves(sources, instance):
    first, second = instance(listing(A)), instance(listing(B))
    search = sources(searxng_url=[first.origin, second.origin])
    assert await search.urls() == [A]
    assert not second.requests
    assert search.states() == ["ok", "unknown"]


async def test_a_blocked_source_rests_while_the_next_serves(sources, instance):
    first, second = instance(BLOCKED), instance(listing(B))
    search = sources(searxng_url=[first.origin, second.origin])
    for number in range(3):
        assert await search.urls(f"query {number}") == [B]
    assert len(first.searches) == 1
    assert search.states() == ["resting", "ok"]


async def test_a_source_is_preferred_again_after_its_rest(sources, instance, monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_REST", 0.05)
    first, second = instance(BLOCKED), instance(listing(B))
    search = sources(searxng_url=[first.origin, second.origin])
    assert await search.urls() == [B]
    first.says = listing(A)
    await asyncio.sleep(0.06)
    assert await search.urls() == [A]


async def test_rests_double_up_to_a_limit_and_start_over_after_a_success(sources, instance):
    searxng = instance(BLOCKED)
    rests = []

    class Recorder(LocalRateLimiter):
        async def block(self, name, seconds):
            if name.endswith(":rest"):
                rests.append(seconds)

    search = sources(Recorder(), searxng_url=searxng.origin)
    await asyncio.gather(*(search.error(f"query {n}") for n in range(10)))
    assert rests == [15]  # calls that fail together count once
    for _ in range(7):
        await search.error()
    searxng.says = listing(A)
    await search.find()
    searxng.says = BLOCKED
    await search.error()
    assert rests == [15, 30, 60, 120, 240, 480, 900, 900, 15]


async def test_replicas_that_share_a_rate_limiter_share_a_rest(sources, instance):
    first, second = instance(BLOCKED), instance(listing(B))
    rate_limiter = LocalRateLimiter()
    for _ in range(2):
        assert await sources(rate_limiter, searxng_url=[first.origin, second.origin]).urls() == [B]
    assert len(first.searches) == 1


async def test_a_sole_instance_is_back_as_soon_as_it_is_up(sources, instance):
    searxng = instance(Reply("Bad gateway", 502))
    search = sources(searxng_url=searxng.origin)
    for number in range(5):
        await search.error(f"query {number}")
    assert search.states() == ["resting"]
    searxng.says = listing(A)
    assert await search.urls() == [A]
    assert search.states() == ["ok"]


async def test_a_resting_source_is_the_last_resort(sources, instance):
    first, second = instance(BLOCKED), instance(listing(B))
    search = sources(searxng_url=[first.origin, second.origin])
    await search.find()
    first.says, second.says = listing(A), Reply("", 500)
    assert await search.urls() == [A]
    assert search.states() == ["ok", "failed"]


@pytest.mark.parametrize(
    "odd",
    [Reply({"error": "bad"}, 400), Reply("", 500), listing(), listing(failing={"bing": "parsing error"})],
)
async def test_one_odd_query_does_not_rest_a_source(sources, instance, odd):
    first = instance(lambda request: odd if request.params["q"] == "odd" else listing(A))
    search = sources(searxng_url=[first.origin, instance(listing(B)).origin])
    for _ in range(5):
        await search.find("odd")
    assert await search.urls("plain") == [A]


async def test_errors_on_two_queries_in_a_row_rest_a_source(sources, instance):
    first = instance(Reply("", 500))
    search = sources(searxng_url=[first.origin, instance(listing(B)).origin])
    for number in range(5):
        assert await search.urls(f"query {number}") == [B]
    assert len(first.searches) == 2


async def test_a_hanging_source_leaves_time_for_the_next(sources, instance, monkeypatch):
    monkeypatch.setattr(fallback, "SOURCE_SECONDS", 0.2)
    search = sources(searxng_url=[instance(Reply(delay=HANG)).origin, instance(listing(B)).origin])
    assert await search.urls() == [B]


async def test_a_callers_short_deadline_does_not_rest_a_source(sources, instance):
    search = sources(searxng_url=instance(Reply(delay=HANG)).origin)
    for number in range(3):
        await search.error(f"query {number}", seconds=0.05)
    assert search.states() == ["unknown"]


async def test_a_sure_empty_answer_stands_and_a_doubtful_one_falls_through(sources, instance):
    first, second = instance(listing()), instance(listing(B))
    search = sources(searxng_url=[first.origin, second.origin])
    assert await search.urls() == []
    first.says = listing(failing={"bing": "timeout"})
    assert await search.urls() == [B]
    second.says = BLOCKED
    assert "bing (timeout)" in (await search.warnings())[0]


async def test_all_three_kinds_fall_through_in_order_and_the_error_names_every_engine(
    sources, instance, engines
):
    engines.says |= dict.fromkeys(WEB_ENGINES, BLOCKED) | {"brave": stories(B)}
    engines.headers = {"X-RateLimit-Limit": "50, 0"}
    search = sources(
        search_sources="searxng,builtin,brave",
        searxng_url=instance(Reply("", 403)).origin,
        brave_api_key="key",
        **engines.settings,
    )
    assert await search.urls() == [B]
    assert search.states() == ["resting", "resting", "ok"]
    engines.says["brave"] = Reply("", 401)
    message = await search.error()
    for words in ("searxng (HTTP 403)", "yahoo (", "brave (the key", "search.formats", "BRAVE_API_KEY"):
        assert words in message


async def test_a_query_never_goes_to_a_source_that_is_not_listed(sources, instance, engines):
    await sources(searxng_url=instance(BLOCKED).origin, brave_api_key="key", **engines.settings).error()
    assert not engines.requests


async def test_one_instance_within_reach_is_ready_and_the_check_tells_them_apart(sources, instance):
    up = instance(listing(A, B, failing={"brave": "CAPTCHA"}))
    search = sources(searxng_url=[CLOSED_ORIGIN, up.origin, instance(listing()).origin])
    assert await search.ready(RequestContext.with_timeout(20))
    assert [
        (check.name, check.state, check.detail)
        for check in await search.check(RequestContext.with_timeout(20))
    ] == [
        ("searxng-1", "failed", "unreachable"),
        ("searxng-2", "warning", "2 hits; failing engines: brave (CAPTCHA)"),
        ("searxng-3", "failed", "a plain search found nothing"),
    ]


async def test_calls_are_counted(sources, instance):
    def sample(name, **labels):
        return (
            metrics.REGISTRY.get_sample_value(f"lagotto_engine_{name}", {"engine": "searxng", **labels}) or 0
        )

    searxng = instance(listing(A))
    search = sources(searxng_url=searxng.origin)
    ok, failed = sample("calls_total", outcome="ok"), sample("calls_total", outcome="failed")
    await search.find()
    assert (sample("up"), sample("calls_total", outcome="ok")) == (1, ok + 1)
    searxng.says = BLOCKED
    await search.error()
    assert (sample("up"), sample("calls_total", outcome="failed")) == (0, failed + 1)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("searxng", "SEARCH_SOURCES lists searxng, so SEARXNG_URL must be set"),
        ("brave", "SEARCH_SOURCES lists brave, so BRAVE_API_KEY must be set"),
        ("Tavily", "SEARCH_SOURCES lists tavily, so TAVILY_API_KEY must be set"),
        ("secret", "SEARCH_SOURCES: each name must be one of builtin, searxng, brave, tavily"),
    ],
)
async def test_a_source_that_is_unknown_or_not_set_up_stops_start_up(sources, name, message):
    with pytest.raises(SettingsError, match=f"^{message}$"):
        sources(search_sources=f"builtin,{name}")


def test_no_two_engines_or_sources_have_one_name():
    names = [*SOURCE_KINDS, *(engine.name for engine in ENGINES)]
    assert len(set(names)) == len(names)


async def test_a_block_by_braves_page_does_not_rest_braves_api(sources, engines):
    engines.says |= {"brave web": BLOCKED, "brave": stories(B)}
    settings = {"search_sources": "builtin,brave", "builtin_engines": "brave", "brave_api_key": "key"}
    search = sources(**settings, **engines.settings)
    assert await search.urls() == [B]
    assert (search.states(), search.engine_states()) == (["resting", "ok"], {"brave web": "resting"})
    up = [
        metrics.REGISTRY.get_sample_value("lagotto_engine_up", {"engine": e}) for e in ("brave web", "brave")
    ]
    assert up == [0, 1]


async def test_unrelated_hits_give_way_to_the_next_source(sources, instance, engines):
    engines.says["bing"] = stories(A)
    settings = {"search_sources": "builtin,searxng", "builtin_engines": "bing"}
    search = sources(**settings, searxng_url=instance(listing(B)).origin, **engines.settings)
    assert await search.urls("saffron cake") == [B]
    assert await search.urls("truffle dogs") == [A]
