"""How far a crawl has come, and when it has enough pages or should give up."""

from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, OutOfTime, PageError
from lagotto.operations.crawl.scope import Target
from lagotto.types import Notice

_MAX_MISSES = 1000
_OFF_TOPIC_IN_A_ROW = 40  # the most promising links go first, so the rest are worse
_THROTTLED_IN_A_ROW = 5
_MAX_NOTICES = 20


class CrawlProgress:
    """A crawl's counts, and its rules for stopping."""

    def __init__(self, limit: int, context: RequestContext) -> None:
        self._limit = limit
        self._context = context
        self._max_misses = max(_MAX_MISSES, limit)
        self._off_topic = 0  # this and the next count since the last accepted page
        self._throttled = 0
        self._notices: list[Notice] = []
        self.pages = 0
        self.misses = 0  # visits that returned nothing: dead links, duplicates, hubs, pages off the topic

    @property
    def pages_wanted(self) -> int:
        return self._limit - self.pages

    @property
    def max_visits(self) -> int:
        return self._limit + self._max_misses

    @property
    def is_over(self) -> bool:
        if not self.pages_wanted or self._off_topic >= _OFF_TOPIC_IN_A_ROW:
            return True
        return self._reason_to_give_up() is not None

    def count_page(self) -> None:
        self._off_topic = self._throttled = 0
        self.pages += 1

    def count_miss(self, *, off_topic: bool = False) -> None:
        self.misses += 1
        if off_topic:
            self._off_topic += 1

    def count_failure(self, target: Target, error: PageError) -> None:
        self.misses += 1
        if target.external or not isinstance(error, FetchFailed):
            return
        if isinstance(error, OutOfTime) or error.http_status == 429:
            self._throttled += 1

    def warn(self, *notices: Notice) -> None:
        for notice in notices:
            if len(self._notices) < _MAX_NOTICES and notice not in self._notices:
                self._notices.append(notice)

    def final_notices(self) -> list[Notice]:
        """All notices. One says why there are fewer pages than asked for, unless the site has no more."""
        if self.pages_wanted and (reason := self._reason_to_give_up()):
            return [Notice(reason.kind, f"partial results: {reason.message}"), *self._notices]
        if not self.pages:
            advice = "loosen the filters or instructions, or raise `max_depth` or `max_breadth`"
            return [*self._notices, Notice("limit", f"no page matched: {advice}")]
        return self._notices

    def _reason_to_give_up(self) -> Notice | None:
        if not self._context.time_left:
            return Notice("timeout", "the timeout ended the crawl; raise `timeout` for more")
        if self._throttled >= _THROTTLED_IN_A_ROW:
            return Notice(
                "timeout",
                "the site allows no more requests within the timeout; raise `timeout`, or try again later",
            )
        if self.misses >= self._max_misses:
            return Notice(
                "limit",
                f"stopped after {self.misses} links that were dead, repeated or unwanted;"
                " start nearer to the wanted pages, or set `exclude_paths`",
            )
        return None
