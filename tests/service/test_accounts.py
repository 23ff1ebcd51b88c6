"""Keys, limits and usage, over the embedded and the shared back ends."""

import json
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from lagotto.api.tavily import usage as tavily
from lagotto.api.tavily.schema.usage import FeedbackRequest, LogsRequest, UsageRequest
from lagotto.context import ANONYMOUS, RequestContext
from lagotto.errors import (
    BadRequest,
    LagottoError,
    NotFound,
    OutOfCredits,
    RateLimited,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from lagotto.operations.accounts import meter
from lagotto.operations.usage import OperationUsage
from lagotto.store import database
from tests.support.services import eventually

pytestmark = pytest.mark.anyio


def spend(server, owner, credits, operation="search", **context):
    server.record(RequestContext(owner=owner, **context), OperationUsage(operation, "basic"), credits)


async def raises(error, coroutine):
    try:
        await coroutine
    except LagottoError as raised:
        return isinstance(raised, error)
    return False


async def ask(handler, server, owner, request):
    response = await handler(SimpleNamespace(accounts=server), request, RequestContext(owner=owner))
    return response.body


async def usage_of(server, owner, **fields):
    return await ask(tavily.usage, server, owner, UsageRequest.parse(fields))


async def logs_of(server, owner, **fields):
    return (await ask(tavily.logs, server, owner, LogsRequest.parse(fields)))["logs"]


async def test_a_keyless_server_on_loopback_takes_any_key_or_none(deployment):
    server = await deployment.server()
    assert (server.keyless, server.own_key) == (True, None)
    assert [await server.identify(key) for key in (None, "", "tvly-anything")] == [ANONYMOUS] * 3


async def test_only_listed_keys_get_in(deployment):
    server = await deployment.server(exposed=True, api_keys="ann-secret, bøb-secret", allow_anonymous=True)
    owners = {await server.identify("ann-secret"), await server.identify("bøb-secret")}
    assert len(owners) == 2
    assert "secret" not in "".join(owners)
    for wrong in (None, "", "ann-secre", "ANN-SECRET", "\ud800", *owners):
        with pytest.raises(Unauthorized, match=r"^Unauthorized: missing or invalid API key\.$"):
            await server.identify(wrong)


async def test_a_keyless_server_beyond_loopback_makes_a_key(deployment):
    first, second = [await deployment.server(exposed=True) for _ in range(2)]
    assert not first.keyless
    assert await raises(Unauthorized, first.identify(None))
    assert await raises(Unauthorized, first.identify(second.own_key))
    # The same owner, so that usage and research jobs outlive a restart.
    assert await first.identify(first.own_key) == await second.identify(second.own_key)
    assert (await deployment.server(exposed=True, allow_anonymous=True)).keyless


async def test_named_keys_come_and_go_with_no_restart_and_never_leave_it_open(deployment):
    server, keys = await deployment.server(), deployment.keys()
    key, secret = await keys.add("ann")
    await eventually(lambda: not server.keyless)
    assert await server.identify(secret) == key.owner
    await keys.revoke("ann")
    await eventually(lambda: raises(Unauthorized, server.identify(secret)))
    for each in (server, await deployment.server(), await deployment.server(True, allow_anonymous=True)):
        assert await raises(Unauthorized, each.identify(None))
        assert await raises(Unauthorized, each.identify(secret))


async def test_a_new_key_works_on_its_first_request(deployment, monkeypatch):
    monkeypatch.setattr("lagotto.operations.accounts.accounts.SYNC_SECONDS", 3600)
    server = await deployment.server(api_keys="other")
    key, secret = await deployment.keys().add("ann")
    assert await server.identify(secret) == key.owner


async def test_a_name_belongs_to_one_live_key(deployment):
    keys = deployment.keys()
    _, secret = await keys.add("ann")
    assert await raises(BadRequest, keys.add(" ann "))
    await keys.revoke(secret)
    assert await raises(NotFound, keys.revoke("ann"))
    await keys.add("ann")
    assert [bool(key.revoked) for key, _ in await keys.with_credits()] == [True, False]


async def test_each_key_has_its_own_rate_limit(deployment):
    key, _ = await deployment.keys().add("ann", rate_limit="5 / Day")
    server = await deployment.server(rate_limit="3/hour")
    for owner, allowed, wait in [(key.owner, 5, 86400 / 5), ("bob", 3, 1200), ("cat", 3, 1200)]:
        for _ in range(allowed):
            await server.admit(owner)
        with pytest.raises(RateLimited) as refusal:
            await server.admit(owner)
        assert refusal.value.retry_after == pytest.approx(wait, abs=60)


async def test_credits_run_out_at_once_on_every_replica_and_after_a_restart(deployment):
    one, other = [await deployment.server(monthly_credits=3) for _ in range(2)]
    spend(one, "ann", 2)
    await one.admit("ann")
    spend(one, "ann", 1, "map")
    assert await raises(OutOfCredits, one.admit("ann"))
    await eventually(lambda: raises(OutOfCredits, other.admit("ann")))
    restarted = await deployment.server(monthly_credits=3)
    assert await raises(OutOfCredits, restarted.admit("ann"))
    await restarted.admit("ann", spends=False)
    await restarted.admit("bob")


async def test_a_keys_own_credits_replace_the_setting(deployment):
    rich, _ = await deployment.keys().add("rich", monthly_credits=100)
    poor, _ = await deployment.keys().add("poor", monthly_credits=0)
    server = await deployment.server(monthly_credits=1)
    spend(server, rich.owner, 50, "research")
    await server.admit(rich.owner)
    assert await raises(OutOfCredits, server.admit(poor.owner))


async def test_a_new_month_brings_new_credits(bare_deployment, monkeypatch):
    server = await bare_deployment.server(monthly_credits=1)
    spend(server, "ann", 1)
    later = time.time() + 32 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    await server.admit("ann")
    assert (await usage_of(server, "ann"))["key"]["usage"] == 0


async def test_usage_is_by_endpoint_and_project_and_private_to_its_key(deployment):
    server = await deployment.server(monthly_credits=1000)
    spend(server, "ann", 2, project="alpha")
    spend(server, "ann", 1)
    spend(server, "ann", 7, "crawl", project="beta")
    spend(server, "bob", 99, project="alpha")
    usage = await usage_of(server, "ann", project_id="alpha")
    none = {"extract_usage": 0, "map_usage": 0, "research_usage": 0}
    assert usage["key"] == {"usage": 2, "limit": 1000, "search_usage": 2, "crawl_usage": 0, **none}
    assert usage["account"].items() >= {"plan_usage": 10, "search_usage": 3, "crawl_usage": 7, **none}.items()


async def test_logs_are_filtered_newest_first_and_private_to_their_key(deployment):
    server = await deployment.server()
    odd = "100%s ? '; --\x00\ud800" + "x" * 9000
    for owner, request_id, endpoint, project in [
        ("ann", "1", "search", "alpha"),
        ("ann", "2", "extract", odd),
        ("bob", "3", "search", "alpha"),
        ("ann", "4", "search", None),
    ]:
        spend(server, owner, 1, endpoint, id=request_id, project=project)

    async def ids(**fields):
        return "".join(entry["request_id"] for entry in await logs_of(server, "ann", **fields))

    today, day = datetime.fromisoformat((await logs_of(server, "ann"))[0]["timestamp"]), timedelta(days=1)
    assert today.tzinfo == UTC
    assert await ids() == await ids(filter_by_api_key=False, limit=10**9) == "421"
    assert await ids(limit=1) == "4"
    assert await ids(endpoints="Search") == "41"
    assert await ids(project_id="alpha") == "1"
    assert await ids(project_id=odd.replace("\ud800", "\x01")) == "2"
    assert await ids(start_date=today.isoformat(), end_date=str(today.date())) == "421"
    assert await ids(start_date=str((today + day).date())) == await ids(end_date=str(today - day)) == ""


async def test_feedback_is_kept_under_its_key(deployment):
    server = await deployment.server()
    fields = {"request_id": "1", "agent_score": -1, "human_score": "like", "comment": "nul \x00 100%"}
    reply = await ask(tavily.feedback, server, "ann", FeedbackRequest.parse(fields))
    too_long = FeedbackRequest(request_id="1", comment="x" * 300_000)
    assert await raises(TooLarge, ask(tavily.feedback, server, "ann", too_long))
    [(feedback_id, owner, body)] = await deployment.opened[0].database.read(
        text("SELECT id, owner, body FROM lagotto_feedback")
    )
    assert (feedback_id, owner, json.loads(body)) == (reply["feedback_id"], "ann", fields)


async def test_closing_saves_every_call(deployment):
    server = await deployment.server()
    for _ in range(1234):
        spend(server, "ann", 1)
    await server.aclose()
    restarted = await deployment.server()
    assert (await usage_of(restarted, "ann"))["key"]["usage"] == 1234
    assert len(await logs_of(restarted, "ann", limit=5000)) == 1234


async def test_past_the_backlog_only_the_detail_is_lost(bare_deployment, monkeypatch):
    monkeypatch.setattr(meter, "MAX_UNSAVED_CALLS", 5)
    server = await bare_deployment.server()
    for number in range(20):
        spend(server, "ann", 1, project=f"project {number}")
    assert (await usage_of(server, "ann"))["key"]["usage"] == 20
    assert len(await logs_of(server, "ann")) == 5


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.slow
async def test_an_outage_opens_nothing_and_loses_nothing(postgres, bare_deployment, monkeypatch, fault):
    bare_deployment.settings["database_url"] = postgres.url
    key, secret = await bare_deployment.keys().add("ann", monthly_credits=2)
    running = await bare_deployment.server()
    with monkeypatch.context() as patch:
        patch.setattr(database, "TIMEOUT", 0.5)
        getattr(postgres, fault)()
        started_meanwhile = await bare_deployment.server(exposed=True, allow_anonymous=True)

        assert await running.identify(secret) == key.owner
        spend(running, key.owner, 2)
        assert await raises(OutOfCredits, running.admit(key.owner))
        assert await raises(Unavailable, usage_of(running, key.owner))
        assert await raises(Unauthorized, running.identify(None))
        await eventually(lambda: raises(Unavailable, running.identify("guess")))
        assert (started_meanwhile.keyless, started_meanwhile.ready) == (False, False)
        for attempt in (None, "guess", secret):
            assert await raises(Unavailable, started_meanwhile.identify(attempt))

    postgres.start()
    await eventually(lambda: started_meanwhile.ready)
    await eventually(lambda: raises(OutOfCredits, started_meanwhile.admit(key.owner)))
    assert (await usage_of(running, key.owner))["key"]["usage"] == 2


async def test_a_corrupt_database_opens_nothing_and_is_left_as_it_is(bare_deployment, tmp_path):
    (tmp_path / "lagotto.db").write_bytes(b"truffles" * 1000)
    with pytest.raises(Unavailable, match=r"not a database.*lagotto\.db in DATA_DIR"):
        await (await bare_deployment.server()).identify(None)
    assert await (await bare_deployment.server(api_keys="listed")).identify("listed")
    assert (tmp_path / "lagotto.db").read_bytes() == b"truffles" * 1000


async def test_deleting_the_database_opens_no_running_server(bare_deployment, tmp_path):
    _, old = await bare_deployment.keys().add("ann")
    server = await bare_deployment.server()
    assert old.encode() not in (tmp_path / "lagotto.db").read_bytes()
    (tmp_path / "lagotto.db").unlink()
    await eventually(lambda: raises(Unauthorized, server.identify(old)))
    assert not server.keyless
    key, new = await bare_deployment.keys().add("bob")
    assert await server.identify(new) == key.owner
