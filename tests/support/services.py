"""Real Redis and PostgreSQL on loopback, which a test may kill, freeze and start again.

The fixtures `redis` and `postgres` each give a running, empty service with a `url`.
"""

import asyncio
import inspect
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.needs import need

PASSWORD = "s3cret-of-the-store"


class Service:
    """A server process that keeps its port and its files from one start to the next."""

    user = None
    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not under pytest's folder, which another user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="lagotto-service-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._process = None
        self._frozen = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.thaw()
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            self._process.wait(30)
        shutil.rmtree(self.folder)

    def start(self):
        """Bring it to life, from whatever state it is in, and wait until it answers."""
        self.thaw()
        log = self.folder / "log"
        give_up = time.monotonic() + 60
        while self._process is None or not self._answers():
            assert time.monotonic() < give_up, log.read_text()
            # After a kill, a start can fail until the last of the old processes is gone.
            if self._process is None or self._process.poll() is not None:
                with log.open("ab") as output:
                    self._process = subprocess.Popen(
                        self._command(), cwd=self.folder, user=self.user, stdout=output, stderr=output
                    )
            time.sleep(0.05)

    def kill(self):
        """End it with no chance to clean up."""
        self.freeze()
        _signal(self._frozen, signal.SIGKILL)
        self._process.wait()
        self._process, self._frozen = None, []

    def freeze(self):
        """Keep its connections open, and answer nothing."""
        parent = psutil.Process(self._process.pid)
        parent.suspend()
        self._frozen = [*parent.children(recursive=True), parent]
        _signal(self._frozen, signal.SIGSTOP)

    def thaw(self):
        _signal(self._frozen, signal.SIGCONT)
        self._frozen = []


class Redis(Service):
    program = shutil.which("redis-server") or shutil.which("valkey-server")

    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"

    def client(self):
        import redis

        return redis.Redis.from_url(self.url, retry=None)

    def reset(self):
        self.start()
        with self.client() as client:
            client.flushall()
            client.config_set("maxmemory", 0)

    def _command(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD, "--save", ""]
        return [self.program, *options]

    def _answers(self):
        import redis

        with suppress(redis.RedisError), self.client() as client:
            return client.ping()
        return False


class Postgres(Service):
    program = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=shutil.which("postgres"))
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    stop_signal = signal.SIGQUIT

    def __init__(self):
        super().__init__()
        self.database = "postgres"
        self._numbers = itertools.count()
        (self.folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = Path(self.program).resolve().with_name("initdb")
        options = "-D data -U lagotto -A scram-sha-256 --pwfile password -E UTF8 --locale C --no-sync"
        subprocess.run(
            [initdb, *options.split()], cwd=self.folder, user=self.user, check=True, capture_output=True
        )

    @property
    def url(self):
        return f"postgresql://lagotto:{PASSWORD}@127.0.0.1:{self.port}/{self.database}"

    def query(self, statement, values=None):
        import psycopg

        with psycopg.connect(self.url, autocommit=True, connect_timeout=10) as connection:
            cursor = connection.execute(statement, values)
            return cursor.fetchall() if cursor.description else []

    def reset(self):
        """Point `url` at a new, empty database."""
        self.start()
        name = f"test{next(self._numbers)}"
        self.query(f"CREATE DATABASE {name}")
        used, self.database = self.database, name
        if used != "postgres":
            self.query(f"DROP DATABASE {used} WITH (FORCE)")

    def _command(self):
        # Without fsync a killed server still loses nothing: only a crash of the machine would.
        options = f"-D data -h 127.0.0.1 -p {self.port} -c fsync=off -c shared_buffers=16MB"
        private = "-c unix_socket_directories= -c dynamic_shared_memory_type=mmap"
        return [self.program, *options.split(), *private.split()]

    def _answers(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self.query("SELECT 1")
        return False


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@pytest.fixture(scope="session")
def redis_service():
    need(Redis.program, "needs redis-server")
    with Redis() as service:
        yield service


@pytest.fixture(scope="session")
def postgres_service():
    need(Postgres.program, "needs PostgreSQL")
    with Postgres() as service:
        yield service


@pytest.fixture
def redis(redis_service):
    redis_service.reset()
    return redis_service


@pytest.fixture
def postgres(postgres_service):
    postgres_service.reset()
    return postgres_service


async def eventually(condition, seconds=30):
    """Wait for something that comes about in the background. The condition may be sync or async."""
    async with asyncio.timeout(seconds):
        while not (await outcome if inspect.isawaitable(outcome := condition()) else outcome):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
