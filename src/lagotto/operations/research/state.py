"""What a job knows: its brief, its budget, and one entry for each finished step.

Briefs and entries are stored as JSON and read by later releases, so a new field needs a default.
"""

from typing import Any, Literal

from msgspec import Struct

from lagotto import urls
from lagotto.api.tavily.schema.research import CitationFormat, Model, OutputLength, ResearchSource

Stage = Literal["begin", "plan", "search", "review", "write", "close"]


class ResearchBudget(Struct, frozen=True):
    first_searches: int
    searches: int
    rounds: int
    seconds: float  # of work; time in the queue or between servers does not count
    tokens: int
    source_tokens: int  # of the prompt from which the report is written
    least_credits: int


MINI = ResearchBudget(3, 6, 2, seconds=240, tokens=50_000, source_tokens=12_000, least_credits=4)
PRO = ResearchBudget(6, 16, 3, seconds=540, tokens=150_000, source_tokens=40_000, least_credits=15)


class Attachment(Struct, frozen=True):
    name: str
    text: str


class ResearchSpec(Struct, frozen=True):
    question: str
    model: Model = "auto"
    output_schema: dict[str, Any] | None = None
    citation_format: CitationFormat = "numbered"
    output_length: OutputLength = "standard"
    include_domains: list[str] = []
    exclude_domains: list[str] = []
    files: list[Attachment] = []
    project: str | None = None


class ReportSource(Struct, frozen=True):
    url: str
    title: str
    favicon: str | None = None
    year: str | None = None

    @property
    def is_file(self) -> bool:
        return self.url.startswith("file:")

    @property
    def identity(self) -> str:
        return self.url if self.is_file else urls.identity(self.url)

    def listed(self) -> ResearchSource:
        return {"title": self.title, "url": self.url, "favicon": self.favicon}


class SourcePassages(Struct, frozen=True):
    """What one search read in one source."""

    source: ReportSource
    passages: list[str]  # best first
    place: int  # among that search's results, from 0


class SourcedPassage(Struct, frozen=True):
    source: ReportSource
    text: str


class ResearchReport(Struct, frozen=True):
    content: str | dict[str, Any]
    sources: list[ReportSource]


class StepRecord(Struct, frozen=True, omit_defaults=True):
    next: Stage
    queries: list[str] = []  # for the next step to search
    searched: list[str] = []
    findings: list[SourcePassages] = []
    report: ResearchReport | None = None
    error: str | None = None
    warnings: list[str] = []
    credits: int = 0
    tokens: int = 0
    seconds: float = 0


class ResearchState:
    def __init__(self, spec: ResearchSpec, records: list[StepRecord]) -> None:
        self.spec = spec
        self.records = records
        self.searched = [query for record in records for query in record.searched]
        self.rounds = sum(bool(record.searched) for record in records)
        self.warnings = list(dict.fromkeys(warning for record in records for warning in record.warnings))
        self.seconds = sum(record.seconds for record in records)

    @property
    def pro(self) -> bool:
        """`auto` lets the plan decide: a question that needs many searches gets the larger budget."""
        plan = next((record.queries for record in self.records if record.queries), None)
        if self.spec.model == "auto":
            return plan is None or len(plan) > MINI.first_searches
        return self.spec.model == "pro"

    @property
    def budget(self) -> ResearchBudget:
        return PRO if self.pro else MINI

    @property
    def seconds_left(self) -> float:
        return self.budget.seconds - self.seconds

    @property
    def tokens_left(self) -> int:
        return self.budget.tokens - sum(record.tokens for record in self.records)

    def passages(self) -> list[SourcedPassage]:
        """Everything read, once each. Every search's best comes before any search's second best."""
        sources: dict[str, ReportSource] = {}
        ranked = []
        for finding in (finding for record in self.records for finding in record.findings):
            source = sources.setdefault(finding.source.identity, finding.source)
            ranked += [(finding.place + rank, text, source) for rank, text in enumerate(finding.passages)]
        distinct: dict[str, SourcedPassage] = {}
        for _, text, source in sorted(ranked, key=lambda item: item[0]):
            distinct.setdefault(text, SourcedPassage(source, text))
        return list(distinct.values())
