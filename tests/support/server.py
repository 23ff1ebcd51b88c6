"""A real Lagotto process, started as a user starts it."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from tests.support.loopback import CLOSED_ORIGIN

COMMAND = [sys.executable, "-m", "lagotto.cli"]
# Searches go to a closed port unless a test names a stand-in, so that none can reach a real engine.
TEST_SETTINGS = {
    "allow_private_networks": True,
    "rerank": "off",
    "render": "never",
    "searxng_url": CLOSED_ORIGIN,
}


def environment(**settings):
    """The environment for a Lagotto process. None unsets one of the test settings."""
    chosen = TEST_SETTINGS | settings
    chosen.setdefault("lagotto_render", chosen["render"])  # the only name that an embedded Lagotto reads
    return os.environ | {name.upper(): str(value) for name, value in chosen.items() if value is not None}


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


class Server:
    def __init__(self, *, command=COMMAND, host="127.0.0.1", port=0, **settings):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "server.log")
        self.data_dir = Path(settings.pop("data_dir", Path(self._folder.name, "data")))
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--host", host, "--port", str(port)],
                env=environment(data_dir=self.data_dir, **settings),
                cwd=self._folder.name,
                stdout=log,
                stderr=log,
            )
        self.port = int(wait_for(self._announced_port, 60))
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx2.Client(base_url=self.url, timeout=90, trust_env=False)

    @property
    def log(self):
        return self._log.read_text()

    def post(self, path, key=None, **fields):
        return self.http.post(path, json=fields, headers={"Authorization": f"Bearer {key}"} if key else {})

    def ask(self, path, **fields):
        """The body of a request that must succeed."""
        response = self.post(path, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def _announced_port(self):
        assert self.process.poll() is None, self.log
        return (match := re.search(r"is at http://\S+:(\d+) ", self.log)) and match[1]
