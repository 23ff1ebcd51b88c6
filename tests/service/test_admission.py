import asyncio
import random

import pytest

from lagotto import metrics
from lagotto.errors import LagottoError
from lagotto.server.admission import Admission
from lagotto.settings import load_settings

pytestmark = pytest.mark.anyio


class Crowd:
    """Requests that work until they are let go."""

    def __init__(self, size):
        self.admission = Admission(load_settings(max_active_requests=size))
        self.go = asyncio.Event()
        self.started = []
        self.refused = []
        self.tasks = []

    async def send(self, owners, **options):
        for owner in owners:
            self.tasks.append(asyncio.create_task(self._request(owner, options)))
            for _ in range(5):
                await asyncio.sleep(0)

    async def finish(self):
        self.go.set()
        await asyncio.wait(self.tasks)

    async def _request(self, owner, options):
        try:
            async with self.admission.enter(owner, **options):
                self.started.append(owner)
                await self.go.wait()
        except LagottoError as error:
            assert error.retry_after
            self.refused.append((owner, error.status))


def queue_depth():
    return metrics.REGISTRY.get_sample_value("lagotto_queue_depth", {"queue": "requests"})


async def test_as_many_wait_as_work_and_the_rest_get_503_at_once():
    crowd = Crowd(2)
    await crowd.send("aaaaaa")
    assert (len(crowd.started), queue_depth(), crowd.refused) == (2, 2, [("a", 503)] * 2)
    await crowd.finish()
    assert (len(crowd.started), queue_depth()) == (4, 0)


async def test_a_key_that_fills_the_queue_gives_way_and_gets_429():
    crowd = Crowd(4)
    await crowd.send("a" * 8 + "bb" + "a")
    assert (queue_depth(), crowd.refused) == (4, [("a", 429)] * 3)
    await crowd.finish()
    assert "".join(crowd.started) == "aaaa" + "abab"


async def test_a_key_that_holds_every_place_does_not_keep_an_idle_key_waiting():
    crowd = Crowd(16)
    await crowd.send("a" * 20 + "bbcd")
    assert "".join(crowd.started) == "a" * 16 + "bc"
    await crowd.finish()


async def test_waiting_ends():
    crowd = Crowd(1)
    await crowd.send("aa", max_wait=0.01)
    await crowd.tasks[1]
    assert (crowd.refused, queue_depth()) == ([("a", 503)], 0)
    await crowd.finish()


async def test_no_mix_of_hang_ups_failures_and_timeouts_loses_or_adds_a_place():
    crowd, chance, working, most = Crowd(8), random.Random(3), 0, 0

    async def request():
        nonlocal working, most
        async with crowd.admission.enter(chance.choice("aaaabc"), chance.choice([0, 0.002, 5])):
            working += 1
            most = max(most, working)
            try:
                await asyncio.sleep(chance.uniform(0, 0.004))
                assert chance.random() < 0.8
            finally:
                working -= 1

    tasks = []
    for _ in range(3000):
        tasks.append(asyncio.create_task(request()))
        if chance.random() < 0.3:
            chance.choice(tasks[-20:]).cancel()
        await asyncio.sleep(chance.choice([0] * 9 + [0.001]))
    outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    expected = {"NoneType", "AssertionError", "CancelledError", "RateLimited", "Unavailable"}
    assert {type(outcome).__name__ for outcome in outcomes} == expected
    assert (most, queue_depth()) == (9, 0)
    await crowd.send("a" * 9 + "bc")
    assert "".join(crowd.started) == "a" * 8 + "b"
    await crowd.finish()
