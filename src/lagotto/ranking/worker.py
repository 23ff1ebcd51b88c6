"""The server's end of the process that runs the models."""

import asyncio
import contextlib
import itertools
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from pathlib import Path

from lagotto.runtime.tasks import ignore_failure


class ModelUnavailable(Exception):
    """Why words alone must do. The text continues the sentence "Ranked by words alone, because"."""


async def spawn(*arguments: str, **environment: str) -> Process:
    # -P keeps the working directory off the path, and one BLAS thread saves memory on large machines.
    command = [sys.executable, "-P", "-m", "lagotto.ranking.child", *arguments]
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1", **environment}
    try:
        return await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
        )
    except OSError as error:
        raise ModelUnavailable(f"the ranking process could not start ({error.strerror})") from error


async def stop(process: Process) -> None:
    for end in (process.terminate, process.kill):
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            end()
            await asyncio.wait_for(process.wait(), 2)
            return


class Worker:
    """Starts at the first job, and again at the first job after a crash."""

    def __init__(self, threads: int) -> None:
        self.loaded: set[Path] = set()
        self._threads = threads
        self._process: Process | None = None
        self._starting = asyncio.Lock()
        self._listener: asyncio.Task[None] | None = None
        self._replies: dict[int, asyncio.Future[list[float]]] = {}
        self._ids = itertools.count()

    async def send(self, folder: Path, query: str, texts: list[str]) -> asyncio.Future[list[float]]:
        """Hand over a job. The future ends when the process is done with it."""
        async with self._starting:
            if not self._process:
                self._process = await spawn("serve", str(self._threads))
                self._listener = asyncio.create_task(self._listen(self._process))
        assert self._process.stdin
        job = next(self._ids)
        reply = self._replies[job] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(ignore_failure)
        if not self._process.stdin.is_closing():  # else the listener is about to fail the job
            self._process.stdin.write(json.dumps([job, str(folder), query, texts]).encode() + b"\n")
        return reply

    async def aclose(self) -> None:
        if self._process:
            await stop(self._process)
        if self._listener:
            await self._listener

    async def _listen(self, process: Process) -> None:
        assert process.stdin and process.stdout
        try:
            async for line in process.stdout:
                job, scores, error = json.loads(line)
                if error:
                    self._replies.pop(job).set_exception(ModelUnavailable(f"a model failed ({error})"))
                else:
                    self._replies.pop(job).set_result(scores)
        finally:
            self._process = None
            self.loaded.clear()
            process.stdin.close()
            while self._replies:
                self._replies.popitem()[1].set_exception(ModelUnavailable("the ranking process stopped"))
            await process.wait()
