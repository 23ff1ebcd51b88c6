"""Long jobs, done one step at a time: in memory, or durably on DBOS. The import is light."""

from lagotto.store.jobs.base import Advance, Job, Jobs, Json, State, Step
from lagotto.store.jobs.durable import DurableJobs
from lagotto.store.jobs.memory import MemoryJobs

__all__ = ["Advance", "DurableJobs", "Job", "Jobs", "Json", "MemoryJobs", "State", "Step"]
