"""Worker processes that read pages. Callers take turns at them, and a deadline really stops one."""

import asyncio
import contextlib
import logging
import os
import sys
from collections import deque

import msgspec

from lagotto.context import RequestContext
from lagotto.errors import Challenged, NeedsBrowser, Unreadable
from lagotto.metrics import QUEUE_DEPTH, WORKER_RESTARTS
from lagotto.reading.messages import LENGTH, Job, Outcome
from lagotto.runtime.health import Health
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.system import usable_cpus
from lagotto.runtime.tasks import cancel_all
from lagotto.types import Document, ReadOptions

log = logging.getLogger(__name__)

MAX_READ_SECONDS = 30
MAX_QUEUED_BYTES = 512 << 20
_HEAVY_BYTES = 400_000  # any higher gains a little throughput, and small pages wait half as long again
_BACKLOG = 8  # pages that wait, for each worker
_GRACE_SECONDS = 0.3  # about what a new worker costs, so work that nobody waits for gets this long to end
_SAMPLE = "The Lagotto Romagnolo is a dog that is bred to find truffles in the woods of northern Italy."
_ERRORS = {kind.__name__: kind for kind in (NeedsBrowser, Challenged)}
_OUTCOMES = msgspec.msgpack.Decoder(Outcome)
# Workers parse strangers' files, so they get none of the server's secrets.
_INHERITED = ("PATH", "HOME", "TMPDIR", "TEMP", "LANG", "LC_", "PYTHON", "LD_", "DYLD_", "SYSTEMROOT")


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self.process, self._jobs, self._replies = process, process.stdin, process.stdout

    async def ask(self, job: Job) -> Outcome:
        message = msgspec.msgpack.encode(job)
        if self._jobs.is_closing():
            raise EOFError
        self._jobs.writelines([LENGTH.pack(len(message)), message])
        return await self.reply()

    async def reply(self) -> Outcome:
        (length,) = LENGTH.unpack(await self._replies.readexactly(LENGTH.size))
        return _OUTCOMES.decode(await self._replies.readexactly(length))

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            self.process.kill()


class ReaderPool:
    """Workers start as the load asks for them, up to `size`."""

    def __init__(self, size: int | None, max_mb: int) -> None:
        self.size = size or max(2, usable_cpus())
        self._max_mb = max_mb
        self._turns = FairSemaphore(self.size)
        self._heavy_turns = FairSemaphore(max(1, self.size - 1))  # one worker is always left for small pages
        self._idle: list[_Worker] = []
        self._seekers: deque[asyncio.Future[_Worker]] = deque()
        self._lives: set[asyncio.Task[None]] = set()
        self._starting = 0
        self._queued_bytes = 0
        QUEUE_DEPTH.labels("read").set_function(
            lambda: self._turns.waiting.total() + self._heavy_turns.waiting.total()
        )

    def warm(self, count: int = 1) -> None:
        """Start workers ahead of need."""
        while len(self._lives) < min(count, self.size):
            self._starting += 1
            life = asyncio.create_task(self._live())
            self._lives.add(life)

    async def room(self, context: RequestContext) -> None:
        """Wait out a backlog. Fetching into one only makes pages that time out unread."""
        if self._turns.waiting.total() > _BACKLOG * self.size:
            # A flow apart, or a call's first page would be read only after its last was let through.
            await self._turns.acquire((context.id, "room"), context.priority)
            self._turns.release()

    async def read(
        self,
        body: bytes,
        content_type: str,
        url: str,
        options: ReadOptions,
        *,
        cut: bool,
        context: RequestContext,
    ) -> Document:
        """Cancelling this stops the worker. The deadline only tells a long file when to settle for a part."""
        heavy = len(body) > _HEAVY_BYTES
        if heavy and self._queued_bytes > MAX_QUEUED_BYTES:
            raise Unreadable("the server has too many large pages waiting to be read; try again shortly")
        self._queued_bytes += len(body)
        try:
            async with (
                self._heavy_turns.hold(context) if heavy else contextlib.nullcontext(),
                self._turns.hold(context),
            ):
                seconds = 0.7 * min(context.time_left, MAX_READ_SECONDS)
                outcome = await self._run(Job(body, content_type, url, options, cut, seconds), context)
        finally:
            self._queued_bytes -= len(body)
        if outcome.trace:
            log.error("%s\n%s", outcome.message, outcome.trace)
        if outcome.document is None:
            raise _ERRORS.get(outcome.error, Unreadable)(outcome.message)
        return outcome.document

    async def check(self, context: RequestContext) -> Health:
        """Read a sample page."""
        page = f"<title>Dogs</title><article><p>{_SAMPLE}</p></article>".encode()
        url = "https://example.com/"  # only names the page: nothing is fetched
        document = await self.read(page, "text/html", url, ReadOptions(), cut=False, context=context)
        if _SAMPLE not in document.content:
            raise Unreadable("a worker lost the text of a sample page")
        return Health("reading", "ok", f"a sample page was read; up to {self.size} workers")

    async def aclose(self) -> None:
        cancel_all(self._lives)
        await asyncio.gather(*self._lives, return_exceptions=True)

    async def _run(self, job: Job, context: RequestContext) -> Outcome:
        # A worker may have died of something else, so a page gets a second one before it takes the blame.
        for _ in range(2):
            worker = await self._find_worker()
            asking = asyncio.create_task(self._ask(worker, job))
            try:
                with context.timed("read"):
                    if outcome := await asyncio.shield(asking):
                        return outcome
            except asyncio.CancelledError:
                asyncio.get_running_loop().call_later(_GRACE_SECONDS, asking.cancel)
                raise
        return Outcome(message="the page crashed its reader, or took more memory than WORKER_MAX_MB allows")

    async def _ask(self, worker: _Worker, job: Job) -> Outcome | None:
        """None if the worker died."""
        outcome = None
        try:
            async with asyncio.timeout(MAX_READ_SECONDS):
                outcome = await worker.ask(job)
                return outcome
        except TimeoutError:
            return Outcome(message=f"the page takes more than {MAX_READ_SECONDS} s to read")
        except (EOFError, OSError):
            return None
        finally:
            if outcome:
                self._offer(worker)
            else:
                worker.kill()

    async def _find_worker(self) -> _Worker:
        if self._idle:
            return self._idle.pop()
        seeker: asyncio.Future[_Worker] = asyncio.get_running_loop().create_future()
        self._seekers.append(seeker)
        if self._starting < len(self._seekers):
            self.warm(len(self._lives) + 1)
        try:
            return await seeker
        except asyncio.CancelledError:
            if seeker.done() and not seeker.cancelled() and not seeker.exception():
                self._offer(seeker.result())
            raise

    def _offer(self, worker: _Worker) -> None:
        while self._seekers:
            if not (seeker := self._seekers.popleft()).done():
                seeker.set_result(worker)
                return
        self._idle.append(worker)

    async def _live(self) -> None:
        """One worker, from its start to its death and replacement."""
        worker = None
        try:
            try:
                worker = await self._spawn()
                await worker.reply()
            finally:
                self._starting -= 1
            self._offer(worker)
            await worker.process.wait()
        except (EOFError, OSError):
            self._fail_seekers()
            return
        finally:
            if worker:
                worker.kill()
                await worker.process.wait()
                with contextlib.suppress(ValueError):
                    self._idle.remove(worker)
            self._lives.discard(asyncio.current_task())
        WORKER_RESTARTS.inc()
        self.warm(len(self._lives) + 1)

    async def _spawn(self) -> _Worker:
        environment = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "lagotto.reading.worker", str(self._max_mb)),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=1 << 20,
            env=environment | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the server, which then drains
        )
        return _Worker(process)

    def _fail_seekers(self) -> None:
        """A worker could not start. With no other to wait for, those who wait must hear of it."""
        while len(self._lives) == 1 and self._seekers:
            if not (seeker := self._seekers.popleft()).done():
                seeker.set_exception(Unreadable("no reading process could start; see the server's log"))
