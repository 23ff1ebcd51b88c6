"""What the doors call: start a job, look at it, or follow it to its end."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import UTC, datetime
from typing import cast

import msgspec

from lagotto.api.tavily.schema.research import (
    ResearchAccepted,
    ResearchLookup,
    ResearchRequest,
    ResearchResponse,
)
from lagotto.context import RequestContext
from lagotto.errors import BadRequest, LagottoError, NotFound, SearchFailed, Unavailable
from lagotto.llm import LLM
from lagotto.operations.answer import NO_MODEL
from lagotto.operations.research import progress
from lagotto.operations.research.gathering import Search
from lagotto.operations.research.sse import KEEP_ALIVE, SseEncoder
from lagotto.operations.research.steps import OnSpent, ResearchSteps
from lagotto.operations.research.validation import brief_of
from lagotto.ranking import Ranker
from lagotto.settings import Settings
from lagotto.store.jobs import DurableJobStore, JobSpec, JobState, JobStore, Json, MemoryJobStore

_QUIET_SECONDS = 10  # between signs of life to one who follows a job
_OUTAGE_SECONDS = 60  # how long following waits for the database to come back
_CRASHED = {"status": "failed", "error": "the job stopped unexpectedly: see the server's log"}


class Researcher:
    """Jobs live in memory until `open` is called, which only a server does."""

    def __init__(self, settings: Settings, search: Search, llm: LLM | None, ranker: Ranker) -> None:
        self._settings = settings
        self._has_model = llm is not None
        self._steps = ResearchSteps(search, llm, ranker)
        self._jobs: JobStore = MemoryJobStore(settings, self._steps.advance)

    async def open(self, on_spent: OnSpent | None = None) -> None:
        """Keep jobs in the database, and resume unfinished ones. This returns at once."""
        self._steps.on_spent = on_spent
        self._jobs = DurableJobStore(self._settings, self._steps.advance)

    async def aclose(self) -> None:
        await self._jobs.aclose()

    async def start(self, request: ResearchRequest, context: RequestContext) -> ResearchAccepted:
        if request.output_schema and not self._has_model:
            raise BadRequest(f"output_schema: needs a language model, and {NO_MODEL}")
        brief = await asyncio.to_thread(brief_of, request, context.project)
        await self._jobs.submit(JobSpec(context.id, context.owner, msgspec.to_builtins(brief)))
        return {
            "request_id": context.id,
            "created_at": _moment(time.time()),
            "status": "pending",
            "input": request.input,
            "model": request.model,
            "response_time": context.elapsed,
        }

    async def get(self, lookup: ResearchLookup, context: RequestContext) -> ResearchResponse:
        state = await self._state(lookup.request_id, context.owner)
        return _response(lookup.request_id, state, include_usage=lookup.include_usage)

    async def stream(self, request: ResearchRequest, context: RequestContext) -> AsyncIterator[bytes]:
        """Start a job, which may raise, and return its server-sent events, which do not."""
        job_id = (await self.start(request, context))["request_id"]
        updates = self._follow(job_id, context.owner)
        frames = SseEncoder(job_id, request.model)

        async def chunks() -> AsyncIterator[bytes]:
            try:
                async for events, response in updates:
                    lines = [line for event in events for line in frames.progress(event)]
                    for line in [*lines, *(frames.ending(response) if response else ())] or [KEEP_ALIVE]:
                        yield line
            except LagottoError as error:
                for line in frames.error(str(error)):
                    yield line

        return chunks()

    async def run(
        self, request: ResearchRequest, context: RequestContext, tell: Callable[[str], Awaitable[None]]
    ) -> ResearchResponse:
        """Start a job, `tell` of each step, and return the report. A long step is told again now and then."""
        job_id = (await self.start(request, context))["request_id"]
        lines = ["Waiting for its turn"]
        async for events, response in self._follow(job_id, context.owner):
            lines = [progress.describe(event) for event in events] or ([] if response else lines[-1:])
            for line in lines:
                await tell(line)
        assert response is not None
        if response["status"] == "failed":
            raise SearchFailed(f"the research failed: {response['error']}")
        return response

    async def _follow(
        self, job_id: str, owner: str
    ) -> AsyncIterator[tuple[list[Json], ResearchResponse | None]]:
        """New events, or none after a quiet while. The last come with the outcome.

        This polls, since any replica may be the one that runs the job.
        """
        seen = 0
        reached = changed = told = time.monotonic()
        while True:
            state, events = None, []
            try:
                state = await self._state(job_id, owner)
                events, reached = state.events[seen:], time.monotonic()
            except Unavailable:
                if time.monotonic() - reached > _OUTAGE_SECONDS:
                    raise
            if state and state.status == "ended":
                yield events, _response(job_id, state)
                return
            now = time.monotonic()
            if events or now - told > _QUIET_SECONDS:
                seen, changed, told = seen + len(events), now if events else changed, now
                yield events, None
            await asyncio.sleep(min(0.05 + (now - changed) / 5, 1))

    async def _state(self, job_id: str, owner: str) -> JobState:
        state = await self._jobs.state(job_id, owner) if job_id.isascii() and job_id.isprintable() else None
        if state is None:
            hours = f"{self._settings.research_keep_hours:g}"
            raise NotFound(f"this key has no research job with that id. Jobs are deleted after {hours} hours")
        return state


def _response(job_id: str, state: JobState, *, include_usage: bool = False) -> ResearchResponse:
    outcome = (state.result or _CRASHED) if state.status == "ended" else {"status": state.status}
    fields = {
        "request_id": job_id,
        "created_at": _moment(state.created),
        **{name: value for name, value in outcome.items() if include_usage or name != "usage"},
        "response_time": round(max((state.ended or time.time()) - state.created, 0), 3),
    }
    return cast(ResearchResponse, fields)


def _moment(unix_time: float) -> str:
    return datetime.fromtimestamp(unix_time, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
