"""Long jobs, done one step at a time: in memory, or durably on DBOS. The import is light."""

from lagotto.store.jobs.base import Advance, JobSpec, JobState, JobStep, JobStore, Json
from lagotto.store.jobs.durable import DurableJobStore
from lagotto.store.jobs.memory import MemoryJobStore

__all__ = [
    "Advance",
    "DurableJobStore",
    "JobSpec",
    "JobState",
    "JobStep",
    "JobStore",
    "Json",
    "MemoryJobStore",
]
