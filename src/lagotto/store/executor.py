"""A thread for one blocking connection."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_CallQueue = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]


class SerialExecutor:
    """Runs blocking calls in one thread, one at a time and in order.

    A ThreadPoolExecutor would do, but Python waits for its threads on exit, and this one may be stuck
    on a frozen disk or database.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._calls: _CallQueue | None = None

    async def run(self, call: Callable[[], T]) -> T:
        if self._calls is None:
            self._calls = SimpleQueue()
            threading.Thread(target=_work, args=[self._calls], name=self._name, daemon=True).start()
        outcome: Future[T] = Future()
        self._calls.put((call, outcome))
        return await asyncio.wrap_future(outcome)

    async def aclose(self, last_call: Callable[[], None]) -> None:
        if (calls := self._calls) is not None:
            await asyncio.wait([asyncio.ensure_future(self.run(last_call))], timeout=1)
            calls.put(None)
            self._calls = None


def _work(calls: _CallQueue) -> None:
    while entry := calls.get():
        _run_call(*entry)
        del entry  # or an idle thread would keep its last batch alive


def _run_call(call: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)
