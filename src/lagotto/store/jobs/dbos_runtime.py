"""DBOS, launched. Everything here blocks, and runs in threads.

DBOS gives the queues, the stored steps, the streams of events and cancellation. What it lacks is done here:
a bound on the queues, taking over from a dead server, stopping a step midway, and deleting old jobs.
Only its blocking calls are used, since its async ones replace the event loop's default executor. That rules
out its preemptible steps too, which must be async.
"""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any
from uuid import uuid4

import msgspec
import psycopg
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus
from dbos import error as dbos_errors

from lagotto.errors import Unavailable
from lagotto.metrics import QUEUE_DEPTH
from lagotto.store.jobs.takeover import FailureDetector, alive_attributes, handover_attributes
from lagotto.store.jobs.types import EVENTS_PER_READ, JobKey, JobKind, JobSpec, JobState, JobStatus, Json
from lagotto.store.jobs.workflow import EVENT_STREAM, JobExecution, StartStep, SuspendJob
from lagotto.store.location import DatabaseLocation, PostgresLocation, SqliteLocation

_APPLICATION = "lagotto"
# DBOS resumes only the jobs of its own version, which by default changes with the code.
_VERSION = "1"
_MAX_RECOVERIES = 10  # a job that kills its server must not do so for ever
_JOBS_PER_EXPIRY = 200
_QUEUED, _RUNNING = "ENQUEUED", "PENDING"
_ENDINGS: dict[str, JobStatus] = {"SUCCESS": "finished", "CANCELLED": "cancelled"}
_NO_MORE_EVENTS = (dbos_errors.DBOSStreamTimeoutError, dbos_errors.DBOSNonExistentWorkflowError)

_one_in_this_process = threading.Lock()

log = logging.getLogger(__name__)


class DbosRuntime:
    """This process's DBOS executor. A kind of job is a workflow and a queue, both under the kind's name."""

    def __init__(
        self,
        kinds: Mapping[str, JobKind],
        location: DatabaseLocation,
        takeover_seconds: float,
        start_step: StartStep,
    ) -> None:
        self._kinds = kinds
        self._location = location
        self._start_step = start_step
        self._executor_id = str(uuid4())
        self._executions: set[JobExecution] = set()
        self._failure_detector = FailureDetector(takeover_seconds)
        self._admitting = threading.Lock()
        self._launched = False
        self._closed = threading.Event()

        _prepare(location)
        if not _one_in_this_process.acquire(blocking=False):
            raise Unavailable("only one server in a process can run jobs", fix="start another process")
        try:
            self._launch()
        except BaseException:
            _destroy_dbos()
            raise

    def submit(self, job: JobSpec) -> None:
        with self._admitting:
            unfinished = self._list(name=job.kind, status=[_QUEUED, _RUNNING])
            self._kinds[job.kind].admit(job.owner, [row.authenticated_user for row in unfinished])
            self._client.enqueue(
                {
                    "workflow_name": job.kind,
                    "queue_name": job.kind,
                    "workflow_id": job.id,
                    "app_version": _VERSION,
                    "authenticated_user": job.owner,
                    "queue_partition_key": job.owner,
                },
                msgspec.to_builtins(job),
            )
        DBOS.wake_queue(job.kind)

    def state(self, key: JobKey) -> JobState | None:
        rows = self._list(name=key.kind, user=key.owner, workflow_ids=[key.id], load_output=True)
        return _state_of(rows[0]) if rows else None

    def events(self, job_id: str, offset: int) -> list[Json]:
        stream = self._client.read_stream(job_id, EVENT_STREAM, offset=offset, timeout_seconds=0)
        events = []
        with closing(stream), suppress(*_NO_MORE_EVENTS):
            for event in islice(stream, EVENTS_PER_READ):
                events.append(event)  # noqa: PERF402 - those read before the exception are kept
        return events

    def cancel(self, job_id: str) -> None:
        """If another server is running the job, its next maintenance stops the step."""
        self._client.cancel_workflow(job_id)
        for execution in self._executions.copy():
            if execution.job.id == job_id:
                execution.interrupt()

    def maintain(self) -> None:
        """What every server does about once a second."""
        executions = self._executions.copy()  # before the listing, which must know of them all
        try:
            unfinished = self._list(name=list(self._kinds), status=[_QUEUED, _RUNNING])
            running = [row for row in unfinished if row.status == _RUNNING]
            renewed = self._renew_claims(executions, running)
            self._take_over([row for row in running if row.workflow_id not in renewed])
        except Exception:
            self._failure_detector.reset()
            raise
        for name, kind in self._kinds.items():
            QUEUE_DEPTH.labels(name).set(
                sum(row.name == name and row.status == _QUEUED for row in unfinished)
            )
            self._expire(kind)

    def close(self) -> None:
        self._closed.set()
        _destroy_dbos()
        try:
            for row in self._list(status=_RUNNING, executor_id=self._executor_id):
                self._client.update_workflow_attributes(
                    row.workflow_id, handover_attributes(self._executor_id)
                )
        finally:
            self._client.destroy()

    def _launch(self) -> None:
        serializer = DBOSPortableJSONSerializer()  # the default is pickle
        is_postgres = isinstance(self._location, PostgresLocation)
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": self._location.url,
                "application_version": _VERSION,
                "executor_id": self._executor_id,
                "serializer": serializer,
                "sys_db_pool_size": 5,
                "use_listen_notify": False,
                "log_level": "CRITICAL",  # its errors quote statements, and so jobs' inputs
                "db_engine_kwargs": {"creator": self._connect_to_postgres} if is_postgres else {},
            }
        )
        for name in self._kinds:
            self._register_workflow(name)
        DBOS.listen_queues(list(self._kinds))  # a newer replica may know kinds that we do not
        DBOS.launch()
        for name, kind in self._kinds.items():
            # DBOS serves partitions in random order. Each key has one, so it waits for no other's backlog.
            DBOS.register_queue(
                name, worker_concurrency=kind.concurrency, partition_worker_concurrency=kind.concurrency
            )
        # DBOS itself waits out a lost connection, which suits jobs. Requests need a prompt error.
        self._client = DBOSClient(
            system_database_url=self._location.url,
            serializer=serializer,
            application_name=_APPLICATION,
            retry_connection_errors=False,
        )
        self._launched = True

    def _register_workflow(self, kind: str) -> None:
        @DBOS.workflow(name=kind, max_recovery_attempts=_MAX_RECOVERIES)
        def workflow(stored: Json) -> Json:
            execution = JobExecution(kind, stored, self._start_step)
            self._executions.add(execution)
            try:
                return execution.run()
            finally:
                self._executions.discard(execution)

    def _connect_to_postgres(self) -> Any:
        """Wait out an outage here. DBOS would pause for up to 90 s, and never let the process exit."""
        while not self._closed.is_set():
            try:
                return self._location.connect()
            except psycopg.OperationalError:
                if not self._launched:
                    raise
                self._closed.wait(1)
        raise SuspendJob

    def _renew_claims(self, executions: set[JobExecution], running: list[WorkflowStatus]) -> set[str]:
        """Show that our jobs are alive, and return their ids. Stop any that was cancelled or taken over."""
        ours = {row.workflow_id for row in running if row.executor_id == self._executor_id}
        renewed = set()
        for execution in executions:
            if execution.job.id in ours:
                self._client.update_workflow_attributes(execution.job.id, alive_attributes())
                renewed.add(execution.job.id)
            else:
                execution.interrupt()
        return renewed

    def _take_over(self, running: list[WorkflowStatus]) -> None:
        """Requeue the jobs of dead servers. If one was only slow, DBOS refuses its later writes."""
        if dead := self._failure_detector.dead_executors(running):
            recovered = DBOS.recover_workflows(dead)
            log.info("resuming %d jobs of a stopped server", len(recovered))
            for name in self._kinds:
                DBOS.wake_queue(name)

    def _expire(self, kind: JobKind) -> None:
        oldest = datetime.fromtimestamp(max(time.time() - kind.keep_hours * 3600, 0), UTC)
        if expired := self._list(name=kind.name, completed_before=oldest.isoformat(), limit=_JOBS_PER_EXPIRY):
            self._client.delete_workflows([row.workflow_id for row in expired])

    def _list(self, *, load_output: bool = False, **filters: Any) -> list[WorkflowStatus]:
        return self._client.list_workflows(load_input=False, load_output=load_output, **filters)


def _prepare(location: DatabaseLocation) -> None:
    """Fail now, and plainly, where DBOS would try again for ever."""
    with closing(location.connect()) as connection:
        if isinstance(location, SqliteLocation):
            connection.execute("PRAGMA journal_mode=WAL")


def _state_of(row: WorkflowStatus) -> JobState:
    created = (row.created_at or 0) / 1000
    if row.status in (_QUEUED, _RUNNING):
        # A job that waits to be resumed has been attempted, and stays "running" to its owner.
        return JobState("running" if row.recovery_attempts else "pending", created)
    ended = (row.completed_at or row.updated_at or 0) / 1000
    return JobState(_ENDINGS.get(row.status, "crashed"), created, ended, row.output)


def _destroy_dbos() -> None:
    try:
        DBOS.destroy(destroy_registry=True)
    finally:
        _one_in_this_process.release()
