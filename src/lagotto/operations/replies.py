"""What every operation's response has in common."""

from collections.abc import Iterable

from lagotto.concurrency import current_call
from lagotto.schema.base import Envelope, MeteredRequest
from lagotto.types import Deadline


def deadline_for(timeout: float) -> Deadline:
    """When to stop working. Clients give up at their own `timeout`, so the answer must leave before it."""
    return Deadline(current_call.get().began + timeout - min(0.15 * timeout, 3))


def envelope(
    request: MeteredRequest, *, credits: int, depth: str | None = None, warnings: Iterable[str] = ()
) -> Envelope:
    """The closing fields of a response. This also tells the call what it cost."""
    call = current_call.get()
    call.credits, call.depth = credits, depth
    fields: Envelope = {"response_time": call.seconds, "request_id": call.id}
    if request.include_usage:
        fields["usage"] = {"credits": credits}
    if distinct := list(dict.fromkeys(warnings)):
        fields["warnings"] = distinct
    return fields


def join_passages(passages: Iterable[str]) -> str:
    return " [...] ".join(passages)
