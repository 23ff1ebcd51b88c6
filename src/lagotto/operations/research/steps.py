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
from lagotto.operations.research.notes import Brief, Entry, Notes, Stage
from lagotto.operations.research.writing import Writer
from lagotto.operations.usage import OperationUsage
from lagotto.ranking import Ranker
from lagotto.store.jobs import Job, Json, Step

OnSpent = Callable[[RequestContext, OperationUsage, int], None]  # an ended job as one call

_STEP_SECONDS = 50  # for every step but writing, which has all that is left

log = logging.getLogger(__name__)


class Steps:
    def __init__(self, search: Search, llm: LLM | None, ranker: Ranker) -> None:
        self._search = search
        self._llm = llm
        self._ranker = ranker
        self.on_spent: OnSpent | None = None

    async def advance(self, job: Job, records: list[Json]) -> Step:
        notes = Notes(msgspec.convert(job.input, Brief), msgspec.convert(records, list[Entry]))
        stage = notes.entries[-1].next if notes.entries else "begin"
        if stage == "close":
            return Step({}, result=self._close(job, notes))
        began = time.monotonic()
        try:
            entry = await self._take(stage, notes, RequestContext(owner=job.owner, id=job.id))
        except Exception as error:
            # Without the error's own text, which may quote the question.
            trace = "".join(traceback.format_tb(error.__traceback__))
            log.error("research job %s failed with %s\n%s", job.id, type(error).__name__, trace)
            entry = Entry("close", error=f"an internal error ({type(error).__name__}): see the server's log")
        entry = replace(entry, seconds=time.monotonic() - began)
        events = progress.between(job.id, stage, Notes(notes.brief, [*notes.entries, entry]))
        return Step(msgspec.to_builtins(entry), events)

    async def _take(self, stage: Stage, notes: Notes, context: RequestContext) -> Entry:
        whole = context.within(notes.seconds_left)
        context = whole.within(_STEP_SECONDS)
        if stage == "begin":
            return Entry("plan")
        if stage == "plan":
            return await planning.plan(self._llm, notes, context)
        if stage == "search":
            entry = await gather(self._search, self._ranker, notes, context)
            after = Notes(notes.brief, [*notes.entries, entry])
            return replace(entry, next="review") if self._llm and _may_go_on(after, whole) else entry
        if stage == "review":
            # The job may have moved to a server that has no model.
            return await planning.review(self._llm, notes, context) if self._llm else Entry("write")
        return await Writer(self._llm, self._ranker, notes, whole).write()

    def _close(self, job: Job, notes: Notes) -> Json:
        """A step of its own, so that credits are counted only once the report is safe."""
        last = notes.entries[-1]
        credits = sum(entry.credits for entry in notes.entries)
        if last.report:
            credits = max(credits, notes.budget.least_credits)
            sources = [source.listed() for source in last.report.sources]
            result: Json = {"status": "completed", "content": last.report.content, "sources": sources}
        else:
            result = {"status": "failed", "error": last.error}
        if self.on_spent:
            began, model = time.monotonic() - notes.seconds, "pro" if notes.pro else "mini"
            context = RequestContext(owner=job.owner, id=job.id, project=notes.brief.project, began=began)
            self.on_spent(context, OperationUsage("research", model), credits)
        return (
            result
            | {"usage": {"credits": credits}}
            | ({"warnings": notes.warnings} if notes.warnings else {})
        )


def _may_go_on(notes: Notes, context: RequestContext) -> bool:
    """Whether another round fits. Most of the time and tokens stay for the report."""
    budget = notes.budget
    return (
        not notes.entries[1].warnings  # a model that could not plan would only waste the time
        and notes.rounds < budget.rounds
        and len(notes.searched) < budget.searches
        and context.time_left > budget.seconds * 2 / 3
        and notes.tokens_left > budget.tokens * 2 / 3
    )
