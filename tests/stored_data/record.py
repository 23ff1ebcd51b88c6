"""Makes the dumps in eb93d0b/, by running that commit's server until it is killed.

    python -m tests.stored_data.record CHECKOUT/.venv/bin/python

CHECKOUT has commit eb93d0b installed. Beside each dump, replies.json holds what that server said of its data.
"""

import base64
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from tests.llm.server import Say
from tests.research.researcher import QUESTION, SCHEMA, researcher, task_of
from tests.research.world import World, look, outcome
from tests.support.server import Server, environment, wait_for
from tests.support.services import Postgres

DUMPS = Path(__file__).with_name("eb93d0b")
NOTES = base64.b64encode("Our truffles cost 5 € (松露), and are found by Rex.".encode()).decode()

KEYS = {
    "ann": ["--rate-limit", "100000/minute", "--monthly-credits", "5000"],
    "revoked": [],
    "spent": ["--monthly-credits", "1"],
    "slow": ["--rate-limit", "2/day"],
}
# By project. A job's steps are: 0 begin, 1 plan, 2 search, 3 review, 4 search, 5 write, 6 close.
FINISHED = {
    "mini": {},
    "pro": {"model": "pro", "citation_format": "apa"},
    "cut-short": {},
    "digest": {"files": [{"name": "My notes.md", "data": NOTES}]},
    "object": {"output_schema": SCHEMA},
    "misfit": {"output_schema": SCHEMA},
    "crashed": {},
}
PAUSED = {
    "before-0": {},
    "after-1": {"model": "pro"},
    "before-3": {},
    "after-4": {"output_schema": SCHEMA},
    "unplanned-before-3": {},
    "cut-short-before-6": {},
    "misfit-after-5": {"output_schema": SCHEMA},
    "after-6": {},
}
WRITING = "writing"  # killed while the model writes
QUEUED = "queued"


def project_of(asked):
    return re.search(r"Job: ([\w-]+)\.", asked.data)[1]


def researcher_of_many(asked):
    """Each job gets queries of its own, since a server runs identical searches only once."""
    said = researcher(asked)
    if task_of(asked) in ("plan", "review"):
        queries = [f"{query} {project_of(asked)}" for query in json.loads(said.text)["queries"]]
        return Say(json.dumps({"queries": queries}))
    return said


class Recording:
    def __init__(self, python, folder, world, **settings):
        self.python = python
        self.world = world
        self.settings = {"data_dir": folder, **settings}
        self.killed = threading.Event()
        world.model.reply = self.reply

    def reply(self, asked):
        project, task = project_of(asked), task_of(asked)
        if project == "digest" or (project.startswith("unplanned") and task == "plan"):
            return Say("Truffles are a kind of chocolate.")
        if project.startswith("cut-short") and task == "write":
            return Say("Dogs do [1]. And th", "cut")
        if project.startswith("misfit") and task == "object":
            return Say("{}")
        if project == WRITING and task == "write":
            return Say(after=self.killed)
        return researcher_of_many(asked)

    def keys(self, *words):
        command = [self.python, "-m", "lagotto.cli", "keys", *words, "--json"]
        return json.loads(subprocess.check_output(command, env=environment(**self.settings)))

    def run(self):
        secrets = {name: self.keys("add", name, *options)["key"] for name, options in KEYS.items()}
        command = [self.python, Path(__file__).with_name("pausing_server.py")]
        settings = {**self.world.settings, **self.settings, "research_jobs": len(PAUSED) + 1}
        with Server(command=command, **settings) as server:
            replies = self.use(server, secrets)
            server.process.kill()
        self.killed.set()
        return {"recorded_at": time.time(), "secrets": secrets, "keys": self.keys("list"), **replies}

    def use(self, server, secrets):
        ann = secrets["ann"]
        headers = {"Authorization": f"Bearer {ann}"}

        def start(project, **fields):
            body = {"input": f"Job: {project}. {QUESTION}", **fields}
            response = server.http.post("/research", json=body, headers=headers | {"X-Project-ID": project})
            return response.json()["request_id"]

        for name in ("revoked", "spent"):
            server.ask("/search", key=secrets[name], query="truffles")
        self.keys("revoke", "revoked")
        search = server.ask("/search", key=ann, query="truffles", search_depth="advanced")
        server.ask("/extract", key=ann, urls=[self.world.site.url("/dogs")])
        comment = "Très bien; 100% 'good'"
        feedback = server.ask("/feedback", key=ann, request_id=search["request_id"], comment=comment)

        reports = {name: outcome(server, start(name, **fields), ann) for name, fields in FINISHED.items()}
        unfinished = {name: start(name, **fields) for name, fields in PAUSED.items()}
        unfinished[WRITING] = start(WRITING)
        wait_for(lambda: server.log.count("a job is paused") == len(PAUSED), 90)
        asked = self.world.model.asked
        wait_for(lambda: any((project_of(a), task_of(a)) == (WRITING, "write") for a in asked), 90)
        unfinished[QUEUED] = start(QUEUED)
        assert look(server, unfinished[QUEUED], ann).json()["status"] == "pending"
        return {
            "feedback": {
                "id": feedback["feedback_id"],
                "request_id": search["request_id"],
                "comment": comment,
            },
            "reports": reports,
            "unfinished": unfinished,
            "usage": server.http.get("/usage", headers=headers).json(),
            "logs": server.ask("/logs", key=ann, limit=100)["logs"],
        }


def save(name, files, replies):
    folder = DUMPS / name
    folder.mkdir(parents=True, exist_ok=True)
    for file, text in files.items():
        (folder / file).write_text(text)
    (folder / "replies.json").write_text(json.dumps(replies, indent=1) + "\n")


def dump_sqlite(file):
    with closing(sqlite3.connect(file)) as db:
        return "\n".join(db.iterdump()) + "\n"


def dump_postgres(postgres):
    pg_dump = Path(postgres.program).resolve().with_name("pg_dump")
    text = subprocess.check_output([pg_dump, "--inserts", "--no-owner", postgres.url], text=True)
    # Without what only psql, or only this version of PostgreSQL, would take.
    lines = [line for line in text.split("\n") if line and not line.startswith(("--", "\\", "SET "))]
    return "\n".join(["SET check_function_bodies = false;", *lines, ""])


def main(python):
    with tempfile.TemporaryDirectory() as folder, World() as world:
        replies = Recording(python, folder, world).run()
        files = {f"{name}.sql": dump_sqlite(Path(folder, f"{name}.db")) for name in ("lagotto", "research")}
        save("sqlite", files, replies)
    with tempfile.TemporaryDirectory() as folder, World() as world, Postgres() as postgres:
        replies = Recording(python, folder, world, database_url=postgres.url).run()
        save("postgres", {"database.sql": dump_postgres(postgres)}, replies)


if __name__ == "__main__":
    main(sys.argv[1])
