import asyncio
import random

import pytest

from lagotto.context import Priority, RequestContext
from lagotto.runtime.scheduling import FairSemaphore, SingleFlight
from lagotto.runtime.tasks import TaskSet

pytestmark = pytest.mark.anyio


async def test_a_newcomer_does_not_wait_behind_a_long_queue():
    turns, served = FairSemaphore(1), []

    async def work(flow):
        async with turns.hold(RequestContext(id=flow)):
            served.append(flow)
            await asyncio.sleep(0)

    await asyncio.gather(*(work("greedy") for _ in range(10)), work("newcomer"))
    assert served.index("newcomer") <= 2


async def test_background_work_yields_to_callers_and_does_not_starve():
    slots, served = FairSemaphore(1), []
    caller, job = RequestContext(), RequestContext(priority=Priority.BACKGROUND)

    async def work(context):
        async with slots.hold(context):
            served.append(context)
            await asyncio.sleep(0)

    await asyncio.gather(*(work(context) for context in [job] * 20 + [caller] * 20))
    assert served[1:7] == [caller] * 6
    assert 1 <= served[1:21].count(job) <= 3


async def test_closing_a_task_set_ends_its_tasks():
    tasks = TaskSet()
    sleeper, quick = tasks.spawn(asyncio.sleep(60)), tasks.spawn(asyncio.sleep(0, "done"))
    assert await quick == "done"
    await tasks.aclose()
    assert sleeper.cancelled() and not tasks


async def test_cancelling_at_any_moment_loses_no_place():
    chance, turns = random.Random(1), FairSemaphore(3)

    async def work():
        async with turns.hold(RequestContext(id=str(chance.randrange(4)))):
            assert turns.active <= 3
            await asyncio.sleep(0)

    tasks = [asyncio.create_task(work()) for _ in range(300)]
    for task in chance.sample(tasks, 150):
        await asyncio.sleep(0)
        task.cancel()
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    assert not any(isinstance(outcome, Exception) for outcome in outcomes)
    assert (turns.active, turns.waiting.total()) == (0, 0)


async def test_shared_work_outlives_its_starter_and_stops_with_its_last_asker():
    flights, started, release = SingleFlight(), [], asyncio.Event()

    async def work():
        started.append(asyncio.current_task())
        await release.wait()
        return "done"

    first, second = (asyncio.create_task(flights.run("key", work)) for _ in range(2))
    await asyncio.sleep(0.01)
    first.cancel()
    await asyncio.sleep(0.01)
    release.set()
    assert (await second, len(started)) == ("done", 1)

    release.clear()
    alone = asyncio.create_task(flights.run("key", work))
    await asyncio.sleep(0.01)
    alone.cancel()
    await asyncio.sleep(0.01)
    assert started[1].cancelled()
