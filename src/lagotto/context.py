"""Who a piece of work is for, and how long it may take."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Self
from uuid import uuid4

from msgspec import Struct, field
from msgspec.structs import replace

from lagotto.metrics import STAGES, Stage

ANONYMOUS = "anonymous"


class Priority(Enum):
    """How urgent work is. The value is what one turn costs at a `FairSemaphore`."""

    INTERACTIVE = 1  # a caller is waiting
    BACKGROUND = 8


class RequestContext(Struct, frozen=True, kw_only=True):
    """One request or job: its owner, deadline, priority and timings.

    It is passed to everything that works for the request. A step that needs an earlier deadline derives
    a copy, which shares the id and the timings.
    """

    owner: str = ANONYMOUS  # stands for the key, and is never the key itself
    id: str = field(default_factory=lambda: str(uuid4()))
    project: str | None = None  # the caller's own label for its usage
    priority: Priority = Priority.INTERACTIVE
    began: float = field(default_factory=time.monotonic)
    deadline: float = math.inf  # on the monotonic clock
    timings: dict[str, float] = {}  # seconds by stage

    @classmethod
    def with_timeout(cls, seconds: float) -> Self:
        """A context of its own, for work that no request stands behind."""
        return cls(deadline=time.monotonic() + seconds)

    @property
    def elapsed(self) -> float:
        return round(time.monotonic() - self.began, 3)

    @property
    def time_left(self) -> float:
        return max(0.0, self.deadline - time.monotonic())

    def within(self, seconds: float) -> Self:
        """The same request, ending `seconds` from now if that is sooner."""
        return replace(self, deadline=min(self.deadline, time.monotonic() + seconds))

    def reserving(self, seconds: float) -> Self:
        """The same request, ending early enough to leave `seconds` for what comes after."""
        return replace(self, deadline=self.deadline - seconds)

    def answering_by(self, timeout: float) -> Self:
        """The same request, for a client that gives up `timeout` seconds after it began to ask."""
        travel_time = min(0.15 * timeout, 3)
        return replace(self, deadline=min(self.deadline, self.began + timeout - travel_time))

    def in_background(self, seconds: float) -> Self:
        """For work that goes on for up to `seconds` once the caller has stopped waiting for it."""
        return replace(self, priority=Priority.BACKGROUND, deadline=time.monotonic() + seconds, timings={})

    @contextmanager
    def timed(self, stage: Stage) -> Iterator[None]:
        """Time one step. Steps of a stage run side by side, so the request keeps the longest of each."""
        began = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - began
            STAGES.labels(stage).observe(seconds)
            self.timings[stage] = max(seconds, self.timings.get(stage, 0))
