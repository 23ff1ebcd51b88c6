"""Jobs that outlive their process. This side is on the event loop; dbos_runtime.py is the blocking one."""

import asyncio
import concurrent.futures
import contextvars
import logging
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

from lagotto.errors import LagottoError, Unavailable
from lagotto.runtime.health import HealthMonitor
from lagotto.runtime.tasks import TaskSet
from lagotto.store.jobs.types import JobKey, JobKind, JobSpec, JobState, JobStep, Json
from lagotto.store.location import DatabaseLocation, SqliteLocation

if TYPE_CHECKING:
    from lagotto.store.jobs.dbos_runtime import DbosRuntime

T = TypeVar("T")

MAINTENANCE_SECONDS = 1
_TIMEOUT = 25  # Tavily's MCP server waits 30 s for a reply to begin

log = logging.getLogger(__name__)


class DurableJobStore:
    """A `JobStore` on DBOS, which is not even imported until some server has had a job in this database."""

    def __init__(
        self, kinds: Mapping[str, JobKind], location: DatabaseLocation, takeover_seconds: float
    ) -> None:
        self._kinds = kinds
        self._location = location
        self._takeover_seconds = takeover_seconds
        self._loop = asyncio.get_running_loop()
        self._threads = concurrent.futures.ThreadPoolExecutor(4, thread_name_prefix="jobs")
        self._launch: asyncio.Future[DbosRuntime] | None = None
        self._launched = asyncio.Event()
        self._closing = False
        self._tasks = TaskSet()  # the maintenance, and the steps under way
        self._tasks.spawn(self._maintain())

    async def submit(self, job: JobSpec) -> None:
        await self._call(lambda runtime: runtime.submit(job), create=True)

    async def state(self, key: JobKey) -> JobState | None:
        return await self._call(lambda runtime: runtime.state(key))

    async def events(self, key: JobKey, offset: int) -> list[Json]:
        return await self._call(lambda runtime: runtime.events(key.id, offset)) or []

    async def cancel(self, key: JobKey) -> None:
        await self._call(lambda runtime: runtime.cancel(key.id))

    async def aclose(self) -> None:
        """Stop the steps under way. Their jobs go back to the queue, for the next server."""
        if self._closing:
            return
        self._closing = True
        await self._tasks.aclose()
        if self._launch:
            with suppress(Exception):  # with the database down, the jobs are taken over as after a crash
                runtime = await self._launch
                await asyncio.to_thread(runtime.close)
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _call(self, work: Callable[["DbosRuntime"], T], *, create: bool = False) -> T | None:
        """Do `work` in a thread. Unless `create` is set, it is skipped where there never was a job."""
        if self._closing:
            raise Unavailable("the server is stopping: its jobs will resume", retry_after=5)
        try:
            async with asyncio.timeout(_TIMEOUT):
                if not (self._launch or create or await self._in_thread(self._has_had_jobs)):
                    return None
                runtime = await self._runtime()
                return await self._in_thread(lambda: work(runtime))
        except LagottoError:
            raise
        except Exception as error:  # its text can hold the database's password or a job's input
            cause = f"the database of jobs failed ({type(error).__name__})"
            raise Unavailable(cause, fix=self._fix(), retry_after=5) from None

    def _fix(self) -> str:
        if isinstance(self._location, SqliteLocation):
            return f"check the disk, and {self._location.setting}"
        return f"check {self._location.setting}"

    def _has_had_jobs(self) -> bool:
        if isinstance(self._location, SqliteLocation):
            return self._location.path.exists()
        with closing(self._location.connect()) as connection:
            return connection.execute("SELECT to_regclass('dbos.workflow_status')").fetchone() != (None,)

    async def _runtime(self) -> "DbosRuntime":
        """Launch DBOS once for all who ask, and again if that failed."""

        def launch() -> "DbosRuntime":
            from lagotto.store.jobs.dbos_runtime import DbosRuntime

            return DbosRuntime(self._kinds, self._location, self._takeover_seconds, self._start_step)

        if self._launch is None or (self._launch.done() and self._launch.exception()):
            self._launch = self._in_thread(launch)
        runtime = await asyncio.shield(self._launch)
        self._launched.set()
        return runtime

    def _in_thread(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return self._loop.run_in_executor(self._threads, work)

    async def _maintain(self) -> None:
        health = HealthMonitor("the database of jobs", log)
        while True:
            try:
                await self._call(lambda runtime: runtime.maintain())
                health.worked()
            except Unavailable as error:
                health.failed(error.cause, error.fix)
            await asyncio.sleep(MAINTENANCE_SECONDS)
            with suppress(TimeoutError):  # until the first job anywhere, a look now and then is enough
                async with asyncio.timeout(self._takeover_seconds):
                    await self._launched.wait()

    def _start_step(self, job: JobSpec, records: list[Json]) -> concurrent.futures.Future[JobStep]:
        """From DBOS's thread, start a step on the event loop, where the parts live."""

        async def step() -> JobStep:
            if self._closing:
                raise asyncio.CancelledError
            self._tasks.add_current()
            return await self._kinds[job.kind].advance(job, records, job.new_context())

        if self._closing:  # the loop may be gone
            raise concurrent.futures.CancelledError
        # An empty context keeps DBOS's own out of the step, and out of the tasks that it starts.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, step(), self._loop)
