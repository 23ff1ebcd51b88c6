"""Jobs that end with their process, for the doors that have no server."""

import asyncio
import time

from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.settings import Settings
from lagotto.store.jobs.base import Advance, JobSpec, JobState, Json, admit


class MemoryJobStore:
    def __init__(self, settings: Settings, advance: Advance) -> None:
        self._advance = advance
        self._keep_seconds = settings.research_keep_hours * 3600
        self._slots = FairSemaphore(settings.research_jobs)
        self._states: dict[tuple[str, str], JobState] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def submit(self, job: JobSpec) -> None:
        self._expire()
        admit(job.owner, [owner for (_, owner), state in self._states.items() if state.ended is None])
        self._states[job.id, job.owner] = JobState("pending", time.time())
        task = asyncio.create_task(self._run(job))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def state(self, job_id: str, owner: str) -> JobState | None:
        self._expire()
        return self._states.get((job_id, owner))

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _run(self, job: JobSpec) -> None:
        key = job.id, job.owner
        records: list[Json] = []
        result = None
        try:
            async with self._slots.hold(RequestContext(id=job.owner)):
                while result is None:
                    step = await self._advance(job, records)
                    records.append(step.record)
                    result = step.result
                    events = self._states[key].events + step.events
                    self._states[key] = replace(self._states[key], status="in_progress", events=events)
        finally:
            self._states[key] = replace(self._states[key], status="ended", ended=time.time(), result=result)

    def _expire(self) -> None:
        oldest = time.time() - self._keep_seconds
        for key in [key for key, state in self._states.items() if state.ended and state.ended < oldest]:
            del self._states[key]
