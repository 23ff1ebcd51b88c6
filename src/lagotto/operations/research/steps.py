"""The research loop, one step at a time, so that a store can keep each step's record.

begin → plan → search → (review → search)… → write → close
"""

import logging
import time
import traceback

import msgspec
from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.llm import LLM
from lagotto.operations.research import planning
from lagotto.operations.research.events import events_after
from lagotto.operations.research.gathering import Search, gather
from lagotto.operations.research.state import ResearchState, StepRecord
from lagotto.operations.research.stored import read_record
from lagotto.operations.research.types import JOB_KIND, ResearchOutcome, ResearchSpec
from lagotto.operations.research.writing import ReportWriter
from lagotto.operations.usage import OperationUsage, UsageCallback
from lagotto.ranking import Ranker
from lagotto.settings import Settings
from lagotto.store.jobs import JobKind, JobSpec, JobStep, Json

_STEP_SECONDS = 50  # for every step but writing, which has all that is left
_PLAN_STEP = 1
_SHARE_KEPT_FOR_WRITING = 2 / 3  # of the budget's time and tokens

log = logging.getLogger(__name__)


class ResearchSteps:
    """The work of a research job. It holds no job's state, so any server can take the next step."""

    def __init__(self, search: Search, llm: LLM | None, ranker: Ranker, on_usage: UsageCallback) -> None:
        self._search = search
        self._llm = llm
        self._ranker = ranker
        self._on_usage = on_usage

    def job_kind(self, settings: Settings) -> JobKind:
        return JobKind(
            JOB_KIND,
            self._advance,
            concurrency=settings.research_jobs,
            concurrency_setting="RESEARCH_JOBS",
            keep_hours=settings.research_keep_hours,
        )

    async def _advance(self, job: JobSpec, records: list[Json], context: RequestContext) -> JobStep:
        state = ResearchState(msgspec.convert(job.input, ResearchSpec), list(map(read_record, records)))
        if state.next_stage == "close":
            return JobStep({}, result=msgspec.to_builtins(self._close(state, context)))
        began = time.monotonic()
        try:
            record = await self._take_step(state, context.within(state.seconds_left))
        except Exception as error:
            # Without the error's own text, which may quote the question.
            name, trace = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            log.error("research job %s failed with %s\n%s", job.id, name, trace)
            record = StepRecord("close", error=f"an internal error ({name}): see the server's log")
        record = replace(record, seconds=time.monotonic() - began)
        events = events_after(state.next_stage, state.after(record))
        return JobStep(msgspec.to_builtins(record), msgspec.to_builtins(events))

    async def _take_step(self, state: ResearchState, job_context: RequestContext) -> StepRecord:
        stage, context = state.next_stage, job_context.within(_STEP_SECONDS)
        if stage == "begin":  # it does nothing, so that followers hear at once that planning has begun
            return StepRecord("plan")
        if stage == "plan":
            return await planning.plan(self._llm, state, context)
        if stage == "search":
            record = await gather(self._search, self._ranker, state, context)
            if self._llm and _has_room_for_a_round(state.after(record), job_context):
                return replace(record, next="review")
            return record
        if stage == "review":
            if self._llm is None:  # the job has moved to a server that has no model
                return StepRecord("write")
            return await planning.review(self._llm, state, context)
        return await ReportWriter(self._llm, self._ranker, state, job_context).write()

    def _close(self, state: ResearchState, context: RequestContext) -> ResearchOutcome:
        """A step of its own, so that usage is counted only once the report is safe."""
        last = state.records[-1]
        searches = sum(record.answered for record in state.records)
        usage = OperationUsage("research", state.depth, searches=searches, reported=last.report is not None)
        # The job counts as one call, which took as long as its steps together.
        self._on_usage(replace(context, began=time.monotonic() - state.seconds), usage)
        return ResearchOutcome(last.report, last.error, state.notices, usage)


def _has_room_for_a_round(state: ResearchState, context: RequestContext) -> bool:
    budget = state.budget
    return (
        not state.records[_PLAN_STEP].notices  # a model that could not plan would only waste the time
        and state.rounds < budget.rounds
        and len(state.searched) < budget.searches
        and context.time_left > budget.seconds * _SHARE_KEPT_FOR_WRITING
        and state.tokens_left > budget.tokens * _SHARE_KEPT_FOR_WRITING
    )
