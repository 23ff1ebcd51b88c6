"""What a job is to the store: an input, and a function that gives the next step from those before it."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from lagotto.context import Priority, RequestContext
from lagotto.errors import RateLimited, Unavailable

Json = dict[str, Any]
JobStatus = Literal["pending", "running", "finished", "cancelled", "crashed"]

MAX_UNFINISHED = 100  # of each kind
MAX_UNFINISHED_OF_ONE_KEY = 50
EVENTS_PER_READ = 1000


class JobKey(NamedTuple):
    """What a job is looked up by. To another owner, or as another kind, it does not exist."""

    kind: str
    owner: str
    id: str


class JobSpec(Struct, frozen=True):
    """A job as it was submitted. It is stored, so a new field needs a default."""

    kind: str
    owner: str
    id: str
    input: Json
    project: str | None = None

    @property
    def key(self) -> JobKey:
        return JobKey(self.kind, self.owner, self.id)

    def new_context(self) -> RequestContext:
        """The context of one step. It has no deadline, and yields to callers who are waiting."""
        return RequestContext(
            owner=self.owner, id=self.id, project=self.project, priority=Priority.BACKGROUND
        )


class JobStep(Struct, frozen=True):
    """What one step of a job gives. Once it is stored, the step is never done again."""

    record: Json  # given back to every later step
    events: list[Json] = []  # appended, for those who follow the job
    result: Json | None = None  # ends the job


class JobKind(Struct, frozen=True):
    """One kind of job: its work, and its limits. Each kind has a queue of its own."""

    name: str  # stored with each job, so it must never change
    # Gives the next step, from the records of those before. If it raises, the job has crashed.
    advance: Callable[[JobSpec, list[Json], RequestContext], Coroutine[Any, Any, JobStep]]
    concurrency: int  # jobs at work in one process
    concurrency_setting: str  # named to callers who find the queue full
    keep_hours: float  # after a job ends

    def admit(self, owner: str, unfinished_owners: Sequence[str | None]) -> None:
        """Refuse one more job of this owner's, if too many are unfinished."""
        if unfinished_owners.count(owner) >= MAX_UNFINISHED_OF_ONE_KEY:
            cause = f"this key has {MAX_UNFINISHED_OF_ONE_KEY} unfinished {self.name} jobs"
            raise RateLimited(cause, fix="wait for one to end", retry_after=30)
        if len(unfinished_owners) >= MAX_UNFINISHED:
            cause = f"{MAX_UNFINISHED} {self.name} jobs are unfinished"
            fix = f"try again soon, or raise {self.concurrency_setting}"
            raise Unavailable(cause, fix=fix, retry_after=30)


class JobState(Struct, frozen=True):
    """How far a job has come."""

    status: JobStatus
    created: float  # Unix time
    ended: float | None = None
    result: Json | None = None  # of a finished job


class JobStore(Protocol):
    """Keeps jobs, and runs them. Any call may raise Unavailable."""

    async def submit(self, job: JobSpec) -> None:
        """Accept a job, or raise RateLimited."""

    async def state(self, key: JobKey) -> JobState | None:
        """None if there is no such job."""

    async def events(self, key: JobKey, offset: int) -> list[Json]:
        """Up to EVENTS_PER_READ events, without waiting for any. The caller has seen the job's state."""

    async def cancel(self, key: JobKey) -> None:
        """End a job, unless it has ended. The caller has seen the job's state."""

    async def aclose(self) -> None: ...
