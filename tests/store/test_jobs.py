"""One contract for jobs in memory, in SQLite and in PostgreSQL, tried with kinds made for the test."""

import asyncio
from uuid import uuid4

import pytest

from lagotto.context import Priority
from lagotto.errors import NotFound, RateLimited
from lagotto.settings import load_settings
from lagotto.store.jobs import (
    JobKind,
    JobManager,
    JobSpec,
    JobStep,
    dbos_runtime,
    durable,
    manager,
    memory,
    types,
)
from tests.support.services import eventually

pytestmark = pytest.mark.anyio


class Counting:
    """Counts to `input["to"]`, a number to a step. It hangs at `input["hang"]` until it is released."""

    def __init__(self):
        self.steps = []
        self.contexts = []
        self.hanging = 0
        self.released = asyncio.Event()

    async def advance(self, job, records, context):
        number = len(records)
        assert records == [{"number": earlier} for earlier in range(number)]
        self.steps.append((job.id, number))
        self.contexts.append(context)
        if number == job.input.get("crash"):
            raise KeyError("a secret of the job's")
        if number == job.input.get("hang"):
            self.hanging += 1
            try:
                await self.released.wait()
            finally:
                self.hanging -= 1
        result = {"counted": number} if number == job.input["to"] else None
        return JobStep({"number": number}, events(number, number + 1), result)

    def numbers(self, job):
        return [number for job_id, number in self.steps if job_id == job.id]


def events(first, stop):
    return [{"number": number, "half": half} for number in range(first, stop) for half in (0, 1)]


@pytest.fixture
def counting():
    return Counting()


@pytest.fixture
async def open_jobs(counting, tmp_path, monkeypatch):
    monkeypatch.setattr(durable, "MAINTENANCE_SECONDS", 0.1)
    opened = []

    def open_one(database_settings):
        kinds = [
            JobKind("count", counting.advance, 1, "COUNT_JOBS", keep_hours=1),
            JobKind("brief", counting.advance, 1, "BRIEF_JOBS", keep_hours=1e-9),
        ]
        opened.append(JobManager(kinds))
        if database_settings is not None:
            opened[-1].make_durable(
                load_settings(data_dir=tmp_path, **database_settings), takeover_seconds=10
            )
        return opened[-1]

    yield open_one
    for jobs in opened:
        await jobs.aclose()


@pytest.fixture(params=["memory", "sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def where(request):
    if request.param == "postgres":
        return {"database_url": request.getfixturevalue("postgres").url}
    return {} if request.param == "sqlite" else None


@pytest.fixture
async def jobs(open_jobs, where):
    return open_jobs(where)


async def submit(jobs, kind="count", owner="ann", **input):
    job = JobSpec(kind, owner, str(uuid4()), input, project="alba")
    await jobs.submit(job)
    return job


async def followed(jobs, job, offset=0):
    updates = [update async for update in jobs.follow(job.key, offset)]
    return [event for update in updates for event in update.events], updates[-1].ending


async def test_a_follower_gets_each_event_once_from_its_offset_and_then_the_result(
    jobs, counting, monkeypatch
):
    for module in (manager, memory, dbos_runtime):
        monkeypatch.setattr(module, "EVENTS_PER_READ", 3)
    job = await submit(jobs, to=3, hang=2)
    async for update in jobs.follow(job.key, offset=3):
        assert update == (events(0, 2)[3:], None)
        break
    assert (await jobs.state(job.key)).status == "running"
    counting.released.set()
    for offset in (0, 5, 8):
        seen, ending = await followed(jobs, job, offset)
        assert (seen, ending.status, ending.result) == (events(0, 4)[offset:], "finished", {"counted": 3})

    contexts = {(each.id, each.owner, each.project, each.priority) for each in counting.contexts}
    assert contexts == {(job.id, "ann", "alba", Priority.BACKGROUND)}
    await jobs.cancel(job.key)
    assert await jobs.state(job.key) == ending


async def test_cancelling_stops_the_step_under_way_and_frees_its_slot(jobs, counting):
    running = await submit(jobs, to=3, hang=1)
    await eventually(lambda: counting.hanging)
    waiting, last = await submit(jobs, to=0), await submit(jobs, to=0)
    assert (await jobs.state(waiting.key)).status == "pending"
    for stranger in (running.key._replace(owner="bob"), running.key._replace(kind="brief")):
        with pytest.raises(NotFound):
            await jobs.cancel(stranger)
    assert (await jobs.state(running.key)).status == "running"

    await jobs.cancel(waiting.key)
    await jobs.cancel(running.key)
    assert (await followed(jobs, last))[1].status == "finished"
    assert not counting.hanging
    for job, seen, numbers in [(running, events(0, 1), [0, 1]), (waiting, [], [])]:
        found, ending = await followed(jobs, job)
        assert (found, ending.status, counting.numbers(job)) == (seen, "cancelled", numbers)


async def test_each_kind_has_a_queue_a_bound_and_a_lifetime_of_its_own(jobs, counting, monkeypatch):
    monkeypatch.setattr(types, "MAX_UNFINISHED_OF_ONE_KEY", 1)
    hanging = await submit(jobs, to=1, hang=0)
    with pytest.raises(RateLimited, match="unfinished count jobs"):
        await submit(jobs, to=0)
    brief = await submit(jobs, "brief", to=0)

    async def is_deleted():
        try:
            await jobs.state(brief.key)
        except NotFound:
            return True

    await eventually(is_deleted)
    assert counting.numbers(brief) == [0]
    assert (await jobs.state(hanging.key)).ended is None


async def test_a_step_that_raises_ends_its_job_and_logs_none_of_its_text(jobs, caplog):
    seen, ending = await followed(jobs, await submit(jobs, to=3, crash=1))
    assert (seen, ending.status, ending.result) == (events(0, 1), "crashed", None)
    assert "KeyError" in caplog.text
    assert "secret" not in caplog.text


async def test_a_resumed_job_repeats_no_event_and_no_finished_step(open_jobs, database_settings, counting):
    first = open_jobs(database_settings)
    job = await submit(first, to=3, hang=2)
    await eventually(lambda: counting.hanging)
    await first.aclose()
    counting.released.set()
    seen, ending = await followed(open_jobs(database_settings), job)
    assert (seen, ending.result, counting.numbers(job)) == (events(0, 4), {"counted": 3}, [0, 1, 2, 2, 3])


async def test_a_job_that_another_replica_cancels_is_stopped_here(open_jobs, postgres, counting):
    from dbos import DBOSClient

    jobs = open_jobs({"database_url": postgres.url})
    job = await submit(jobs, to=3, hang=1)
    await eventually(lambda: counting.hanging)

    def cancel():
        client = DBOSClient(system_database_url=postgres.url, application_name="lagotto")
        client.cancel_workflow(job.id)
        client.destroy()

    await asyncio.to_thread(cancel)
    await eventually(lambda: not counting.hanging)
    assert ((await jobs.state(job.key)).status, counting.numbers(job)) == ("cancelled", [0, 1])
