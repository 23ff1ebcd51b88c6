"""POST /research and GET /research/{request_id}."""

from typing import Annotated, Any, Literal, NotRequired

import msgspec
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from lagotto.api.requests import ApiRequest, Listed, Text, spelled
from lagotto.api.tavily.schema.common import AsDomains, DomainEntry, Usage
from lagotto.operations.research.types import CitationFormat, OutputLength

Model = Literal["mini", "pro", "auto"]


def _object(value: Any) -> Any:
    """Agents often send a schema as a string of JSON, and `{}` for none."""
    try:
        return (msgspec.json.decode(value) if isinstance(value, str) else value) or None
    except (ValueError, RecursionError):
        raise ValueError("must be a JSON Schema object") from None


class ResearchFile(ApiRequest):
    """A text file of the caller's own, to use as a source."""

    name: str = Field(max_length=255, description="Ends in `.txt`, `.md` or `.json`.")
    data: str = Field(max_length=4_000_000, description="The file's bytes, in base64.")
    type: Annotated[Literal["base64"], spelled()] = "base64"


class ResearchRequest(ApiRequest):
    """A question to research."""

    input: Text = Field(description="The question or task to research.")
    model: Annotated[Model, spelled()] = Field(
        "auto", description="`mini` for a narrow question, `pro` for one of many sides."
    )
    stream: bool = Field(False, description="Reply with server-sent events.")
    output_schema: Annotated[dict[str, Any] | None, BeforeValidator(_object)] = Field(
        None, description="A JSON Schema with `properties`. The report is then an object that fits it."
    )
    citation_format: Annotated[CitationFormat, spelled()] = Field(
        "numbered", description="The style of citations."
    )
    include_domains: Annotated[Listed[DomainEntry], AsDomains, Field(max_length=20)] = Field(
        [], description="Prefer these domains and their subdomains."
    )
    exclude_domains: Annotated[Listed[DomainEntry], AsDomains, Field(max_length=20)] = Field(
        [], description="Never these domains or their subdomains."
    )
    output_length: Annotated[OutputLength, spelled()] = Field(
        "standard", description="About 300, 900 or 2,000 words."
    )
    files: Annotated[Listed[ResearchFile], Field(max_length=5)] = Field(
        [], description="Your own sources, of 80,000 words in all."
    )


class ResearchLookup(ApiRequest):
    """Which research job to show."""

    request_id: str = Field(max_length=200, description="From the reply that accepted the job.")
    include_usage: bool = Field(False, description="Add the credits that the job cost.")


class ResearchAccepted(TypedDict):
    """A research job that was just queued."""

    request_id: str
    created_at: str
    status: Literal["pending"]
    input: str
    model: Model
    response_time: float


class ResearchSource(TypedDict):
    """A page or file that the report cites."""

    title: str
    url: str
    favicon: str | None


class ResearchResponse(TypedDict):
    """The state of a research job, and its report once it has one."""

    request_id: str
    created_at: str
    status: Literal["pending", "in_progress", "completed", "failed"]
    response_time: float
    content: NotRequired[str | dict[str, Any]]
    sources: NotRequired[list[ResearchSource]]
    error: NotRequired[str]
    usage: NotRequired[Usage]
    warnings: NotRequired[list[str]]
