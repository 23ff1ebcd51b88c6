"""POST /extract."""

from typing import Annotated, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from lagotto.api.requests import Listed, Text, at_most
from lagotto.api.tavily.schema.common import Chunks, Envelope, FailedResult, ReadingRequest


class ExtractRequest(ReadingRequest):
    """Which pages to read, and how."""

    urls: Listed[str] = Field(min_length=1, max_length=20, description="The pages to read, up to 20.")
    query: Text | None = Field(None, description="Return the passages that bear on this, not whole pages.")
    chunks_per_source: Chunks = Field(3, description="Passages from each page with `query`, up to 5.")
    timeout: Annotated[float, Field(gt=0), at_most(120)] | None = Field(
        None, description="Seconds for the whole request: 10 unless set, or 30 at `advanced` depth."
    )


class ExtractResult(TypedDict):
    """One page that was read."""

    url: str
    title: str
    raw_content: str
    images: list[str]
    final_url: NotRequired[str]
    favicon: NotRequired[str | None]


class ExtractResponse(Envelope):
    """The pages that were read, and those that could not be."""

    results: list[ExtractResult]
    failed_results: list[FailedResult]
