"""Jobs through the death of a server or of the database. The cache is off, so all repeated work shows."""

import json
import signal
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from tests.research.researcher import GAP, PLAN, QUESTION
from tests.research.world import World, look, outcome
from tests.support.needs import need
from tests.support.server import wait_for
from tests.support.services import PASSWORD

need(sys.platform != "win32", "needs POSIX signals")


@pytest.fixture
def world():
    with World() as world:
        yield world


@pytest.fixture
def replica(serve, world):
    usual = {**world.settings, "api_keys": "k", "cache_max_mb": 0, "research_takeover_seconds": 2}
    return lambda **settings: serve(**usual | settings)


def start(server):
    return server.ask("/research", key="k", input=QUESTION)["request_id"]


def research_credits(server):
    return server.http.get("/usage", headers={"Authorization": "Bearer k"}).json()["key"]["research_usage"]


@pytest.mark.slow
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_restart_resumes_a_job_unasked_and_repeats_no_finished_step(replica, world, tmp_path, end):
    first = replica(data_dir=tmp_path)
    with world.stuck_writing() as reached:
        job = start(first)
        reached()
        first.process.send_signal(end)
        assert first.process.wait(30) == (-end if end == signal.SIGKILL else 0)
    # A server that stops in good order hands its jobs over at once.
    second = replica(data_dir=tmp_path, research_takeover_seconds=2 if end == signal.SIGKILL else 1000)
    wait_for(lambda: world.tasks.count("write") == 2, 90)

    report = outcome(second, job)
    assert report["content"].startswith("They cost a lot [1].")
    assert world.tasks == ["plan", "review", "write", "write"]
    assert world.queries == sorted([*PLAN, GAP])
    assert research_credits(second) == report["usage"]["credits"] == 6
    assert "Traceback" not in first.log + second.log
    assert "truffle" not in first.log + second.log

    with closing(sqlite3.connect(tmp_path / "research.db")) as db:
        stored = db.execute(
            "SELECT serialization, output FROM operation_outputs WHERE output IS NOT NULL"
        ).fetchall()
        assert db.execute("SELECT application_version FROM workflow_status").fetchall() == [("1",)]
    assert {name for name, _ in stored} == {"portable_json"}
    assert any(json.loads(output)["record"].get("queries") == PLAN for _, output in stored)
    assert (tmp_path / "research.db").stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_a_dead_replicas_jobs_are_finished_by_one_that_was_never_asked(replica, world, postgres):
    first = replica(database_url=postgres.url, research_jobs=1)
    with world.stuck_writing() as reached:
        running = start(first)
        reached()
        waiting = start(first)
        assert look(first, waiting).json()["status"] == "pending"
        first.process.kill()
    second = replica(database_url=postgres.url)
    wait_for(lambda: world.tasks.count("write") == 3, 90)

    assert [outcome(second, job)["status"] for job in (running, waiting)] == ["completed"] * 2
    assert world.tasks.count("plan") == 2
    assert world.queries == sorted([*PLAN, GAP] * 2)


@pytest.mark.slow
def test_a_frozen_replica_loses_its_job_and_cannot_finish_it_twice(replica, world, postgres):
    first = replica(database_url=postgres.url)
    with world.stuck_writing() as reached:
        job = start(first)
        reached()
        second = replica(database_url=postgres.url, research_takeover_seconds=5)
        assert look(second, job).status_code == 202
        # A live replica keeps a job, however long one step takes.
        beats = set()
        wait_for(
            lambda: (
                beats.add(str(postgres.query("SELECT attributes FROM dbos.workflow_status")))
                or len(beats) > 8
            ),
            90,
        )
        assert world.tasks.count("write") == 1
        first.process.send_signal(signal.SIGSTOP)
    try:
        report = outcome(second, job)
    finally:
        first.process.send_signal(signal.SIGCONT)
    assert outcome(first, job) == report
    assert outcome(first, start(first))["status"] == "completed"
    first.stop()
    wait_for(lambda: research_credits(second) >= 12)
    assert research_credits(second) == 12


@pytest.mark.slow
def test_no_job_and_no_stream_is_lost_when_the_database_is_killed(replica, world, postgres):
    server = replica(database_url=postgres.url)
    asking = {"json": {"input": QUESTION, "stream": True}, "headers": {"Authorization": "Bearer k"}}
    with server.http.stream("POST", "/research", **asking) as stream:
        job = stream.headers["x-request-id"]
        with world.stuck_writing() as reached:
            reached()
            postgres.kill()
        for refusal in (server.post("/research", "k", input=QUESTION), look(server, job)):
            assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "5")
            assert "DATABASE_URL" in refusal.text
        postgres.start()
        events = stream.read().decode()
    assert events.endswith("event: done\n\n")
    assert events.count('"name": "Planning"') == 2  # its call and its response
    assert outcome(server, job)["status"] == "completed"
    assert world.tasks == ["plan", "review", "write"]
    assert PASSWORD not in server.log


@pytest.mark.slow
def test_a_server_stops_although_its_database_is_down(replica, world, postgres):
    server = replica(database_url=postgres.url)
    with world.stuck_writing() as reached:
        start(server)
        reached()
        postgres.kill()
    wait_for(lambda: "database of jobs failed" in server.log)
    server.process.terminate()
    assert server.process.wait(60) == 0


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
@pytest.mark.slow
def test_a_job_outlasts_a_full_disk(replica, world):
    server = replica()
    process = psutil.Process(server.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    with world.stuck_writing() as reached:
        job = start(server)
        reached()
        process.rlimit(
            psutil.RLIMIT_FSIZE, (20_000, usual[1])
        )  # the log still fits, and the database does not
    wait_for(lambda: "was stopped by" in server.log)
    assert server.post("/research", "k", input=QUESTION).status_code == 503
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    assert outcome(server, job)["status"] == "completed"
    assert world.tasks == ["plan", "review", "write", "write"]


@pytest.mark.slow
def test_one_keys_backlog_is_bounded_and_does_not_hold_up_another_key(replica, world):
    server = replica(api_keys="k,other", research_jobs=1)
    with world.stuck_writing():
        backlog = [start(server) for _ in range(50)]
        refusal = server.post("/research", "k", input=QUESTION)
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "30")
        others = server.ask("/research", key="other", input=QUESTION)["request_id"]
    assert outcome(server, others, "other")["status"] == "completed"
    assert look(server, backlog[-1]).json()["status"] == "pending"


@pytest.mark.slow
def test_an_old_job_is_deleted_with_all_that_it_read(replica):
    server = replica(research_keep_hours=3 / 3600)
    job = start(server)
    outcome(server, job)
    wait_for(lambda: look(server, job).status_code == 404)
    with closing(sqlite3.connect(server.data_dir / "research.db")) as db:
        assert "truffle" not in "".join(db.iterdump())


@pytest.mark.slow
def test_a_broken_database_file_is_named_and_search_goes_on(replica, tmp_path):
    (broken := tmp_path / "research.db").write_text("not a database " * 100)
    server = replica(data_dir=tmp_path)
    refusal = server.post("/research", "k", input=QUESTION)
    assert refusal.status_code == 503
    assert "research.db in DATA_DIR" in refusal.text
    assert server.ask("/search", key="k", query="truffles")["results"]
    broken.unlink()
    assert outcome(server, start(server))["status"] == "completed"
