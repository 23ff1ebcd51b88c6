"""How Tavily writes the things that several of its responses hold."""

from collections.abc import Iterable
from datetime import UTC, datetime
from email.utils import format_datetime

from lagotto.api.tavily.credits import credits_for
from lagotto.api.tavily.schema.common import Envelope, ErrorResponse, FailedResult, MeteredRequest
from lagotto.api.tavily.schema.research import ResearchSource
from lagotto.context import RequestContext
from lagotto.errors import LagottoError
from lagotto.operations.research import ReportSource
from lagotto.operations.results import ExtractedPage, PageFailure
from lagotto.operations.usage import OperationUsage
from lagotto.types import Notice


def join_passages(passages: Iterable[str]) -> str:
    return " [...] ".join(passages)


def raw_content(page: ExtractedPage) -> str:
    return page.document.content if page.passages is None else join_passages(page.passages)


def published_date(moment: datetime | None) -> str | None:
    """RFC 1123, in GMT."""
    return format_datetime(moment.astimezone(UTC), usegmt=True) if moment else None


def failed_results(failures: Iterable[PageFailure]) -> list[FailedResult]:
    return [{"url": failure.url, "error": failure.reason} for failure in failures]


def research_sources(sources: Iterable[ReportSource]) -> list[ResearchSource]:
    return [{"title": source.title, "url": source.url, "favicon": source.favicon} for source in sources]


def warnings(notices: Iterable[Notice]) -> list[str]:
    return list(dict.fromkeys(map(str, notices)))


def envelope(
    request: MeteredRequest, usage: OperationUsage, notices: list[Notice], context: RequestContext
) -> Envelope:
    """The closing fields of a response."""
    fields: Envelope = {"response_time": context.elapsed, "request_id": context.id}
    if request.include_usage:
        fields["usage"] = {"credits": credits_for(usage)}
    if notices:
        fields["warnings"] = warnings(notices)
    return fields


def error_body(error: LagottoError) -> ErrorResponse:
    return {"detail": {"error": str(error), **error.detail}}  # type: ignore[typeddict-item]
