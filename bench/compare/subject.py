"""A server under test: one that we start afresh for each measure, or one that is already at a URL."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from bench.report import note
from tests.support.server import COMMAND

_START_SECONDS = 300
_LAUNCHERS = ("uv", "uvx")  # they wait beside the server, and are no part of it


class SubjectFailed(Exception):
    pass


class Api:
    """A Tavily-compatible API. Its key is in NAME_API_KEY, since a command line shows in `ps`."""

    def __init__(self, name, url):
        key = os.environ.get(re.sub(r"\W", "_", name).upper() + "_API_KEY", "none").strip()
        self.http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=180)

    def ask(self, path, **fields):
        try:
            response = self.http.post(path, json=fields)
        except httpx2.HTTPError as error:
            raise SubjectFailed(f"{path}: {type(error).__name__}") from None
        with suppress(ValueError, TypeError, KeyError):
            if isinstance((body := response.json())["results"], list):
                return body
        raise SubjectFailed(f"{path} answered {response.status_code}: {response.text[:200]}")


class Running(Api):
    def __init__(self, name, url, process=None):
        super().__init__(name, url)
        self.process = process  # None for a server that someone else started

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def megabytes(self):
        """PSS, so that memory which workers share counts once."""
        return self._total(lambda process: process.memory_full_info().pss) / 1e6

    def cpu_seconds(self):
        return self._total(lambda process: sum(process.cpu_times()[:4]))  # with children that have ended

    @contextmanager
    def sampling_memory(self):
        samples, done = [], threading.Event()

        def sample():
            while not done.wait(0.25):
                samples.append(self.megabytes())
            samples.append(self.megabytes())

        thread = threading.Thread(target=sample if self.process else None)
        thread.start()
        try:
            yield samples
        finally:
            done.set()
            thread.join()

    def _total(self, read):
        total = 0
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                total += 0 if process.name() in _LAUNCHERS else read(process)
        return total


class Subject:
    def __init__(self, text):
        self.name, _, target = text.partition("=")
        self.url = target if re.match("https?://", target) else None
        self._command = COMMAND if text == "lagotto" else shlex.split(target)
        if not self._command:
            raise SubjectFailed(f"--server {text}: write NAME=COMMAND or NAME=URL")
        if not self.url:
            if not (program := shutil.which(self._command[0])):
                raise SubjectFailed(f"--server {self.name}: no such program: {self._command[0]}")
            self._command = [str(Path(program).absolute()), *self._command[1:]]

    @contextmanager
    def running(self, web):
        settings = {
            "SEARXNG_URL": web.engine.origin,
            "SEARCH_SOURCES": "searxng",
            "ALLOW_PRIVATE_NETWORKS": "true",
            "RENDER": "never",  # a browser would load what the saved pages name on the real web
        }
        with self._found(settings) if self.url else self._started(settings) as server, closing(server.http):
            yield server

    @contextmanager
    def _found(self, settings):
        server = Running(self.name, self.url)
        if not _answers(server):
            note(f"Waiting for {self.url}. Start it with: {' '.join(map('='.join, settings.items()))}")
            _wait_for(server)
        yield server

    @contextmanager
    def _started(self, settings):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = (
            self._command if "{port}" in "".join(self._command) else [*self._command, "--port", "{port}"]
        )
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+", errors="replace") as log:
            process = psutil.Popen(
                [word.replace("{port}", str(port)) for word in command],
                env=os.environ | settings | {"DATA_DIR": folder},
                cwd=folder,  # away from any .env
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            server = Running(self.name, f"http://127.0.0.1:{port}", process)
            try:
                _wait_for(server, lambda: Path(log.name).read_text(errors="replace")[-300:].strip())
                yield server
            finally:
                _stop(server)


def _answers(server):
    try:
        server.http.get("/health")  # any status will do
    except httpx2.TransportError:
        return False
    return True


def _wait_for(server, last_words=None):
    deadline = time.monotonic() + _START_SECONDS
    while not _answers(server):
        if server.process and server.process.poll() is not None:
            raise SubjectFailed(f"it ended before it served: {last_words()}")
        if time.monotonic() > deadline:
            raise SubjectFailed(f"it did not answer within {_START_SECONDS} s")
        time.sleep(0.02)


def _stop(server):
    with suppress(psutil.NoSuchProcess):
        family = server.family()
        server.process.terminate()
        with suppress(psutil.TimeoutExpired):
            server.process.wait(10)
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()
