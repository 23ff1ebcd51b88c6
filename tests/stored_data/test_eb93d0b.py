"""What commit eb93d0b stored opens whole. Its own server wrote the dumps: see record.py."""

import json
import sqlite3
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import closing
from datetime import datetime, timedelta

import psycopg
import pytest

from tests.research.researcher import GAP, PLAN, task_of
from tests.research.world import World, look, outcome
from tests.stored_data.record import DUMPS, project_of, researcher_of_many
from tests.support.server import COMMAND, environment, wait_for

DAY = 86400
OPENING = "They cost a lot [1]. Dogs find them [2]."

# For each unfinished job: what is left for the model to do, what is left to search for, and its credits.
REMAINING = {
    "queued": (["plan", "review", "write"], [*PLAN, GAP], 6),
    "before-0": (["plan", "review", "write"], [*PLAN, GAP], 6),
    "after-1": (["review", "review", "write"], [*PLAN, GAP], 15),
    "before-3": (["review", "write"], [GAP], 6),
    "unplanned-before-3": (["write"], [], 4),
    "after-4": (["object"], [], 6),
    "writing": (["write"], [], 6),
    "cut-short-before-6": ([], [], 6),
    "misfit-after-5": ([], [], 6),
    "after-6": ([], [], 6),
}


class Restored:
    """A dump, loaded and moved to the last 24 hours, since rows expire by age and credits by month."""

    def __init__(self, name):
        self._folder = DUMPS / name
        self.replies = json.loads((self._folder / "replies.json").read_text())
        self.days = int((time.time() - self.replies["recorded_at"]) // DAY)
        self.key = self.replies["secrets"]["ann"]

    def into_sqlite(self, accounts_file, jobs_file):
        for file, dump, shift in [
            (accounts_file, "lagotto.sql", self._shift_accounts("")),
            (jobs_file, "research.sql", self._shift_jobs("")),
        ]:
            with closing(sqlite3.connect(file)) as db:
                db.executescript(self._read(dump) + shift)
        self._connect = lambda: sqlite3.connect(accounts_file)

    def into_postgres(self, url):
        with psycopg.connect(url) as db:
            db.execute(
                self._read("database.sql") + self._shift_accounts("public.") + self._shift_jobs("dbos.")
            )
        self._connect = lambda: psycopg.connect(url)

    def query(self, statement):
        with closing(self._connect()) as db:
            return db.execute(statement).fetchall()

    def shifted(self, reply, field):
        return reply | {field: datetime.fromisoformat(reply[field]) + timedelta(days=self.days)}

    def _read(self, name):
        return (self._folder / name).read_text(encoding="utf-8")

    def _shift_accounts(self, schema):
        return f"""
            UPDATE {schema}lagotto_calls SET at = at + {self.days * DAY};
            UPDATE {schema}lagotto_feedback SET at = at + {self.days * DAY};
            UPDATE {schema}lagotto_credits SET month = '{time.strftime("%Y-%m", time.gmtime())}';
        """

    def _shift_jobs(self, schema):
        columns = ["created_at", "updated_at", "started_at_epoch_ms", "completed_at"]
        changes = ", ".join(f"{column} = {column} + {self.days * DAY * 1000}" for column in columns)
        return f"UPDATE {schema}workflow_status SET {changes};"


def parsed(reply, field):
    return reply | {field: datetime.fromisoformat(reply[field])}


@pytest.mark.parametrize(
    "form",
    [
        "DATA_DIR",
        pytest.param("PostgreSQL", marks=pytest.mark.slow),
        pytest.param("sqlite URL", marks=pytest.mark.slow),
    ],
)
def test_everything_opens_whole_and_unfinished_jobs_finish(form, request, serve, tmp_path):
    settings = {"data_dir": tmp_path}
    old = Restored("postgres" if form == "PostgreSQL" else "sqlite")
    if form == "DATA_DIR":
        old.into_sqlite(tmp_path / "lagotto.db", tmp_path / "research.db")
    elif form == "sqlite URL":
        settings["database_url"] = f"sqlite:///{tmp_path / 'named.db'}"
        old.into_sqlite(tmp_path / "named.db", tmp_path / "named.db-research")
    else:
        settings["database_url"] = request.getfixturevalue("postgres").url
        old.into_postgres(settings["database_url"])

    listed = subprocess.check_output([*COMMAND, "keys", "list", "--json"], env=environment(**settings))
    assert json.loads(listed) == old.replies["keys"]

    with World() as world:
        world.model.reply = researcher_of_many
        server = serve(**settings, **world.settings, cache_max_mb=0, research_takeover_seconds=2)
        check_keys(old, server)
        check_reports(old, server)
        check_unfinished_jobs(old, server, world)
    check_usage(old, server)
    check_feedback(old)
    assert "Traceback" not in server.log


@pytest.mark.slow
def test_a_job_that_was_resumed_can_be_interrupted_again(serve, tmp_path):
    """Its stored steps are then partly the old release's, and partly ours."""
    old = Restored("sqlite")
    old.into_sqlite(tmp_path / "lagotto.db", tmp_path / "research.db")
    job, released = old.replies["unfinished"]["after-1"], threading.Event()

    def tasks():
        return [task_of(asked) for asked in world.model.asked if project_of(asked) == "after-1"]

    def hang_over_its_report(asked):
        said = researcher_of_many(asked)
        if (project_of(asked), task_of(asked)) == ("after-1", "write"):
            said.after = released
        return said

    with World() as world:
        world.model.reply = hang_over_its_report
        settings = {"data_dir": tmp_path, "cache_max_mb": 0, "research_takeover_seconds": 2, **world.settings}
        first = serve(**settings)
        wait_for(lambda: "write" in tasks(), 90)
        first.stop()
        released.set()
        report = outcome(serve(**settings), job, old.key)
    assert report["content"].startswith(OPENING)
    assert tasks() == ["review", "review", "write", "write"]
    assert world.queries.count(f"{GAP} after-1") == 1


def check_keys(old, server):
    def status(name, path):
        return server.post(path, old.replies["secrets"].get(name), urls=["http://no such host/"]).status_code

    assert status("nobody", "/logs") == status("revoked", "/logs") == 401
    assert (status("spent", "/logs"), status("spent", "/extract")) == (200, 432)
    assert [status("slow", "/logs") for _ in range(3)] == [200, 200, 429]


def check_reports(old, server):
    for report in old.replies["reports"].values():
        job = report["request_id"]
        assert parsed(outcome(server, job, old.key), "created_at") == old.shifted(report, "created_at")
        assert look(server, job, old.replies["secrets"]["spent"]).status_code == 404


def check_unfinished_jobs(old, server, world):
    reports = {name: outcome(server, job, old.key) for name, job in old.replies["unfinished"].items()}
    tasks = defaultdict(list)
    for asked in world.model.asked:
        tasks[project_of(asked)].append(task_of(asked))

    assert reports.keys() == REMAINING.keys()
    expected = [f"{query} {name}" for name, (_, queries, _) in REMAINING.items() for query in queries]
    assert world.queries == sorted(expected)
    for name, (remaining, _, credits) in REMAINING.items():
        assert (name, tasks[name], reports[name]["usage"]) == (name, remaining, {"credits": credits})

    finished = old.replies["reports"]
    for name in ("queued", "before-0", "after-1", "before-3", "unplanned-before-3", "writing", "after-6"):
        assert reports[name]["content"].startswith(OPENING)
    assert reports["unplanned-before-3"]["warnings"] == finished["digest"]["warnings"][:1]
    assert reports["after-4"]["content"] == {"animal": "dog"}
    assert reports["misfit-after-5"]["error"] == finished["misfit"]["error"]
    for field in ("content", "sources", "warnings"):
        assert reports["cut-short-before-6"][field] == finished["cut-short"][field]


def check_usage(old, server):
    def usage(**headers):
        return server.http.get("/usage", headers={"Authorization": f"Bearer {old.key}", **headers}).json()

    for name, (_, _, credits) in REMAINING.items():
        assert (name, usage(**{"X-Project-ID": name})["key"]["usage"]) == (name, credits)

    # The old server had billed `after-6` when it was killed.
    billed_now = {name: credits for name, (_, _, credits) in REMAINING.items() if name != "after-6"}
    expected = old.replies["usage"]
    for part, total in [("key", "usage"), ("account", "plan_usage")]:
        for field in (total, "research_usage"):
            expected[part][field] += sum(billed_now.values())
    assert usage() == expected

    logs = server.ask("/logs", key=old.key, limit=100)["logs"]
    newer, older = logs[: len(billed_now)], logs[len(billed_now) :]
    assert {entry["request_id"]: entry["credits"] for entry in newer} == {
        old.replies["unfinished"][name]: credits for name, credits in billed_now.items()
    }
    assert [parsed(entry, "timestamp") for entry in older] == [
        old.shifted(entry, "timestamp") for entry in old.replies["logs"]
    ]


def check_feedback(old):
    sent = old.replies["feedback"]
    [(feedback_id, owner, body)] = old.query("SELECT id, owner, body FROM lagotto_feedback")
    assert (feedback_id, owner) == (sent["id"], old.replies["keys"][0]["id"])
    assert json.loads(body) == {"request_id": sent["request_id"], "comment": sent["comment"]}
