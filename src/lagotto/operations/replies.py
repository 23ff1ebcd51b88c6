"""What every operation's response has in common."""

import time
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from uuid import uuid4

from lagotto.context import ANONYMOUS, RequestContext
from lagotto.schema.base import Envelope, MeteredRequest


@dataclass(eq=False)
class Call:
    """One request through any door. The tasks that work for it inherit it through `current_call`."""

    owner: str = ANONYMOUS
    id: str = field(default_factory=lambda: str(uuid4()))
    began: float = field(default_factory=time.monotonic)
    timings: dict[str, float] = field(default_factory=dict)
    credits: int = 0
    depth: str | None = None
    project: str | None = None

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self.began, 3)


current_call: ContextVar[Call] = ContextVar("current_call", default=Call())  # noqa: B039


def deadline_for(timeout: float) -> RequestContext:
    """When to stop working. Clients give up at their own `timeout`, so the answer must leave before it."""
    call = current_call.get()
    context = RequestContext(owner=call.owner, id=call.id, began=call.began, timings=call.timings)
    return context.answering_by(timeout)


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
