"""The research loop, one step at a time, so that a store can keep each step's outcome.

begin → plan → search → (review → search)… → write → close
"""

import logging
import time
import traceback
from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.llm import LLM
from lagotto.operations.research import planning, progress
from lagotto.operations.research.gathering import Search, gather
from lagotto.operations.research.state import ResearchSpec, ResearchState, Stage, StepRecord
from lagotto.operations.research.writing import ReportWriter
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Ranker
from lagotto.store.jobs import JobSpec, JobStep, Json

OnSpent = Callable[[RequestContext, OperationUsage, int], None]  # an ended job as one call

_STEP_SECONDS = 50  # for every step but writing, which has all that is left

log = logging.getLogger(__name__)


class ResearchSteps:
    def __init__(self, search: Search, llm: LLM | None, ranker: Ranker) -> None:
        self._search = search
        self._llm = llm
        self._ranker = ranker
        self.on_spent: OnSpent | None = None

    async def advance(self, job: JobSpec, stored: list[Json]) -> JobStep:
        state = ResearchState(
            msgspec.convert(job.input, ResearchSpec), msgspec.convert(stored, list[StepRecord])
        )
        stage = state.records[-1].next if state.records else "begin"
        if stage == "close":
            return JobStep({}, result=self._close(job, state))
        began = time.monotonic()
        try:
            record = await self._take(stage, state, RequestContext(owner=job.owner, id=job.id))
        except Exception as error:
            # Without the error's own text, which may quote the question.
            trace = "".join(traceback.format_tb(error.__traceback__))
            log.error("research job %s failed with %s\n%s", job.id, type(error).__name__, trace)
            record = StepRecord(
                "close", error=f"an internal error ({type(error).__name__}): see the server's log"
            )
        record = replace(record, seconds=time.monotonic() - began)
        events = progress.between(job.id, stage, ResearchState(state.spec, [*state.records, record]))
        return JobStep(msgspec.to_builtins(record), events)

    async def _take(self, stage: Stage, state: ResearchState, context: RequestContext) -> StepRecord:
        whole = context.within(state.seconds_left)
        context = whole.within(_STEP_SECONDS)
        if stage == "begin":
            return StepRecord("plan")
        if stage == "plan":
            return await planning.plan(self._llm, state, context)
        if stage == "search":
            record = await gather(self._search, self._ranker, state, context)
            after = ResearchState(state.spec, [*state.records, record])
            return replace(record, next="review") if self._llm and _may_go_on(after, whole) else record
        if stage == "review":
            # The job may have moved to a server that has no model.
            return await planning.review(self._llm, state, context) if self._llm else StepRecord("write")
        return await ReportWriter(self._llm, self._ranker, state, whole).write()

    def _close(self, job: JobSpec, state: ResearchState) -> Json:
        """A step of its own, so that credits are counted only once the report is safe."""
        last = state.records[-1]
        credits = sum(record.credits for record in state.records)
        if last.report:
            credits = max(credits, state.budget.least_credits)
            sources = [source.listed() for source in last.report.sources]
            result: Json = {"status": "completed", "content": last.report.content, "sources": sources}
        else:
            result = {"status": "failed", "error": last.error}
        if self.on_spent:
            began, model = time.monotonic() - state.seconds, "pro" if state.pro else "mini"
            context = RequestContext(owner=job.owner, id=job.id, project=state.spec.project, began=began)
            self.on_spent(context, OperationUsage("research", model), credits)
        return (
            result
            | {"usage": {"credits": credits}}
            | ({"warnings": state.warnings} if state.warnings else {})
        )


def _may_go_on(state: ResearchState, context: RequestContext) -> bool:
    """Whether another round fits. Most of the time and tokens stay for the report."""
    budget = state.budget
    return (
        not state.records[1].warnings  # a model that could not plan would only waste the time
        and state.rounds < budget.rounds
        and len(state.searched) < budget.searches
        and context.time_left > budget.seconds * 2 / 3
        and state.tokens_left > budget.tokens * 2 / 3
    )
