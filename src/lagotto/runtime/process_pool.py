"""Child processes that share one kind of work."""

import asyncio
from contextlib import nullcontext
from typing import TypeVar

from lagotto.context import RequestContext
from lagotto.metrics import Stage
from lagotto.runtime.process import ChildFailed, ChildProcess, ChildProgram
from lagotto.runtime.scheduling import FairSemaphore

T = TypeVar("T")

_GRACE_SECONDS = 0.3  # about what a new process costs, so work that nobody waits for gets this long to end


class ProcessPool:
    """Up to `size` child processes that each serve one call at a time. They start as the load asks for them.

    A call waits at a `FairSemaphore`, and then takes the first process that is idle. A heavy call first
    waits at a second one, which is smaller by one, so that a process is always left for light calls.
    """

    def __init__(self, program: ChildProgram, size: int, *, timed_as: Stage | None = None) -> None:
        self.size = size
        self._program = program
        self._stage = timed_as
        self._slots = FairSemaphore(size)
        self._heavy_slots = FairSemaphore(max(1, size - 1))
        self._changed = asyncio.Event()
        self._processes = [ChildProcess(program, on_change=self._changed.set) for _ in range(size)]

    @property
    def waiting(self) -> int:
        return self._slots.waiting.total() + self._heavy_slots.waiting.total()

    def warm(self, count: int) -> None:
        """Have this many processes running."""
        for process in self._processes[:count]:
            process.start()

    async def call(
        self, request: object, reply_type: type[T], context: RequestContext, *, timeout: float, heavy: bool
    ) -> T:
        """As `ChildProcess.call`, except that cancelling it stops the work."""
        async with self._heavy_slots.hold(context) if heavy else nullcontext(), self._slots.hold(context):
            try:
                return await self._call_once(request, reply_type, context, timeout)
            except ChildFailed as failure:
                if failure.kind != "crash":
                    raise
            # The process may have died of something else, so a request gets a second one before it is blamed.
            return await self._call_once(request, reply_type, context, timeout)

    async def wait_out_backlog(self, context: RequestContext, calls_per_process: int) -> None:
        """If more calls wait than this, wait for a turn among them, and use it for nothing."""
        if self._slots.waiting.total() > calls_per_process * self.size:
            # As a flow of its own, or the request's real calls would queue behind all its empty turns.
            await self._slots.acquire((context.id, "backlog"), context.priority)
            self._slots.release()

    async def aclose(self) -> None:
        await asyncio.gather(*(process.aclose() for process in self._processes))

    async def _call_once(
        self, request: object, reply_type: type[T], context: RequestContext, timeout: float
    ) -> T:
        process = await self._idle_process()
        try:
            with context.timed(self._stage) if self._stage else nullcontext():
                return await process.call(request, reply_type, timeout=timeout)
        except asyncio.CancelledError:
            process.abandon(_GRACE_SECONDS)
            raise

    async def _idle_process(self) -> ChildProcess:
        """A busy process is often free again before a new one has started, so a call waits for either."""
        self.warm(self._slots.active)
        while any(process.is_running for process in self._processes):
            for process in self._processes:
                if process.is_idle:
                    return process
            self._changed.clear()
            await self._changed.wait()
        raise ChildFailed("start", f"{self._program.name} could not start")
