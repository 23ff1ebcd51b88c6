"""Jobs as DBOS workflows. Everything here blocks, and runs in threads.

Only DBOS's blocking calls are used: its async ones replace the event loop's default executor.
"""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

import msgspec
import psycopg
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, WorkflowStatus
from sqlalchemy.exc import SQLAlchemyError

from lagotto.errors import Unavailable
from lagotto.metrics import QUEUE_DEPTH
from lagotto.settings import Settings
from lagotto.store.jobs.base import JobSpec, JobState, JobStep, Json, admit
from lagotto.store.jobs.place import Place

_APPLICATION = "lagotto"
_NAME = "research"  # of the workflow and of its queue
# DBOS resumes only the jobs of its own version, which by default changes with the code.
_VERSION = "1"
_MAX_RECOVERIES = 10  # a job that kills its server must not do so for ever
_EXPIRY_BATCH = 200
_UNFINISHED = ["ENQUEUED", "PENDING"]

_one_in_this_process = threading.Lock()

log = logging.getLogger(__name__)


class _SuspendJob(SystemExit):
    """Leaves a job for later, and ends a thread quietly. To DBOS, an `Exception` would end the job."""


class DbosRuntime:
    def __init__(
        self, settings: Settings, place: Place, advance: Callable[[JobSpec, list[Json]], JobStep | None]
    ) -> None:
        self._advance = advance
        self._keep_seconds = settings.research_keep_hours * 3600
        self._takeover_seconds = settings.research_takeover_seconds
        self._place = place
        self._launched = False
        self._closed = threading.Event()
        self._executor_id = str(uuid4())
        self._running: set[str] = set()
        self._heard: dict[tuple[str | None, ...], float] = {}  # when each heartbeat was first seen
        self._admitting = threading.Lock()

        place.prepare()
        if not _one_in_this_process.acquire(blocking=False):
            raise Unavailable("only one server in a process can run research jobs: start another process")
        try:
            self._launch(place.url, settings.research_jobs)
        except BaseException:
            _destroy()
            raise

    def _launch(self, url: str, jobs_at_a_time: int) -> None:
        serializer = DBOSPortableJSONSerializer()  # the default is pickle
        DBOS(
            config={
                "name": _APPLICATION,
                "system_database_url": url,
                "application_version": _VERSION,
                "executor_id": self._executor_id,
                "serializer": serializer,
                "sys_db_pool_size": 5,
                "use_listen_notify": False,
                "log_level": "CRITICAL",  # its errors quote statements, and so jobs' inputs
                "db_engine_kwargs": {} if self._place.file else {"creator": self._connect},
            }
        )

        @DBOS.workflow(name=_NAME, max_recovery_attempts=_MAX_RECOVERIES)
        def workflow(job: Json) -> Json:
            return self._run(msgspec.convert(job, JobSpec))

        DBOS.launch()
        # DBOS serves partitions in random order, so with one for each key, none waits for another's backlog.
        DBOS.register_queue(
            _NAME, worker_concurrency=jobs_at_a_time, partition_worker_concurrency=jobs_at_a_time
        )
        # DBOS itself waits out a lost connection, which suits jobs. Requests need a prompt error.
        self._client = DBOSClient(
            system_database_url=url,
            serializer=serializer,
            application_name=_APPLICATION,
            retry_connection_errors=False,
        )
        self._launched = True

    def _connect(self) -> Any:
        """Wait out an outage here. DBOS would pause for up to 90 s, and never let the process exit."""
        while not self._closed.is_set():
            try:
                return self._place.connect_to_postgres()
            except psycopg.OperationalError:
                if not self._launched:
                    raise
                self._closed.wait(1)
        raise _SuspendJob

    def submit(self, job: JobSpec) -> None:
        with self._admitting:
            admit(job.owner, [row.authenticated_user for row in self._list(status=_UNFINISHED)])
            self._client.enqueue(
                {
                    "workflow_name": _NAME,
                    "queue_name": _NAME,
                    "workflow_id": job.id,
                    "app_version": _VERSION,
                    "authenticated_user": job.owner,
                    "queue_partition_key": job.owner,
                },
                msgspec.to_builtins(job),
            )
        DBOS.wake_queue(_NAME)

    def state(self, job_id: str, owner: str) -> JobState | None:
        rows = self._list(workflow_ids=[job_id], user=owner, load_output=True)
        if not rows:
            return None
        row = rows[0]
        created = (row.created_at or 0) / 1000
        events = self._client.get_event(job_id, "events", timeout_seconds=0) or []
        if row.status in _UNFINISHED:
            return JobState("in_progress" if events else "pending", created, events=events)
        return JobState(
            "ended", created, (row.completed_at or row.updated_at or 0) / 1000, row.output, events
        )

    def maintain(self) -> None:
        """Show that our jobs are alive, requeue those of dead servers, and delete old ones."""
        heard, self._heard = self._heard, {}  # if the database fails below, everyone's silence starts anew
        for job_id in self._running.copy():
            self._client.update_workflow_attributes(job_id, {"heartbeat": str(uuid4())})
        rows = self._list(status=_UNFINISHED)
        QUEUE_DEPTH.labels("research").set(sum(row.status == "ENQUEUED" for row in rows))

        # Silence is timed on our own clock, so the replicas' clocks need not agree.
        now, dead = time.monotonic(), set()
        for row in rows:
            if row.status == "PENDING" and row.executor_id:
                attributes = row.attributes or {}
                beat = row.workflow_id, row.executor_id, attributes.get("heartbeat")
                self._heard[beat] = heard.get(beat, now)
                silence = now - self._heard[beat]
                if silence > self._takeover_seconds or attributes.get("left_by") == row.executor_id:
                    dead.add(row.executor_id)
        if dead:
            # A server that was only slow loses its claim here, and DBOS refuses its later writes.
            recovered = DBOS.recover_workflows(sorted(dead))
            log.info("resuming %d research jobs of a stopped server", len(recovered))
            DBOS.wake_queue(_NAME)

        oldest = datetime.fromtimestamp(max(time.time() - self._keep_seconds, 0), UTC).isoformat()
        if expired := self._list(completed_before=oldest, limit=_EXPIRY_BATCH):
            self._client.delete_workflows([row.workflow_id for row in expired])

    def close(self) -> None:
        self._closed.set()
        _destroy()
        try:
            for row in self._list(status="PENDING", executor_id=self._executor_id):
                self._client.update_workflow_attributes(row.workflow_id, {"left_by": self._executor_id})
        finally:
            self._client.destroy()

    def _run(self, job: JobSpec) -> Json:
        """The workflow. Every step looks the same to DBOS, so any later release can replay it."""
        records: list[Json] = []
        events: list[Json] = []
        self._running.add(job.id)
        try:
            while True:
                step = msgspec.convert(DBOS.run_step({"name": "advance"}, self._step, job, records), JobStep)
                records.append(step.record)
                events += step.events
                DBOS.set_event("events", events)
                if step.result is not None:
                    return step.result
        except Exception as error:
            log.error("research job %s was stopped by %s", job.id, type(error).__name__)
            if isinstance(error, SQLAlchemyError):  # a full disk, say: `tend` will requeue the job
                raise _SuspendJob from None
            raise
        finally:
            self._running.discard(job.id)

    def _step(self, job: JobSpec, records: list[Json]) -> Any:
        if (step := self._advance(job, records)) is None:
            raise _SuspendJob
        return msgspec.to_builtins(step)

    def _list(self, *, load_output: bool = False, **filters: Any) -> list[WorkflowStatus]:
        return self._client.list_workflows(name=_NAME, load_input=False, load_output=load_output, **filters)


def _destroy() -> None:
    try:
        DBOS.destroy(destroy_registry=True)
    finally:
        _one_in_this_process.release()
