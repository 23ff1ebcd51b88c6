"""What the doors call: start a job, look at it, or follow it to its end."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.errors import BadRequest, SearchFailed
from lagotto.operations.answer import NO_MODEL
from lagotto.operations.research import structure
from lagotto.operations.research.events import ResearchEvent
from lagotto.operations.research.stored import read_outcome
from lagotto.operations.research.types import JOB_KIND, ResearchJob, ResearchOutcome, ResearchSpec
from lagotto.store.jobs import JobKey, JobManager, JobSpec, JobState

_MAX_ATTACHED_WORDS = 80_000
_MAX_ATTACHED_CHARS = 1_000_000  # bounds scripts that put no spaces between words


class ResearchUpdate(NamedTuple):
    """What a follower has not seen yet. An empty update is a sign of life."""

    events: list[ResearchEvent]
    ended: ResearchJob | None = None  # only in the last update


class Researcher:
    """The research operation. Its work is a job, which `ResearchSteps` carries out."""

    def __init__(self, jobs: JobManager, *, has_model: bool) -> None:
        self._jobs = jobs
        self._has_model = has_model

    async def start(self, spec: ResearchSpec, context: RequestContext) -> ResearchJob:
        """Queue a job under the context's id. Whatever is wrong with the spec is refused before that."""
        if spec.output_schema and not self._has_model:
            raise BadRequest(f"output_schema: needs a language model, and {NO_MODEL}")
        spec = await asyncio.to_thread(_checked, spec)
        job = JobSpec(JOB_KIND, context.owner, context.id, msgspec.to_builtins(spec), context.project)
        await self._jobs.submit(job)
        return ResearchJob(job.id, created=time.time())

    async def get(self, job_id: str, context: RequestContext) -> ResearchJob:
        """Raises NotFound."""
        state = await self._jobs.state(JobKey(JOB_KIND, context.owner, job_id))
        return _job(job_id, state)

    async def follow(self, job_id: str, context: RequestContext) -> AsyncIterator[ResearchUpdate]:
        async for update in self._jobs.follow(JobKey(JOB_KIND, context.owner, job_id)):
            events = msgspec.convert(update.events, list[ResearchEvent])
            yield ResearchUpdate(events, _job(job_id, update.ending) if update.ending else None)

    async def run(
        self, spec: ResearchSpec, context: RequestContext, tell: Callable[[str], Awaitable[None]]
    ) -> ResearchJob:
        """Start a job, `tell` of each step in a line, and return it with its report. Raises SearchFailed."""
        job = await self.start(spec, context)
        line = "Waiting for its turn"
        async for update in self.follow(job.id, context):
            for event in update.events:
                line = str(event)
                await tell(line)
            if update.ended:
                job = update.ended
            elif not update.events:
                await tell(line)  # again, since some clients give up on a silent call
        if job.outcome and not job.outcome.report:
            raise SearchFailed(f"the research failed: {job.outcome.error}")
        return job


def _checked(spec: ResearchSpec) -> ResearchSpec:
    """The spec as it will be used. This can take a while. Raises BadRequest."""
    texts = [attachment.text for attachment in spec.attachments]
    too_many_chars = sum(map(len, texts)) > _MAX_ATTACHED_CHARS
    if too_many_chars or sum(len(text.split()) for text in texts) > _MAX_ATTACHED_WORDS:
        limits = f"{_MAX_ATTACHED_WORDS:,} words and {_MAX_ATTACHED_CHARS:,} characters"
        raise BadRequest(f"files: must hold at most {limits} in all")
    if spec.output_schema:
        return replace(spec, output_schema=structure.checked(spec.output_schema))
    return spec


def _job(job_id: str, state: JobState) -> ResearchJob:
    seconds = round(max((state.ended or time.time()) - state.created, 0), 3)
    return ResearchJob(job_id, state.created, seconds, state.status != "pending", _outcome(state))


def _outcome(state: JobState) -> ResearchOutcome | None:
    if state.result is not None:
        return read_outcome(state.result)
    if state.status == "cancelled":
        return ResearchOutcome(error="the job was cancelled")
    if state.status == "crashed":
        return ResearchOutcome(error="the job stopped unexpectedly: see the server's log")
    return None
