"""What all requests and responses share: tolerance on the way in, and the envelope on the way out."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NotRequired, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from typing_extensions import TypedDict

from lagotto import urls
from lagotto.errors import BadRequest

T = TypeVar("T")

MAX_QUERY_LENGTH = 10_000
MAX_DOMAINS = 300
_MAX_ITEMS = 10_000  # far past any field's own limit, and refused before any item is looked at


class Request(BaseModel):
    # Clients forward any argument that they are given, so unknown fields are dropped.
    model_config = ConfigDict(
        extra="ignore",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @classmethod
    def parse(cls, fields: Any) -> Self:
        """Read a request, or name each wrong field. Values are never echoed: they may be secret or huge."""
        if not isinstance(fields, dict):
            raise BadRequest("the request body must be a JSON object")
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            faults = error.errors(include_input=False, include_url=False)[:5]
            raise BadRequest("; ".join(_describe(fault["loc"], fault["msg"]) for fault in faults)) from None

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = fields.keys() & cls.model_fields.keys()
        return {name: fields[name] for name in known if not _is_blank(fields[name])}


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _describe(location: tuple[int | str, ...], message: str) -> str:
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in location)
    message = message.removeprefix("Value error, ").replace("Field required", "required, and not blank")
    message = re.sub(r"^(?:Input|String|List|Value) should", "must", message)
    return f"{name[1:]}: {message}" if name else message


def _listed(value: Any) -> Any:
    if not isinstance(value, list | tuple | set):
        return [value]
    if len(value) > _MAX_ITEMS:
        raise ValueError("has far too many items")
    return [item for item in value if not _is_blank(item)]


def spelled(**aliases: str) -> BeforeValidator:
    """Read a choice in any case, and by its other names."""

    def settle(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        name = value.strip().lower()
        return aliases.get(name, name)

    return BeforeValidator(settle)


def at_most(limit: float) -> AfterValidator:
    """Asking for too much gets the most there is, as it does at Tavily."""
    return AfterValidator(lambda value: min(value, limit))


def read_with(reader: Callable[[str], str | None], expected: str) -> AfterValidator:
    def read(text: str) -> str:
        if (value := reader(text)) is None:
            raise ValueError(f"must be {expected}")
        return value

    return AfterValidator(read)


def _domains(entries: list[str]) -> list[str]:
    parts = ",".join(entries).split(",")
    if len(parts) > MAX_DOMAINS:
        raise ValueError(f"must have at most {MAX_DOMAINS} items")
    kept = ["".join(domain) for domain in urls.domains_in(parts)]
    if entries and not kept:
        raise ValueError("must hold domains such as example.com, *.gov or example.com/blog")
    return kept


Listed = Annotated[list[T], BeforeValidator(_listed)]
Text = Annotated[str, Field(max_length=MAX_QUERY_LENGTH)]
DomainEntry = Annotated[str, Field(max_length=512)]
AsDomains = AfterValidator(_domains)  # each entry becomes `host` or `host/path`, for `urls.Domain.parse`
Chunks = Annotated[int, Field(ge=1), at_most(5)]


class MeteredRequest(Request):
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

    @model_validator(mode="before")
    @classmethod
    def _read_aliases(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and _is_blank(fields.get("max_age_hours")):
            for alias in ("max_hours", "maxAgeHours"):  # the JavaScript client's spellings
                if not _is_blank(fields.get(alias)):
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
    credits: int


class Envelope(TypedDict):
    response_time: float
    request_id: str
    usage: NotRequired[Usage]
    warnings: NotRequired[list[str]]


class FailedResult(TypedDict):
    url: str
    error: str


class ErrorDetail(TypedDict):
    error: str
    failed_results: NotRequired[list[FailedResult]]


class ErrorResponse(TypedDict):
    detail: ErrorDetail
