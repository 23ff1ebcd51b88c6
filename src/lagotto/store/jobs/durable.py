"""Jobs that outlive their process. This side lives on the event loop; workflows.py does the blocking work."""

import asyncio
import concurrent.futures
import contextvars
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from lagotto.errors import LagottoError, Unavailable
from lagotto.settings import Settings
from lagotto.store.jobs.base import Advance, JobSpec, JobState, JobStep, Json
from lagotto.store.jobs.place import Place

if TYPE_CHECKING:
    from lagotto.store.jobs.dbos_runtime import DbosRuntime

T = TypeVar("T")

_MAINTENANCE_SECONDS = 1
_TIMEOUT = 25  # Tavily's MCP server waits 30 s for a reply to begin

log = logging.getLogger(__name__)


class DurableJobStore:
    def __init__(self, settings: Settings, advance: Advance) -> None:
        self._settings = settings
        self._advance = advance
        self._place = Place(settings)
        self._loop = asyncio.get_running_loop()
        self._threads = concurrent.futures.ThreadPoolExecutor(4, thread_name_prefix="jobs")
        self._launch: asyncio.Future[DbosRuntime] | None = None
        self._steps: set[asyncio.Task[Any]] = set()
        self._in_use = asyncio.Event()
        self._closing = False
        self._maintenance = asyncio.create_task(self._maintain())

    async def submit(self, job: JobSpec) -> None:
        await self._use(lambda runtime: runtime.submit(job), create=True)

    async def state(self, job_id: str, owner: str) -> JobState | None:
        return await self._use(lambda runtime: runtime.state(job_id, owner))

    async def aclose(self) -> None:
        """Stop the steps under way. Their jobs go back to the queue, for the next server."""
        if self._closing:
            return
        self._closing = True
        tasks = [self._maintenance, *self._steps]
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        if self._launch:
            with suppress(Exception):
                await asyncio.to_thread((await self._launch).close)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _use(self, work: Callable[["DbosRuntime"], T], *, create: bool = False) -> T | None:
        """Do `work` in a thread. DBOS is not even imported until some server has had a job here."""
        if self._closing:
            raise Unavailable("the server is stopping: its research jobs will resume", retry_after=5)
        try:
            async with asyncio.timeout(_TIMEOUT):
                if not (self._launch or create or await self._in_thread(self._place.exists)):
                    return None
                runtime = await self._launched()
                return await self._in_thread(lambda: work(runtime))
        except LagottoError:
            raise
        except Exception as error:  # its text can hold the database's password or a job's input
            message = f"the database of research jobs failed ({type(error).__name__}): {self._place.advice}"
            raise Unavailable(message, retry_after=5) from None

    async def _launched(self) -> "DbosRuntime":
        def launch() -> "DbosRuntime":
            from lagotto.store.jobs.dbos_runtime import DbosRuntime

            return DbosRuntime(self._settings, self._place, self._advance_from_thread)

        if self._launch is None or (self._launch.done() and self._launch.exception()):
            self._launch = self._in_thread(launch)
        runtime = await asyncio.shield(self._launch)
        self._in_use.set()
        return runtime

    def _in_thread(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return self._loop.run_in_executor(self._threads, work)

    async def _maintain(self) -> None:
        working = True
        while True:
            try:
                await self._use(lambda runtime: runtime.maintain())
                working = True
            except Unavailable as error:
                if working:
                    log.warning("%s", error)
                working = False
            await asyncio.sleep(_MAINTENANCE_SECONDS)
            with suppress(TimeoutError):  # until the first job anywhere, a look now and then is enough
                await asyncio.wait_for(self._in_use.wait(), self._settings.research_takeover_seconds)

    def _advance_from_thread(self, job: JobSpec, records: list[Json]) -> JobStep | None:
        """Run one step on the event loop, where search and the model live. None if the server is stopping."""

        async def advance() -> JobStep | None:
            task = asyncio.current_task()
            if self._closing or task is None:
                return None
            self._steps.add(task)
            task.add_done_callback(self._steps.discard)
            return await self._advance(job, records)

        if self._closing:
            return None
        # An empty context keeps DBOS's own out of the step, and out of the tasks that it starts.
        future = contextvars.Context().run(asyncio.run_coroutine_threadsafe, advance(), self._loop)
        with suppress(concurrent.futures.CancelledError):
            return future.result()
        return None
