"""What a job tells those who follow it. Events are stored, so a new field needs a default."""

from msgspec import Struct

from lagotto.operations.research.state import ResearchStage, ResearchState
from lagotto.operations.research.types import ReportSource, ResearchDepth

_TOLD_STAGES = ("plan", "search", "review", "write")


class _StepEvent(Struct, frozen=True, omit_defaults=True, tag_field="event"):
    step: int  # its number within the job
    stage: ResearchStage
    depth: ResearchDepth  # as far as it is known: the plan may yet lower it
    follows_review: bool = False  # these searches were asked for by the step before


class StepStarted(_StepEvent, frozen=True, tag="started"):
    """A step begins."""

    queries: list[str] = []  # that it will search for

    @property
    def summary(self) -> str:
        if self.stage == "plan":
            return "Planning the research"
        if self.stage == "search":
            return f"Running {_searches(self.queries)}"
        if self.stage == "review":
            return "Looking for gaps"
        return "Writing the report"

    def __str__(self) -> str:
        return f"{self.summary}: {'; '.join(self.queries)}" if self.queries else self.summary


class StepFinished(_StepEvent, frozen=True, tag="finished"):
    """A step has ended."""

    queries: list[str] = []  # that it proposes
    sources: list[ReportSource] = []  # that it read
    wrote_report: bool = False

    @property
    def summary(self) -> str:
        if self.stage == "search":
            return "Read 1 source" if len(self.sources) == 1 else f"Read {len(self.sources)} sources"
        if self.stage == "write":
            return "Wrote the report" if self.wrote_report else "Wrote no report"
        if self.stage == "review" and not self.queries:
            return "Found nothing more to search for"
        return f"Planned {_searches(self.queries)}"

    def __str__(self) -> str:
        return self.summary


ResearchEvent = StepStarted | StepFinished


def events_after(finished: ResearchStage, state: ResearchState) -> list[ResearchEvent]:
    """The end of the step whose record is the last of `state`, and the beginning of the next."""
    record, step = state.records[-1], len(state.records) - 1
    events: list[ResearchEvent] = []
    if finished in _TOLD_STAGES:
        sources = {finding.source.identity: finding.source for finding in record.findings}
        events.append(
            StepFinished(
                step,
                finished,
                state.depth,
                follows_review=finished == "search" and state.rounds > 1,
                queries=record.queries,
                sources=list(sources.values()),
                wrote_report=record.report is not None,
            )
        )
    if record.next in _TOLD_STAGES:
        follows_review = finished == "review" and record.next == "search"
        events.append(StepStarted(step + 1, record.next, state.depth, follows_review, record.queries))
    return events


def _searches(queries: list[str]) -> str:
    return "1 search" if len(queries) == 1 else f"{len(queries)} searches"
