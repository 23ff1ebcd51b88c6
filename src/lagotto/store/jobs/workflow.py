"""The one DBOS workflow, which runs a job of any kind. It blocks, in a thread of DBOS's.

Every step looks the same to DBOS, so any later release can replay what an earlier one recorded.
"""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any

import msgspec
from dbos import DBOS
from sqlalchemy.exc import SQLAlchemyError

from lagotto.store.jobs.types import JobSpec, JobStep, Json

StartStep = Callable[[JobSpec, list[Json]], Future[JobStep]]

EVENT_STREAM = "events"

log = logging.getLogger(__name__)


class SuspendJob(SystemExit):
    """Leaves a job as it is, and ends a thread quietly. To DBOS, an `Exception` would end the job."""


class JobExecution:
    """One attempt at a job: it replays the steps that are stored, and then does the rest."""

    def __init__(self, kind: str, stored: Json, start_step: StartStep) -> None:
        # The first release stored no kind, and kept the project inside the input.
        self.job = msgspec.convert(
            {"kind": kind, "project": stored["input"].get("project"), **stored}, JobSpec
        )
        self._start_step = start_step
        self._step_under_way: Future[JobStep] | None = None

    def run(self) -> Json:
        """The job's result."""
        try:
            return self._run_steps()
        except Exception as error:  # its text may quote the job's input
            log.error("%s job %s was stopped by %s", self.job.kind, self.job.id, type(error).__name__)
            if isinstance(error, SQLAlchemyError):  # a full disk, say: the job will be taken over
                raise SuspendJob from None
            raise

    def interrupt(self) -> None:
        """Stop the step under way, from any thread. DBOS itself stops a job only between steps."""
        if step := self._step_under_way:
            step.cancel()

    def _run_steps(self) -> Json:
        records: list[Json] = []
        has_stream = False
        while True:
            # False only while replaying steps that the first release stored. It had no stream, and set an
            # event after each step, and a replay must make the same calls.
            has_stream = has_stream or DBOS.patch("event-stream")
            step = msgspec.convert(DBOS.run_step({"name": "advance"}, self._advance, records), JobStep)
            records.append(step.record)
            if has_stream:
                for event in step.events:
                    DBOS.write_stream(EVENT_STREAM, event)  # exactly once, however often it is replayed
            else:
                DBOS.set_event("events", [])
            if step.result is not None:
                return step.result

    def _advance(self, records: list[Json]) -> Any:
        try:
            self._step_under_way = self._start_step(self.job, records)
            return msgspec.to_builtins(self._step_under_way.result())
        except CancelledError:  # the server is stopping, or the job is no longer ours
            raise SuspendJob from None
