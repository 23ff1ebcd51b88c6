"""What a job knows: its spec, its budget, and a record of each finished step."""

from typing import Literal

from msgspec import Struct

from lagotto.operations.research.types import ReportSource, ResearchDepth, ResearchReport, ResearchSpec
from lagotto.types import Notice

ResearchStage = Literal["begin", "plan", "search", "review", "write", "close"]


class ResearchBudget(Struct, frozen=True):
    """The most that one job may use."""

    searches_per_round: int
    searches: int
    rounds: int
    seconds: float  # of work; time in the queue or between servers does not count
    tokens: int
    source_tokens: int  # of the prompt from which the report is written


MINI = ResearchBudget(3, searches=6, rounds=2, seconds=240, tokens=50_000, source_tokens=12_000)
PRO = ResearchBudget(6, searches=16, rounds=3, seconds=540, tokens=150_000, source_tokens=40_000)


class SourcePassages(Struct, frozen=True):
    """What one search read in one source."""

    source: ReportSource
    passages: list[str]  # best first
    place: int  # among that search's results, from 0


class SourcedPassage(Struct, frozen=True):
    """One passage, and where it was read."""

    source: ReportSource
    text: str


class StepRecord(Struct, frozen=True, omit_defaults=True):
    """What one step did, and which comes next. It is stored, so a new field needs a default."""

    next: ResearchStage
    queries: list[str] = []  # for the next step to search
    searched: list[str] = []
    answered: int = 0  # how many of those searches did not fail
    findings: list[SourcePassages] = []
    report: ResearchReport | None = None
    error: str = ""
    notices: list[Notice] = []
    tokens: int = 0
    seconds: float = 0


class ResearchState:
    """A job's records, summed up."""

    def __init__(self, spec: ResearchSpec, records: list[StepRecord]) -> None:
        self.spec = spec
        self.records = records
        self.searched: list[str] = []
        self.findings: list[SourcePassages] = []
        notices: list[Notice] = []
        for record in records:
            self.searched += record.searched
            self.findings += record.findings
            notices += record.notices
        self.notices = list(dict.fromkeys(notices))
        self.rounds = sum(bool(record.searched) for record in records)
        self.seconds = sum(record.seconds for record in records)

    def after(self, record: StepRecord) -> "ResearchState":
        return ResearchState(self.spec, [*self.records, record])

    @property
    def next_stage(self) -> ResearchStage:
        return self.records[-1].next if self.records else "begin"

    @property
    def depth(self) -> ResearchDepth:
        """`auto` lets the plan decide: a question that needs many searches gets the larger budget."""
        if self.spec.depth != "auto":
            return self.spec.depth
        plan = next((record.queries for record in self.records if record.queries), None)
        if plan is None or len(plan) > MINI.searches_per_round:
            return "pro"
        return "mini"

    @property
    def budget(self) -> ResearchBudget:
        return PRO if self.depth == "pro" else MINI

    @property
    def seconds_left(self) -> float:
        return self.budget.seconds - self.seconds

    @property
    def tokens_left(self) -> int:
        return self.budget.tokens - sum(record.tokens for record in self.records)

    def passages(self) -> list[SourcedPassage]:
        """Everything read, once each. Every search's best comes before any search's second best."""
        sources: dict[str, ReportSource] = {}
        by_rank: dict[int, list[SourcedPassage]] = {}
        for finding in self.findings:
            source = sources.setdefault(finding.source.identity, finding.source)
            for rank, text in enumerate(finding.passages, start=finding.place):
                by_rank.setdefault(rank, []).append(SourcedPassage(source, text))
        distinct: dict[str, SourcedPassage] = {}
        for rank in sorted(by_rank):
            for passage in by_rank[rank]:
                distinct.setdefault(passage.text, passage)
        return list(distinct.values())
