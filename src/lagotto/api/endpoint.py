"""What a dialect is made of: endpoints, and the responses that they give."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from lagotto.api.requests import ApiRequest
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.errors import LagottoError
from lagotto.operations.usage import OperationUsage

Body = TypeVar("Body", covariant=True)
Fields = TypeVar("Fields", bound=ApiRequest)

EventStream = AsyncIterator[bytes]  # server-sent events


@dataclass(frozen=True)
class ApiResponse(Generic[Body]):
    """A response in a dialect's shape, and the work that it stands for."""

    body: Body  # JSON values, or an EventStream
    usage: OperationUsage | None = None  # None if there is nothing to count now
    status: int = 200


Handler = Callable[[Engine, Fields, RequestContext], Awaitable[ApiResponse[Body]]]


class Workload(Enum):
    """What a server asks of a request before it lets it in."""

    OPERATION = auto()  # it needs credits, and waits its turn
    JOB = auto()  # it needs credits; jobs have a queue of their own, and are counted when they end
    LOOKUP = auto()  # it is free, and never waits


@dataclass(frozen=True)
class Endpoint:
    """One route of a dialect. The server's route and the OpenAPI entry are both made from it."""

    method: str
    path: str
    summary: str
    takes: type[ApiRequest]  # the body of a POST; the path and query of a GET
    gives: Any  # the type of the 200 body
    handler: Handler[Any, Any]
    workload: Workload = Workload.OPERATION
    also_gives: dict[str, Any] = field(default_factory=dict)  # more OpenAPI responses, by status


@dataclass(frozen=True)
class Dialect:
    """One product's API: its endpoints, and the shape of its errors."""

    endpoints: Sequence[Endpoint]
    error_type: Any
    error_body: Callable[[LagottoError], Any]
