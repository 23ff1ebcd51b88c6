"""What Tavily's requests and responses have in common."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, Field, model_validator
from typing_extensions import TypedDict

from lagotto import urls
from lagotto.api.requests import ApiRequest, at_most, is_blank, spelled
from lagotto.operations.caching import Freshness

MAX_DOMAINS = 300


def _domains(entries: list[str]) -> list[str]:
    parts = ",".join(entries).split(",")
    if len(parts) > MAX_DOMAINS:
        raise ValueError(f"must have at most {MAX_DOMAINS} items")
    kept = ["".join(domain) for domain in urls.domains_in(parts)]
    if entries and not kept:
        raise ValueError("must hold domains such as example.com, *.gov or example.com/blog")
    return kept


DomainEntry = Annotated[str, Field(max_length=512)]
AsDomains = AfterValidator(_domains)  # each entry becomes `host` or `host/path`, for `urls.Domain.parse`
Chunks = Annotated[int, Field(ge=1), at_most(5)]


class MeteredRequest(ApiRequest):
    """A request that costs credits."""

    include_usage: bool = Field(False, description="Add the credits that Tavily would have charged.")


class FreshRequest(MeteredRequest):
    """A request that reads pages, and so may say how fresh they must be."""

    max_age_hours: float | None = Field(
        None,
        ge=-1,
        description="The oldest cached copy to accept. 0 always fetches; -1 never does.",
    )
    cache_fallback: bool | None = Field(
        None, description="Serve an old copy, marked, if its site is down. On unless `max_age_hours` is set."
    )

    @property
    def freshness(self) -> Freshness:
        hours = self.max_age_hours
        fallback = self.cache_fallback
        if fallback is None:
            fallback = hours is None
        if hours is None:
            return Freshness(fallback=fallback)
        if hours < 0:
            return Freshness(cached_only=True, fallback=fallback)
        return Freshness(max_age=hours * 3600, fallback=fallback)

    @model_validator(mode="before")
    @classmethod
    def _read_aliases(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and is_blank(fields.get("max_age_hours")):
            for alias in ("max_hours", "maxAgeHours"):  # the JavaScript client's spellings
                if not is_blank(fields.get(alias)):
                    return {**fields, "max_age_hours": fields[alias]}
        return fields


class ReadingRequest(FreshRequest):
    """The options of extract and crawl."""

    extract_depth: Annotated[Literal["basic", "advanced"], spelled()] = Field(
        "basic", description="`advanced` keeps more of each page, such as comments."
    )
    format: Annotated[Literal["markdown", "text"], spelled(md="markdown")] = Field(
        "markdown", description="`text` has no markup."
    )
    include_images: bool = Field(False, description="List each page's images.")
    include_favicon: bool = Field(False, description="Add each page's icon.")


class Usage(TypedDict):
    """What a request cost."""

    credits: int


class Envelope(TypedDict):
    """The closing fields of a response."""

    response_time: float
    request_id: str
    usage: NotRequired[Usage]
    warnings: NotRequired[list[str]]


class FailedResult(TypedDict):
    """A page that could not be read, and why."""

    url: str
    error: str


class ErrorDetail(TypedDict):
    """What went wrong."""

    error: str
    failed_results: NotRequired[list[FailedResult]]


class ErrorResponse(TypedDict):
    """The body of every error."""

    detail: ErrorDetail
