"""The pages that wait to be visited, best first. The order depends on what was offered, never on timing."""

import itertools
from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from operator import attrgetter
from typing import NamedTuple

from lagotto.operations.crawl.scope import Target

_PROMISING = 0.2
_MAX_SPARES = 20
_RANK = attrgetter("rank")


class LinkOrigin(IntEnum):
    """Where a link was found."""

    CONTENT = 0
    LISTING = 1  # a sitemap or llms.txt
    NAVIGATION = 2


class CandidateLink(NamedTuple):
    """A link that may be worth following."""

    target: Target
    origin: LinkOrigin
    score: float = 0  # how well it fits the instructions

    def rank(self, depth: int, *, again: bool = False) -> tuple[float, ...]:
        """The key by which the frontier sorts: the lowest goes first."""
        target = self.target
        # Where no link is promising, the way to the topic most likely leads through pages near the start.
        promise = self.score if self.score >= _PROMISING else 0
        return target.external, again, target.hub, -promise, target.distance, depth, self.origin, -self.score


@dataclass(eq=False, slots=True)
class Visit:
    """A link's place in the frontier."""

    link: CandidateLink
    depth: int
    rank: tuple[float, ...]
    spares: deque[CandidateLink] | None  # links of the same page that `max_breadth` left out
    again: bool  # the page was visited before, but a shorter way to it lets its links reach further


@dataclass
class _Quota:
    """How many more of one page's links may be queued, and those that were left out."""

    left: int
    spares: deque[CandidateLink]


class Frontier:
    """A crawl's priority queue of pages, and the depth at which each is known."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._serial = itertools.count()
        self._waiting: dict[str, Visit] = {}
        self._depths: dict[str, int] = {}  # the fewest hops to each page that waits or was visited
        self._dead: set[str] = set()
        self.queue: list[Visit] = []

    def is_new(self, target: Target, depth: int) -> bool:
        """Whether a link tells of a new page, or of a shorter way to a known one."""
        return depth < self._depths.get(target.key, depth + 1) and target.url not in self._dead

    def is_waiting(self, target: Target) -> bool:
        return target.key in self._waiting

    def offer(self, links: Iterable[CandidateLink], depth: int, breadth: int) -> int:
        """Queue the best `breadth` new pages of one page, and as many hubs. Returns the unused breadth."""
        pages, hubs = _Quota(breadth, deque()), _Quota(breadth, deque())
        for link in sorted(links, key=lambda link: link.rank(depth)):
            quota = hubs if link.target.hub else pages
            if link.target.key in self._depths:
                self._improve(link, depth)  # and it stays a spare, in case the first spelling is dead
            elif quota.left:
                quota.left -= 1
                self._add(link, depth, quota.spares)
                continue
            if len(quota.spares) < _MAX_SPARES:
                quota.spares.append(link)
        self._trim()
        return pages.left

    def pop(self) -> Visit:
        visit = self.queue.pop(0)
        del self._waiting[visit.link.target.key]
        return visit

    def mark_visited(self, key: str, depth: int) -> None:
        self._depths.setdefault(key, depth)

    def mark_dead(self, visit: Visit) -> None:
        """Give up on this spelling of a page. Another, such as one with a trailing slash, may yet work."""
        self._dead.add(visit.link.target.url)
        del self._depths[visit.link.target.key]

    def replace(self, visit: Visit) -> None:
        """Follow another link of the same page in place of one that gave nothing."""
        while visit.spares:
            link = visit.spares.popleft()
            if link.target.key not in self._depths and link.target.url not in self._dead:
                self._add(link, visit.depth, visit.spares)
                return

    def _add(
        self, link: CandidateLink, depth: int, spares: deque[CandidateLink] | None, *, again: bool = False
    ) -> None:
        visit = Visit(link, depth, (*link.rank(depth, again=again), next(self._serial)), spares, again)
        self._depths[link.target.key] = depth
        self._waiting[link.target.key] = visit
        insort(self.queue, visit, key=_RANK)

    def _improve(self, link: CandidateLink, depth: int) -> None:
        """A second link to a page may be a shorter way to it, or say better what it is about."""
        key = link.target.key
        shorter = depth < self._depths[key]
        depth = self._depths[key] = min(depth, self._depths[key])
        visit = self._waiting.get(key)
        if visit and (shorter or link.score > visit.link.score):
            del self.queue[bisect_left(self.queue, visit.rank, key=_RANK)]
            visit.link = visit.link._replace(score=max(link.score, visit.link.score))
            visit.depth = depth
            visit.rank = (*visit.link.rank(depth, again=visit.again), next(self._serial))
            insort(self.queue, visit, key=_RANK)
        elif shorter and not link.target.external:
            self._add(link, depth, None, again=True)

    def _trim(self) -> None:
        """Forget what lies too far back ever to be reached."""
        for visit in self.queue[self._capacity :]:
            del self._waiting[visit.link.target.key]
            if not visit.again:
                del self._depths[visit.link.target.key]
        del self.queue[self._capacity :]
