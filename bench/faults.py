"""Breaks one thing at a time under traffic, and checks that the service goes on or recovers. Linux only.

    python -m bench.faults [TRIAL ...]

Needs Redis, PostgreSQL, Chromium, and `unshare` with user namespaces for a small disk of the server's own.
"""

import argparse
import errno
import os
import random
import sys
import time
import traceback
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psutil

from bench.soak import family, holds_soon, living, role
from bench.soak_traffic import ALL_KEYS, KEYS, QUITTER, Traffic, job_status
from bench.soak_web import GOOD_SITES, SCRIPTED, SLOW_WORD, Web
from tests.support.server import COMMAND
from tests.support.services import Postgres, Redis

_MIX = {"search": 2, "search, repeated": 4, "extract": 4, "crawl": 1}
_OUTAGE_SECONDS = 8
_RECOVERY_SECONDS = 120
_SMALL_DISK = 'mount -t tmpfs -o size=24m tmpfs "$DATA_DIR" && exec "$@"'


class Trial(ExitStack):
    def __init__(self, web):
        super().__init__()
        self.web = web
        self.notes = []

    def server(self, **settings):
        return self.enter_context(self.web.server(api_keys=ALL_KEYS, **settings))

    def shared_stores(self):
        redis, postgres = self.enter_context(Redis()), self.enter_context(Postgres())
        return redis, postgres, {"redis_url": redis.url, "database_url": postgres.url}

    @contextmanager
    def traffic(self, server):
        """Every request made meanwhile must succeed in time, and be counted exactly once."""
        with Traffic(server.url, self.web.port, clients=4, mix=_MIX, sites=GOOD_SITES) as traffic:
            assert holds_soon(lambda: traffic.count() > 20, 60), "the traffic did not start"
            yield traffic
            time.sleep(2)
        pages = traffic.good_pages
        self.notes.append(f"{traffic.count(200)} of {traffic.count()} requests succeeded")
        assert traffic.count(200) == traffic.count() and not traffic.faults, (
            traffic.faults,
            traffic.statuses,
        )
        assert pages["read"] == pages["asked"], f"pages were lost: {traffic.lost_pages}"
        self.recovers(
            "usage exact", lambda: all(credits(server, key) == traffic.credits[key] for key in KEYS)
        )
        assert "Traceback" not in server.log, server.log[server.log.find("Traceback") :][:3000]

    def recovers(self, what, condition):
        began = time.monotonic()
        assert holds_soon(condition, _RECOVERY_SECONDS), f"never: {what}"
        self.notes.append(f"{what} after {time.monotonic() - began:.1f} s")

    def start_jobs(self, server, count=6):
        """More jobs than run at once, so that the fault finds some running and some waiting."""
        asked = (f"Which river runs {SLOW_WORD} past the market of {uuid4()}?" for _ in range(count))
        jobs = [
            server.post("/research", QUITTER, input=text, model="mini").json()["request_id"] for text in asked
        ]
        assert holds_soon(lambda: statuses(server, jobs)["in_progress"], 30), statuses(server, jobs)
        return jobs

    def jobs_complete(self, server, jobs):
        self.recovers(
            f"{len(jobs)} jobs completed", lambda: statuses(server, jobs) == {"completed": len(jobs)}
        )

    def new_url(self, path="/page"):
        return f"http://{GOOD_SITES[0]}:{self.web.port}{path}?{uuid4()}"

    def caches(self, writer, reader=None):
        url = self.new_url()
        reads(writer, url)
        time.sleep(0.5)  # until it has left the writer's memory
        return reads(reader or writer, url, max_age_hours=-1)


def reads(server, url, **fields):
    return bool(server.ask("/extract", key=QUITTER, urls=[url], timeout=30, **fields)["results"])


def credits(server, key):
    return (
        server.http.get("/usage", headers={"Authorization": f"Bearer {key}"})
        .json()
        .get("key", {})
        .get("usage")
    )


def statuses(server, jobs):
    return Counter(job_status(server, QUITTER, job) for job in jobs)


def children(server, name):
    return [process for process in family(server.process.pid) if role(process) == name]


def kill(processes):
    assert processes, "there was nothing to kill"
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def kill_workers(trial):
    server = trial.server()
    with trial.traffic(server):
        for _ in range(3):
            kill(children(server, "readers"))
            time.sleep(3)


def kill_ranker(trial):
    server = trial.server()
    with trial.traffic(server):
        assert holds_soon(lambda: children(server, "ranker"), 30), "no ranker: run `lagotto models` first"
        kill(dead := children(server, "ranker"))
        trial.recovers("a new ranker", lambda: set(children(server, "ranker")) - set(dead))


def kill_browser(trial):
    server = trial.server()
    with trial.traffic(server):
        for part in ("chrom", "node"):  # the browser itself, then the driver that started it
            assert reads(server, trial.new_url(SCRIPTED)), "no browser"
            before = children(server, "browser")
            kill([process for process in living(before) if part in Path(process.exe()).name])
            trial.recovers("rendering", lambda: reads(server, trial.new_url(SCRIPTED)))
            assert holds_soon(lambda before=before: not living(before), 20), living(before)


def lose_redis(how, trial):
    redis, _, settings = trial.shared_stores()
    server, other = (trial.server(**settings, rate_limit="1000/second") for _ in range(2))
    with trial.traffic(server):
        getattr(redis, how)()
        time.sleep(_OUTAGE_SECONDS)
        assert server.http.get("/ready").status_code == 200
        assert not trial.caches(server, other)
        redis.start()
        trial.recovers("a shared cache", lambda: trial.caches(server, other))


def lose_postgres(how, trial):
    _, postgres, settings = trial.shared_stores()
    server = trial.server(**settings, monthly_credits=10**6)
    with trial.traffic(server):
        jobs = trial.start_jobs(server)
        getattr(postgres, how)()
        time.sleep(_OUTAGE_SECONDS)
        assert server.http.get("/ready").status_code == 200
        assert server.post("/search", "a guess", query="river").status_code in (401, 503)
        assert server.post("/research", QUITTER, input="river").status_code == 503
        postgres.start()
        trial.jobs_complete(server, jobs)


def kill_replica(trial):
    *_, settings = trial.shared_stores()
    doomed, survivor = (trial.server(**settings) for _ in range(2))
    with trial.traffic(survivor):
        assert reads(doomed, trial.new_url(SCRIPTED))
        jobs = trial.start_jobs(doomed)
        processes = family(doomed.process.pid)
        doomed.process.kill()
        trial.jobs_complete(survivor, jobs)
    assert holds_soon(lambda: not living(processes), 20), f"orphans: {living(processes)}"


def kill_only_server(trial):
    folder = trial.enter_context(TemporaryDirectory())
    doomed = trial.server(data_dir=folder)
    jobs = trial.start_jobs(doomed)
    doomed.process.kill()
    restarted = trial.server(data_dir=folder)
    trial.jobs_complete(restarted, jobs)
    assert trial.caches(restarted)


def fill_disk(trial):
    folder = trial.enter_context(TemporaryDirectory())
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", _SMALL_DISK, "sh", *COMMAND]
    server = trial.server(command=command, data_dir=folder, cache_max_mb=4)
    filler = Path(f"/proc/{server.process.pid}/root{folder}/filler")
    assert not os.path.ismount(folder) and filler.parent.stat().st_dev != Path(folder).stat().st_dev
    with trial.traffic(server):
        jobs = trial.start_jobs(server)
        with filler.open("wb", buffering=0) as file:
            until = time.monotonic() + _OUTAGE_SECONDS
            while time.monotonic() < until:
                try:
                    file.write(bytes(65536))
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                    time.sleep(0.01)
        assert "cannot be written" in server.log, "the server never met the full disk"
        filler.unlink()
        trial.recovers("caching", lambda: trial.caches(server))
        trial.jobs_complete(server, jobs)


def corrupt_cache(trial):
    server = trial.server()
    with trial.traffic(server):
        for name in ("cache.db", "cache.db-wal"):
            with (server.data_dir / name).open("r+b") as file:
                file.write(random.Random(1).randbytes(os.fstat(file.fileno()).st_size))
        trial.recovers("rebuilt", lambda: "rebuilt" in server.log and trial.caches(server))


TRIALS = {
    "workers": kill_workers,
    "ranker": kill_ranker,
    "browser": kill_browser,
    "redis": partial(lose_redis, "kill"),
    "redis-frozen": partial(lose_redis, "freeze"),
    "postgres": partial(lose_postgres, "kill"),
    "postgres-frozen": partial(lose_postgres, "freeze"),
    "replica": kill_replica,
    "restart": kill_only_server,
    "disk": fill_disk,
    "cache": corrupt_cache,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=f"all, or some of: {', '.join(TRIALS)}")
    names = parser.parse_args().trials or list(TRIALS)
    if unknown := set(names) - TRIALS.keys():
        parser.error(f"no such trial: {', '.join(unknown)}")
    failures = 0
    with Web() as web:
        for name in names:
            try:
                with Trial(web) as trial:
                    TRIALS[name](trial)
            except Exception:
                failures += 1
                print(f"FAILED  {name}: {'; '.join(trial.notes)}\n{traceback.format_exc()}", flush=True)
            else:
                print(f"ok      {name}: {'; '.join(trial.notes)}", flush=True)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
