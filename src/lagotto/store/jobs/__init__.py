"""Long jobs, done one step at a time: in memory, or durably on DBOS. The import is light.

To add a kind of job, write its `advance` function, and add its `JobKind` to the list in `Engine`.
"""

from lagotto.store.jobs.manager import JobManager, JobUpdate
from lagotto.store.jobs.types import JobKey, JobKind, JobSpec, JobState, JobStep, Json

__all__ = ["JobKey", "JobKind", "JobManager", "JobSpec", "JobState", "JobStep", "JobUpdate", "Json"]
