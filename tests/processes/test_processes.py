import asyncio
import os
import sys
from pathlib import Path

import psutil
import pytest

from lagotto.context import RequestContext
from lagotto.errors import Challenged
from lagotto.runtime import process
from lagotto.runtime.process import ChildFailed, ChildProcess, ChildProgram, child_environment
from lagotto.runtime.process_pool import ProcessPool

pytestmark = pytest.mark.anyio


def program(module="obedient", threads=1):
    variables = {"PYTHONPATH": os.fspath(Path(__file__).parent), "PASSWORD": "hunter2"}
    return ChildProgram("the child", module, max_mb=256, threads=threads, variables=variables)


@pytest.fixture
async def closing(monkeypatch):
    monkeypatch.setattr(process, "_TICK_SECONDS", 0.02)
    before, owners = set(psutil.Process().children()), []
    yield lambda owner: owners.append(owner) or owner
    for owner in owners:
        await owner.aclose()
    assert set(psutil.Process().children()) <= before


async def pid(child):
    return await child.call("pid", int, timeout=60)


async def failure(reply):
    with pytest.raises(ChildFailed) as raised:
        await reply
    return raised.value.kind


async def test_errors_cross_and_the_child_lives_on(closing, caplog):
    child = closing(ChildProcess(program()))
    first = await pid(child)
    with pytest.raises(Challenged) as raised:
        await child.call("refuse", str, timeout=60)
    assert (raised.value.cause, raised.value.fix) == ("a bot check", "use another source")
    assert await failure(child.call("fail", str, timeout=60)) == "error"
    assert "KeyError" in caplog.text and "in obey" in caplog.text and "hunter2" not in caplog.text
    if sys.platform == "linux":
        assert await failure(child.call("allocate", int, timeout=60)) == "memory"
    assert await child.call("a\ud800b" * 500_000, str, timeout=60) == "a\ufffdb" * 500_000
    assert await pid(child) == first


@pytest.mark.parametrize(("order", "timeout", "kind"), [("exit", 60, "crash"), ("hang", 0.1, "stall")])
async def test_a_child_that_dies_or_stalls_is_replaced(closing, order, timeout, kind):
    child = closing(ChildProcess(program()))
    first = await pid(child)
    assert await failure(child.call(order, str, timeout=timeout)) == kind
    assert await pid(child) != first
    assert not psutil.pid_exists(first)


async def test_progress_keeps_the_watchdog_off(closing):
    seen = []
    child = closing(ChildProcess(program(), on_progress=seen.append))
    assert await child.call("work", str, timeout=1) == "work"
    assert seen == list(range(15))


async def test_threads_answer_out_of_turn_and_closing_ends_a_call(closing, monkeypatch):
    monkeypatch.setattr(process, "_STOP_SECONDS", 0.1)
    child = closing(ChildProcess(program(threads=2)))
    hanging = child.call("hang", str, timeout=60)
    assert await pid(child)
    await child.aclose()
    assert await failure(hanging) == "crash"


@pytest.mark.parametrize("rounds", range(4))
async def test_closing_at_any_moment_of_the_start_leaves_nothing(closing, rounds):
    child = closing(ChildProcess(program()))
    reply = child.call("pid", int, timeout=60)
    for _ in range(rounds * 3):
        await asyncio.sleep(0)
    await child.aclose()
    assert await failure(reply) == "start"


async def test_a_program_that_cannot_start_fails_every_call_and_is_not_started_for_ever(closing):
    pool = closing(ProcessPool(program("no_such_module"), 2))
    before = set(psutil.Process().children())
    calls = [pool.call("pid", int, RequestContext(), timeout=60, heavy=False) for _ in range(4)]
    assert await asyncio.gather(*map(failure, calls)) == ["start"] * 4
    assert set(psutil.Process().children()) <= before


async def test_a_pool_starts_what_the_load_needs_and_stops_cancelled_work(closing):
    def call(order, heavy=False):
        return pool.call(order, object, RequestContext(), timeout=60, heavy=heavy)

    pool = closing(ProcessPool(program(), 2))
    (first,) = {await call("pid") for _ in range(5)}
    heavy = [asyncio.create_task(call("hang", heavy=True)) for _ in range(3)]
    await asyncio.sleep(0)
    assert await call("pid") != first
    assert pool.waiting == 2
    for task in heavy:
        task.cancel()
    async with asyncio.timeout(30):
        while psutil.pid_exists(first):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert await failure(call("exit")) == "crash"


def test_only_whole_names_on_the_list_are_passed_on(monkeypatch):
    for name in ("HOMEBREW_GITHUB_API_TOKEN", "PATH_SECRET", "LC_TIME", "hf_endpoint"):
        monkeypatch.setenv(name, "x")
    assert {"PATH", "LC_TIME"} <= set(child_environment())
    assert not {"HOMEBREW_GITHUB_API_TOKEN", "PATH_SECRET", "hf_endpoint"} & set(child_environment())
    environment = child_environment("HF_*", HOME="/elsewhere")
    assert (environment["hf_endpoint"], environment["HOME"]) == ("x", "/elsewhere")
