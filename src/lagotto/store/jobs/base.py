"""What a job is to the store: an input, and a function that gives the next step from those before it."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from lagotto.errors import RateLimited, Unavailable

Json = dict[str, Any]

MAX_UNFINISHED = 100
MAX_UNFINISHED_OF_ONE_KEY = 50


class JobSpec(Struct, frozen=True):
    id: str
    owner: str
    input: Json


class JobStep(Struct, frozen=True):
    record: Json  # given back to every later step
    events: list[Json] = []  # for those who follow the job
    result: Json | None = None  # ends the job


class JobState(Struct, frozen=True):
    status: Literal["pending", "in_progress", "ended"]
    created: float  # Unix time
    ended: float | None = None
    result: Json | None = None  # None in an ended job means that it crashed
    events: list[Json] = []


Advance = Callable[[JobSpec, list[Json]], Coroutine[Any, Any, JobStep]]


class JobStore(Protocol):
    async def submit(self, job: JobSpec) -> None:
        """Accept a job, or raise RateLimited or Unavailable."""

    async def state(self, job_id: str, owner: str) -> JobState | None:
        """None if there is no such job, or it is someone else's. Raises Unavailable."""

    async def aclose(self) -> None: ...


def admit(owner: str, unfinished_owners: Sequence[str | None]) -> None:
    if unfinished_owners.count(owner) >= MAX_UNFINISHED_OF_ONE_KEY:
        message = f"this key has {MAX_UNFINISHED_OF_ONE_KEY} unfinished research jobs: wait for one to end"
        raise RateLimited(message, retry_after=30)
    if len(unfinished_owners) >= MAX_UNFINISHED:
        message = f"{MAX_UNFINISHED} research jobs are unfinished: try again soon, or raise RESEARCH_JOBS"
        raise Unavailable(message, retry_after=30)
