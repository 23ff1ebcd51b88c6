"""A thread for one blocking connection."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_Jobs = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class SerialExecutor:
    """Runs jobs one at a time, in order.

    An executor would do, but Python waits for its threads on exit, and this one may be stuck on a
    frozen disk or database.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: _Jobs | None = None

    async def run(self, job: Callable[[], T]) -> T:
        if self._jobs is None:
            self._jobs = SimpleQueue()
            threading.Thread(target=_work, args=[self._jobs], name=self._name, daemon=True).start()
        outcome: Future[T] = Future()
        self._jobs.put((job, outcome))
        return await asyncio.wrap_future(outcome)

    async def aclose(self, last_job: Callable[[], None]) -> None:
        if (jobs := self._jobs) is not None:
            await asyncio.wait([asyncio.ensure_future(self.run(last_job))], timeout=1)
            jobs.put(None)
            self._jobs = None


def _work(jobs: _Jobs) -> None:
    while entry := jobs.get():
        _settle(*entry)
        del entry  # or an idle thread would keep its last batch alive


def _settle(job: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)
