"""What the operations call: submit a job, look at it, follow it, or cancel it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

from lagotto.errors import NotFound, Unavailable
from lagotto.settings import Settings
from lagotto.store.jobs.durable import DurableJobStore
from lagotto.store.jobs.memory import MemoryJobStore
from lagotto.store.jobs.types import EVENTS_PER_READ, JobKey, JobKind, JobSpec, JobState, JobStore, Json
from lagotto.store.location import locate_jobs

_QUIET_SECONDS = 10  # between signs of life to one who follows a job
_OUTAGE_SECONDS = 60  # how long following waits for the database to come back
_MIN_POLL_SECONDS = 0.05
_MAX_POLL_SECONDS = 1


class JobUpdate(NamedTuple):
    """What a follower has not seen yet. An empty update is a sign of life."""

    events: list[Json]
    ending: JobState | None = None  # only in the last update


class JobManager:
    """Jobs of every kind. They live in memory until `make_durable` is called, which only a server does."""

    def __init__(self, kinds: Iterable[JobKind]) -> None:
        self._kinds = {kind.name: kind for kind in kinds}
        self._store: JobStore = MemoryJobStore(self._kinds)

    def make_durable(self, settings: Settings, takeover_seconds: float) -> None:
        """Keep jobs in the database, and resume those of a server that is silent for `takeover_seconds`."""
        self._store = DurableJobStore(self._kinds, locate_jobs(settings), takeover_seconds)

    async def aclose(self) -> None:
        await self._store.aclose()

    async def submit(self, job: JobSpec) -> None:
        await self._store.submit(job)

    async def state(self, key: JobKey) -> JobState:
        """Raises NotFound."""
        is_possible_id = key.id.isascii() and key.id.isprintable()  # a database may fail on any other
        if is_possible_id and (state := await self._store.state(key)):
            return state
        hours = self._kinds[key.kind].keep_hours
        raise NotFound(f"this key has no {key.kind} job with that id. Jobs are deleted after {hours:g} hours")

    async def cancel(self, key: JobKey) -> None:
        """End a job, and stop its step under way. One that has ended stays as it is. Raises NotFound."""
        await self.state(key)
        await self._store.cancel(key)

    async def follow(self, key: JobKey, offset: int = 0) -> AsyncIterator[JobUpdate]:
        """A job's events from `offset` on, and then its ending. Raises NotFound, and Unavailable.

        This polls, since any replica may be the one that runs the job.
        """
        last_event = last_update = last_read = time.monotonic()
        while True:
            try:
                update = await self._read(key, offset)
                last_read = time.monotonic()
            except Unavailable:
                if time.monotonic() - last_read > _OUTAGE_SECONDS:
                    raise
                update = JobUpdate([])
            if update.ending:
                yield update
                return
            now = time.monotonic()
            if update.events:
                offset += len(update.events)
                last_event = now
            if update.events or now - last_update > _QUIET_SECONDS:
                last_update = now
                yield update
            # The longer a job has been quiet, the less often it is asked.
            await asyncio.sleep(min(_MIN_POLL_SECONDS + (now - last_event) / 5, _MAX_POLL_SECONDS))

    async def _read(self, key: JobKey, offset: int) -> JobUpdate:
        state = await self.state(key)  # first, so that no event is appended after an ending that we have seen
        events = await self._store.events(key, offset)
        if state.ended is not None and len(events) < EVENTS_PER_READ:
            return JobUpdate(events, state)
        return JobUpdate(events)
