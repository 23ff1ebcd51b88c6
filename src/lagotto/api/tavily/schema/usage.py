"""GET /usage, POST /logs and POST /feedback."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator
from typing_extensions import TypedDict

from lagotto.api.requests import ApiRequest, Listed, at_most, spelled
from lagotto.operations.usage import Operation

MAX_LOGS = 10_000


def _day(value: Any) -> Any:
    """A timestamp stands for its day."""
    return value.strip()[:10] if isinstance(value, str) else value


Day = Annotated[date, BeforeValidator(_day)]
Score = float | str


class UsageRequest(ApiRequest):
    """Whose usage to count."""

    project_id: str | None = Field(None, description="Count only this project. Also read from X-Project-ID.")


class UsageByEndpoint(TypedDict):
    """This month's credits, by endpoint."""

    search_usage: int
    extract_usage: int
    crawl_usage: int
    map_usage: int
    research_usage: int


class KeyUsage(UsageByEndpoint):
    """The key's usage, or that of one of its projects."""

    usage: int
    limit: int | None


class AccountUsage(UsageByEndpoint):
    """The key's whole usage."""

    current_plan: str
    plan_usage: int
    plan_limit: int | None
    paygo_usage: int
    paygo_limit: int | None


class UsageResponse(TypedDict):
    """The credits used this month."""

    key: KeyUsage
    account: AccountUsage


class LogsRequest(ApiRequest):
    """Which calls to list."""

    limit: Annotated[int, Field(ge=1), at_most(MAX_LOGS)] = Field(10, description="The most calls to list.")
    start_date: Day | None = Field(None, description="The first day to list (UTC), as YYYY-MM-DD.")
    end_date: Day | None = Field(None, description="The last day to list.")
    endpoints: Listed[Annotated[Operation, spelled()]] = Field([], description="List only these.")
    project_id: str | None = Field(None, description="List only calls that sent this X-Project-ID.")

    @model_validator(mode="after")
    def _dates_are_in_order(self) -> Self:
        if self.start_date and self.end_date and self.start_date > self.end_date:
            raise ValueError("start_date must not be after end_date")
        return self


class LogEntry(TypedDict):
    """One call."""

    timestamp: str
    endpoint: str
    depth: str | None
    response_time: float
    credits: int
    api_key: str
    request_id: str


class LogsResponse(TypedDict):
    """The key's calls, the newest first."""

    logs: list[LogEntry]
    count: int
    response_time: float
    request_id: str


class LabelledScore(ApiRequest):
    """A score with a name of the caller's own."""

    label: str
    value: Score


class UrlScore(ApiRequest):
    """Feedback on one result."""

    id: str | None = None
    url: str | None = None
    agent_score: Score | None = None
    scores: Listed[LabelledScore] = Field([])
    comment: str | None = None


class FeedbackRequest(ApiRequest):
    """How useful a response was."""

    request_id: str | None = Field(None, description="The call that this is about.")
    session_id: str | None = Field(None, description="Or the session.")
    agent_score: Score | None = Field(None, description="1 is perfect, 0 irrelevant and -1 harmful.")
    human_score: Score | None = None
    extra_scores: Listed[LabelledScore] = Field([])
    comment: str | None = None
    response_delivered: str | None = None
    used_urls: Listed[str] = Field([])
    used_ids: Listed[str] = Field([])
    used_citations: Listed[str] = Field([])
    urls_scores: Listed[UrlScore] = Field([])

    @model_validator(mode="after")
    def _has_a_subject(self) -> Self:
        if not (self.request_id or self.session_id):
            raise ValueError("request_id or session_id is required")
        return self


class FeedbackResponse(TypedDict):
    """The receipt for feedback."""

    success: bool
    feedback_id: str
    response_time: float
