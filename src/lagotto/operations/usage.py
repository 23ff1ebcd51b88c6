"""What an operation did for its caller. An API dialect turns that into credits."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from lagotto.context import RequestContext

Operation = Literal["search", "extract", "crawl", "map", "research"]


class OperationUsage(Struct, frozen=True):
    """The work that one request or job got done. Jobs store it, so a new field needs a default."""

    operation: Operation
    depth: str | None = None
    pages: int = 0  # that were returned
    guided: bool = False  # a crawl followed instructions
    searches: int = 0  # that a research job ran, and that did not fail
    reported: bool = False  # a research job gave a report


# Counts the work of a job, which has no response to carry it.
UsageCallback = Callable[[RequestContext, OperationUsage], None]
