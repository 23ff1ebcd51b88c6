"""What a crawl has gathered, and when it has gathered enough or should give up."""

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, OutOfTime, PageError
from lagotto.operations.crawl.scope import Target
from lagotto.schema.base import FailedResult
from lagotto.types import Document

T = TypeVar("T")
OnPage = Callable[[T], Awaitable[None]]

_MISSES = 1000
_OFF_TOPIC_IN_A_ROW = 40  # the most promising links go first, so the rest are worse
_REBUFFS_IN_A_ROW = 5
_PAGE_WARNINGS = 20


class Harvest(Generic[T]):
    def __init__(
        self, limit: int, context: RequestContext, present: Callable[[Document], T], on_page: OnPage[T] | None
    ) -> None:
        self._limit = limit
        self._context = context
        self._present = present
        self._on_page = on_page
        self._max_misses = max(_MISSES, limit)
        self._off_topic = self._rebuffs = 0
        self.misses = 0  # visits that returned nothing: dead links, duplicates, hubs, pages off the topic
        self.results: list[T] = []
        self.failures: list[FailedResult] = []
        self.warnings: list[str] = []

    @property
    def room(self) -> int:
        return self._limit - len(self.results)

    @property
    def max_visits(self) -> int:
        return self._limit + self._max_misses

    @property
    def is_over(self) -> bool:
        return not self.room or self._off_topic >= _OFF_TOPIC_IN_A_ROW or self._cut_short() is not None

    async def accept(self, document: Document) -> None:
        self._off_topic = self._rebuffs = 0
        self.results.append(self._present(document))
        if self._on_page:
            await self._on_page(self.results[-1])

    def miss(self, *, off_topic: bool = False) -> None:
        self.misses += 1
        self._off_topic += off_topic

    def fail(self, target: Target, error: PageError) -> None:
        self.misses += 1
        if isinstance(error, FetchFailed) and not target.external:
            self._rebuffs += isinstance(error, OutOfTime) or error.http_status == 429
        self.failures.append({"url": urls.without_credentials(target.url), "error": str(error)})

    def warn(self, *warnings: str) -> None:
        for warning in warnings:
            if len(self.warnings) < _PAGE_WARNINGS and warning not in self.warnings:
                self.warnings.append(warning)

    def close(self) -> None:
        """Say why there are fewer pages than were asked for, unless the site simply has no more."""
        if self.room and (reason := self._cut_short()):
            self.warnings.insert(0, f"partial results: {reason}")
        elif not self.results:
            self.warnings.append(
                "no page matched: loosen the filters or instructions, or raise `max_depth` or `max_breadth`"
            )

    def _cut_short(self) -> str | None:
        if not self._context.time_left:
            return "the timeout ended the crawl; raise `timeout` for more"
        if self._rebuffs >= _REBUFFS_IN_A_ROW:
            return "the site allows no more requests within the timeout; raise `timeout`, or try again later"
        if self.misses >= self._max_misses:
            return (
                f"stopped after {self.misses} links that were dead, repeated or unwanted;"
                " start nearer to the wanted pages, or set `exclude_paths`"
            )
        return None
