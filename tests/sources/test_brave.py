import gc
from datetime import UTC, datetime

import pytest

from lagotto.errors import SettingsError
from lagotto.sources import brave
from lagotto.types import Hit
from tests.sources.engines import stories
from tests.support.loopback import Reply

pytestmark = pytest.mark.anyio

A = "https://a.example/"


@pytest.fixture
async def search(sources, engines, monkeypatch):
    monkeypatch.setattr(brave, "_FIRST_INTERVAL", 0.01)
    return sources(search_sources="brave", brave_api_key="secret-key", **engines.settings)


def refusal(status, code, **quota):
    return Reply(
        {"error": {"code": code}},
        status,
        headers={f"X-RateLimit-{key}": value for key, value in quota.items()},
    )


@pytest.mark.parametrize(
    ("category", "name"), [("web", "brave"), ("news", "brave news"), ("images", "brave images")]
)
async def test_each_category_is_read(search, engines, category, name):
    engines.says[name] = [{"url": A, "title": "Vec<T> & co", "text": "it's", "image": A + "1.png"}]
    image = A + "1.png" if category == "images" else None
    assert (await search.find(category=category)).hits == [
        Hit(A, "Vec<T> & co", "it's", datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC), image)
    ]
    assert engines.asked(name)[0].headers["x-subscription-token"] == "secret-key"


async def test_options_are_forwarded(search, engines):
    await search.find("x", page=2, time_range="month", language="pt-br", country="br", safe_search=True)
    assert engines.asked("brave")[0].params == {
        "q": "x",
        "count": "20",
        "offset": "1",
        "freshness": "pm",
        "search_lang": "pt-br",
        "country": "BR",
        "safesearch": "strict",
        "text_decorations": "false",
    }


async def test_a_page_past_its_last_costs_no_call(search, engines):
    assert await search.urls(page=11) == await search.urls(category="images", page=2) == []
    assert not engines.requests


async def test_a_country_that_it_does_not_offer_is_dropped_with_a_warning(search, engines):
    engines.says["brave"] = lambda r: refusal(422, "VALIDATION") if "country" in r.params else stories(A)
    found = await search.find(country="ad")
    assert [hit.url for hit in found.hits] == [A]
    assert "does not offer this country" in found.notices[0].message


async def test_a_wrong_key_is_named_but_not_shown(search, engines, caplog):
    engines.says["brave"] = refusal(422, "SUBSCRIPTION_TOKEN_INVALID")
    message = await search.error()
    assert "brave (the key was refused). Check BRAVE_API_KEY" in message
    assert "secret-key" not in message + caplog.text + repr(search.health())


async def test_a_key_that_cannot_be_sent_stops_start_up(sources):
    with pytest.raises(SettingsError, match="BRAVE_API_KEY"):
        sources(search_sources="brave", brave_api_key="“key”")


async def test_a_plan_without_images_still_serves_the_web(search, engines):
    engines.says |= {"brave images": refusal(403, "OPTION_NOT_IN_PLAN"), "brave": stories(A)}
    assert "plan" in await search.error(category="images")
    assert await search.urls() == [A]


async def test_calls_keep_to_the_plans_rate(sources, engines):
    engines.headers = {"X-RateLimit-Limit": "20, 0"}
    intervals = []

    class Recorder:
        async def blocked_for(self, name):
            return 0

        async def reserve(self, name, interval, **_):
            intervals.append(interval)
            return 0

    search = sources(Recorder(), search_sources="brave", brave_api_key="key", **engines.settings)
    await search.find()
    await search.find()
    assert intervals == pytest.approx([1.1, 0.055])


async def test_a_full_second_is_waited_out(search, engines):
    replies = iter([refusal(429, "RATE_LIMITED", Limit="1, 0", Remaining="0, 0"), stories(A)])
    engines.says["brave"] = lambda _: next(replies)
    assert await search.urls() == [A]


async def test_a_spent_quota_stops_further_calls(search, engines):
    engines.says["brave"] = refusal(429, "RATE_LIMITED", Limit="1, 2000", Remaining="1, 0", Reset="1, 99999")
    assert "quota is spent" in await search.error()
    assert "quota is spent" in await search.error("another")
    assert len(engines.requests) == 1


@pytest.mark.filterwarnings("ignore:unclosed:ResourceWarning")
async def test_a_proxy_of_the_wrong_kind_is_a_failure_that_shows_no_password(sources, engines):
    url = engines.proxy.origin.replace("http://", "socks5://user:secret@")
    message = await sources(search_sources="brave", brave_api_key="key", outbound_proxy=url).error()
    assert message.startswith("failing engines: brave (")
    assert "secret" not in message
    gc.collect()  # after a failed SOCKS handshake, httpx2 leaves its socket to the collector


async def test_an_untrusted_certificate_names_the_setting(sources, engines):
    search = sources(search_sources="brave", brave_api_key="key", outbound_proxy=engines.proxy.origin)
    assert "SSL_CERT_FILE" in await search.error()
    assert not engines.requests
