"""Jobs that end with their process, for the doors that have no server."""

import asyncio
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.tasks import TaskSet
from lagotto.store.jobs.types import EVENTS_PER_READ, JobKey, JobKind, JobSpec, JobState, JobStatus, Json

log = logging.getLogger(__name__)


@dataclass
class _MemoryJob:
    state: JobState
    events: list[Json] = field(default_factory=list)
    task: asyncio.Task[None] | None = None

    def end(self, status: JobStatus, result: Json | None = None) -> None:
        if self.state.ended is None:
            self.state = replace(self.state, status=status, ended=time.time(), result=result)


class MemoryJobStore:
    """A `JobStore` of tasks on this event loop."""

    def __init__(self, kinds: Mapping[str, JobKind]) -> None:
        self._kinds = kinds
        self._slots = {name: FairSemaphore(kind.concurrency) for name, kind in kinds.items()}
        self._jobs: dict[JobKey, _MemoryJob] = {}
        self._tasks = TaskSet()

    async def submit(self, job: JobSpec) -> None:
        self._expire()
        unfinished = [key for key, each in self._jobs.items() if each.state.ended is None]
        self._kinds[job.kind].admit(job.owner, [key.owner for key in unfinished if key.kind == job.kind])
        kept = self._jobs[job.key] = _MemoryJob(JobState("pending", time.time()))
        kept.task = self._tasks.spawn(self._run(job, kept))

    async def state(self, key: JobKey) -> JobState | None:
        self._expire()
        return self._jobs[key].state if key in self._jobs else None

    async def events(self, key: JobKey, offset: int) -> list[Json]:
        return self._jobs[key].events[offset : offset + EVENTS_PER_READ]

    async def cancel(self, key: JobKey) -> None:
        kept = self._jobs[key]
        kept.end("cancelled")
        if kept.task:
            kept.task.cancel()

    async def aclose(self) -> None:
        for kept in self._jobs.values():
            kept.end("cancelled")
        await self._tasks.aclose()

    async def _run(self, job: JobSpec, kept: _MemoryJob) -> None:
        records: list[Json] = []
        try:
            async with self._slots[job.kind].hold(RequestContext(id=job.owner)):  # owners take turns
                kept.state = replace(kept.state, status="running")
                while kept.state.ended is None:
                    step = await self._kinds[job.kind].advance(job, records, job.new_context())
                    records.append(step.record)
                    kept.events += step.events
                    if step.result is not None:
                        kept.end("finished", step.result)
        except Exception as error:  # its text may quote the job's input
            log.error("%s job %s was stopped by %s", job.kind, job.id, type(error).__name__)
            kept.end("crashed")

    def _expire(self) -> None:
        now = time.time()
        for key, kept in list(self._jobs.items()):
            ended = kept.state.ended
            if ended is not None and now - ended > self._kinds[key.kind].keep_hours * 3600:
                del self._jobs[key]
