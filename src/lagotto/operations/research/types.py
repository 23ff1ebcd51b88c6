"""What research takes and gives.

Specs and outcomes are stored as JSON and read by later releases. So a new field needs a default, and a
renamed one keeps its stored name.
"""

from typing import Any, Literal

from msgspec import Struct, field

from lagotto import urls
from lagotto.operations.usage import OperationUsage
from lagotto.types import Notice

JOB_KIND = "research"

ResearchDepth = Literal["mini", "pro"]
CitationFormat = Literal["numbered", "mla", "apa", "chicago"]
OutputLength = Literal["short", "standard", "long"]


class Attachment(Struct, frozen=True):
    """A text of the caller's own, which counts as a source."""

    name: str
    text: str


class ResearchSpec(Struct, frozen=True):
    """A question, and how to research it."""

    question: str
    depth: ResearchDepth | Literal["auto"] = field(default="auto", name="model")
    output_schema: dict[str, Any] | None = None  # the report is then an object that fits it
    citation_format: CitationFormat = "numbered"
    output_length: OutputLength = "standard"
    preferred_domains: list[str] = field(default_factory=list, name="include_domains")
    excluded_domains: list[str] = field(default_factory=list, name="exclude_domains")
    attachments: list[Attachment] = field(default_factory=list, name="files")


class ReportSource(Struct, frozen=True):
    """A page or an attachment that was read, and so may be cited."""

    url: str
    title: str
    favicon: str | None = None
    year: str | None = None

    @property
    def is_attachment(self) -> bool:
        return self.url.startswith("file:")

    @property
    def identity(self) -> str:
        """The same for every address of one page."""
        return self.url if self.is_attachment else urls.identity(self.url)


class ResearchReport(Struct, frozen=True):
    """The answer: Markdown, or an object that fits the spec's schema."""

    content: str | dict[str, Any]
    sources: list[ReportSource]


class ResearchOutcome(Struct, frozen=True):
    """How a job ended: with a report, or with the reason that there is none."""

    report: ResearchReport | None = None
    error: str = ""
    notices: list[Notice] = []
    usage: OperationUsage | None = None  # None if the job never came to its last step


class ResearchJob(Struct, frozen=True):
    """A job, as its owner sees it."""

    id: str
    created: float  # Unix time
    seconds: float = 0  # from then until now, or until it ended
    has_started: bool = False
    outcome: ResearchOutcome | None = None  # None until it ends
