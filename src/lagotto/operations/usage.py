"""What an operation did for its caller. An API dialect turns that into credits."""

from typing import Literal

from msgspec import Struct

Operation = Literal["search", "extract", "crawl", "map", "research"]


class OperationUsage(Struct, frozen=True):
    """The work that one request or job got done."""

    operation: Operation
    depth: str | None = None
    pages: int = 0  # that were returned
    guided: bool = False  # a crawl followed instructions
