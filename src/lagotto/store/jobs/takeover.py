"""Telling which servers have died with jobs in hand.

DBOS resumes a job only when the same executor comes back. Noticing that one never will is left to its hosted
service, so each server stamps its running jobs with a heartbeat, and watches the others' stamps.
"""

import time
from collections.abc import Iterable
from typing import NamedTuple
from uuid import uuid4

from dbos import WorkflowStatus


class _Heartbeat(NamedTuple):
    job_id: str
    executor_id: str
    stamp: str | None


def alive_attributes() -> dict[str, str]:
    """What a server writes on a job that it is running. It differs each time."""
    return {"heartbeat": str(uuid4())}


def handover_attributes(executor_id: str) -> dict[str, str]:
    """What a server writes on its jobs as it stops, so that nobody waits for its silence."""
    return {"left_by": executor_id}


class FailureDetector:
    """Finds executors whose heartbeats have stopped.

    Silence is timed on our own clock, so the replicas' clocks need not agree.
    """

    def __init__(self, max_silence: float) -> None:
        self._max_silence = max_silence
        self._first_seen: dict[_Heartbeat, float] = {}

    def reset(self) -> None:
        """Start everyone's silence anew, as after an outage in which nobody could be heard."""
        self._first_seen = {}

    def dead_executors(self, running_jobs: Iterable[WorkflowStatus]) -> list[str]:
        now = time.monotonic()
        earlier, self._first_seen = self._first_seen, {}
        dead = set()
        for job in running_jobs:
            if not job.executor_id:
                continue
            attributes = job.attributes or {}
            heartbeat = _Heartbeat(job.workflow_id, job.executor_id, attributes.get("heartbeat"))
            first_seen = self._first_seen[heartbeat] = earlier.get(heartbeat, now)
            if now - first_seen > self._max_silence or attributes.get("left_by") == job.executor_id:
                dead.add(job.executor_id)
        return sorted(dead)
