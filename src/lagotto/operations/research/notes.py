"""What a job knows: its brief, its budget, and one entry for each finished step.

Briefs and entries are stored as JSON and read by later releases, so a new field needs a default.
"""

from typing import Any, Literal

from msgspec import Struct

from lagotto import urls
from lagotto.api.tavily.schema.research import CitationFormat, Model, OutputLength, ResearchSource

Stage = Literal["begin", "plan", "search", "review", "write", "close"]


class Budget(Struct, frozen=True):
    first_searches: int
    searches: int
    rounds: int
    seconds: float  # of work; time in the queue or between servers does not count
    tokens: int
    source_tokens: int  # of the prompt from which the report is written
    least_credits: int


MINI = Budget(3, 6, 2, seconds=240, tokens=50_000, source_tokens=12_000, least_credits=4)
PRO = Budget(6, 16, 3, seconds=540, tokens=150_000, source_tokens=40_000, least_credits=15)


class File(Struct, frozen=True):
    name: str
    text: str


class Brief(Struct, frozen=True):
    question: str
    model: Model = "auto"
    output_schema: dict[str, Any] | None = None
    citation_format: CitationFormat = "numbered"
    output_length: OutputLength = "standard"
    include_domains: list[str] = []
    exclude_domains: list[str] = []
    files: list[File] = []
    project: str | None = None


class Source(Struct, frozen=True):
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


class Finding(Struct, frozen=True):
    """What one search read in one source."""

    source: Source
    passages: list[str]  # best first
    place: int  # among that search's results, from 0


class Passage(Struct, frozen=True):
    source: Source
    text: str


class Report(Struct, frozen=True):
    content: str | dict[str, Any]
    sources: list[Source]


class Entry(Struct, frozen=True, omit_defaults=True):
    next: Stage
    queries: list[str] = []  # for the next step to search
    searched: list[str] = []
    findings: list[Finding] = []
    report: Report | None = None
    error: str | None = None
    warnings: list[str] = []
    credits: int = 0
    tokens: int = 0
    seconds: float = 0


class Notes:
    def __init__(self, brief: Brief, entries: list[Entry]) -> None:
        self.brief = brief
        self.entries = entries
        self.searched = [query for entry in entries for query in entry.searched]
        self.rounds = sum(bool(entry.searched) for entry in entries)
        self.warnings = list(dict.fromkeys(warning for entry in entries for warning in entry.warnings))
        self.seconds = sum(entry.seconds for entry in entries)

    @property
    def pro(self) -> bool:
        """`auto` lets the plan decide: a question that needs many searches gets the larger budget."""
        plan = next((entry.queries for entry in self.entries if entry.queries), None)
        if self.brief.model == "auto":
            return plan is None or len(plan) > MINI.first_searches
        return self.brief.model == "pro"

    @property
    def budget(self) -> Budget:
        return PRO if self.pro else MINI

    @property
    def seconds_left(self) -> float:
        return self.budget.seconds - self.seconds

    @property
    def tokens_left(self) -> int:
        return self.budget.tokens - sum(entry.tokens for entry in self.entries)

    def passages(self) -> list[Passage]:
        """Everything read, once each. Every search's best comes before any search's second best."""
        sources: dict[str, Source] = {}
        ranked = []
        for finding in (finding for entry in self.entries for finding in entry.findings):
            source = sources.setdefault(finding.source.identity, finding.source)
            ranked += [(finding.place + rank, text, source) for rank, text in enumerate(finding.passages)]
        distinct: dict[str, Passage] = {}
        for _, text, source in sorted(ranked, key=lambda item: item[0]):
            distinct.setdefault(text, Passage(source, text))
        return list(distinct.values())
