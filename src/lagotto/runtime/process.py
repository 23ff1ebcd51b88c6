"""Child processes, which do the work that is heavy or that handles strangers' bytes.

`protocol.py` has what is said over the pipes, `child.py` the other end, and `process_pool.py` a pool.
"""

import asyncio
import itertools
import logging
import math
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from lagotto import errors
from lagotto.metrics import WORKER_RESTARTS
from lagotto.runtime.protocol import HEADER_SIZE, ErrorReport, FrameHeader, FrameKind, encode_frame
from lagotto.runtime.tasks import ignore_failure

T = TypeVar("T")

log = logging.getLogger("lagotto.process")

STALL_SECONDS = 4  # the timeout for what should take a fraction of a second
PING_AFTER_SECONDS = 5  # of idleness
_START_SECONDS = 60
_STOP_SECONDS = 2
_TICK_SECONDS = 0.5

# What any program needs in order to start, on Linux, macOS and Windows, and what measures test coverage.
_ALLOWED_VARIABLES = (
    *("PATH", "HOME", "LANG", "LC_*", "TMPDIR", "TEMP", "TMP", "LD_*", "DYLD_*"),
    *("SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA"),
    *("PYTHON*", "COVERAGE_*"),
)
_CHILD_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}


def child_environment(*also_allowed: str, **values: str) -> dict[str, str]:
    """The environment for a child process, which holds none of the server's secrets.

    `also_allowed` names further variables to pass on, in capitals and with `*` for any letters.
    `values` are set whatever our own environment says.
    """
    patterns = _ALLOWED_VARIABLES + also_allowed
    inherited = {name: value for name, value in os.environ.items() if _matches_any(name, patterns)}
    return inherited | values


def _matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name.upper(), pattern) for pattern in patterns)


class ChildProgram(Struct, frozen=True):
    """What a child process runs, and within which limits."""

    name: str  # for messages: "the reading process"
    module: str  # serves requests through a `ParentConnection`
    max_mb: int
    threads: int = 1  # requests at a time
    variables: dict[str, str] = {}  # beyond those that every child gets
    quiet: bool = False  # whether what its libraries print is kept out of the log


FailureKind = Literal["start", "crash", "stall", "memory", "error"]


class ChildFailed(Exception):
    """A child process gave no answer to a request."""

    def __init__(self, kind: FailureKind, message: str, error_name: str = "") -> None:
        super().__init__(message)
        self.kind = kind
        self.error_name = error_name  # of the exception, if the kind is "error"


class _PendingCall(Struct):
    reply: asyncio.Future[Any]
    reply_type: Any
    timeout: float


class ChildProcess:
    """One supervised child process. It starts at the first call, and is replaced when it dies or stalls.

    A watchdog kills a child that says nothing for as long as the timeout of the calls that wait for it.
    An idle child is pinged, so that it is found frozen before a caller needs it. A child that cannot
    start is not replaced: the next call tries again.
    """

    def __init__(
        self,
        program: ChildProgram,
        *,
        on_change: Callable[[], None] = lambda: None,
        on_progress: Callable[[int], None] = lambda percent: None,
    ) -> None:
        """`on_change` is called when the child may have become idle, or has ended."""
        self.generation = 0  # grows when a child ends, and with it all that it had loaded
        self._program = program
        self._on_change = on_change
        self._on_progress = on_progress
        self._supervisor: asyncio.Task[None] | None = None
        self._process: Process | None = None
        self._ready = False
        self._closed = False
        self._calls: dict[int, _PendingCall] = {}
        self._call_ids = itertools.count(1)
        self._unsent: list[bytes] = []  # frames that wait for a process to exist
        self._silent_seconds = 0.0

    @property
    def is_running(self) -> bool:
        """Also true while it starts."""
        return self._supervisor is not None

    @property
    def is_idle(self) -> bool:
        return self._ready and not self._calls

    def start(self) -> None:
        if not self.is_running and not self._closed:
            self._supervisor = asyncio.create_task(self._supervise())

    def call(self, request: object, reply_type: type[T], *, timeout: float) -> asyncio.Future[T]:
        """Send a request. The reply may be `ChildFailed`, or the LagottoError that the child raised.

        Cancelling the reply does not stop the child's work: see `abandon`.
        """
        if self._closed:
            raise self._failure("start", "has been shut down")
        self.start()
        return self._send(FrameKind.REQUEST, request, reply_type, timeout)

    def abandon(self, grace_seconds: float) -> None:
        """Replace the child, unless it finishes its present calls within the grace."""
        abandoned = set(self._calls)

        def kill_if_unfinished() -> None:
            if abandoned & self._calls.keys():
                self._kill()

        asyncio.get_running_loop().call_later(grace_seconds, kill_if_unfinished)

    async def aclose(self) -> None:
        """Let the child end in good order if it can, and kill it otherwise."""
        self._closed = True
        if not (supervisor := self._supervisor):
            return
        if self._process and self._ready:
            assert self._process.stdin
            self._process.stdin.close()
            if self._calls:
                with suppress(ProcessLookupError):
                    self._process.terminate()
            await asyncio.wait([supervisor], timeout=_STOP_SECONDS)
        self._kill()
        await asyncio.wait([supervisor], timeout=_STOP_SECONDS)
        supervisor.cancel()  # its pipe never ends if a fork of our own process holds the other end
        await asyncio.wait([supervisor])

    async def _supervise(self) -> None:
        failure = self._failure("start", "could not start")
        try:
            while await self._run_one_child() and not self._closed:
                WORKER_RESTARTS.inc()
        except OSError as error:
            failure = self._failure("start", f"could not start ({error.strerror})")
            log.error("%s", failure)
        finally:
            self._supervisor = None
            self._fail_calls(failure)

    async def _run_one_child(self) -> bool:
        """From its start to its end. Returns whether it ever became ready."""
        process = self._process = await self._spawn()
        assert process.stdin and process.stdout
        if self._closed:
            self._kill()
        self._flush()
        self._silent_seconds = 0
        watchdog = asyncio.create_task(self._watch())
        try:
            await self._listen(process.stdout)
        except (EOFError, OSError, msgspec.DecodeError):
            pass
        except asyncio.CancelledError:  # we, or the event loop, are closing
            self._kill()
            raise
        finally:
            was_ready, failure = self._ready, self._why_it_ended(stalled=watchdog.done())
            watchdog.cancel()
            self._process, self._ready = None, False
            self.generation += 1
            self._fail_calls(failure)
            await _reap(process)
        return was_ready

    def _why_it_ended(self, *, stalled: bool) -> ChildFailed:
        if stalled:
            return self._failure("stall", "stopped answering")
        if self._ready:
            return self._failure("crash", "stopped")
        return self._failure("start", "could not start")

    async def _spawn(self) -> Process:
        program = self._program
        # -P keeps the working directory off the path, and -m spares the child its parent's `__main__`.
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", program.module, str(program.max_mb), str(program.threads)),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL if program.quiet else None,
            limit=1 << 20,
            env=child_environment() | _CHILD_VARIABLES | program.variables,
            start_new_session=True,  # Ctrl-C is for the server, which then drains
        )

    async def _watch(self) -> None:
        """The watchdog. It counts ticks, not the clock, so that our own pauses are not the child's fault."""
        while self._silent_seconds <= self._allowed_silence():
            if self.is_idle and self._silent_seconds >= PING_AFTER_SECONDS:
                self._send(FrameKind.PING, None, None, STALL_SECONDS)
            await asyncio.sleep(_TICK_SECONDS)
            self._silent_seconds += _TICK_SECONDS
        log.warning("Killing %s, which stopped answering %d s ago", self._program.name, self._silent_seconds)
        self._kill()

    def _allowed_silence(self) -> float:
        if not self._ready:
            return _START_SECONDS
        return max((call.timeout for call in self._calls.values()), default=math.inf)

    async def _listen(self, pipe: asyncio.StreamReader) -> None:
        while True:
            header = FrameHeader.unpack(await pipe.readexactly(HEADER_SIZE))
            body = await pipe.readexactly(header.length)
            self._silent_seconds = 0
            if header.kind == FrameKind.READY:
                self._ready = True
            elif header.kind == FrameKind.PROGRESS:
                self._on_progress(msgspec.msgpack.decode(body, type=int))
            elif call := self._calls.get(header.call_id):
                self._settle(call, header.kind, body)
                del self._calls[header.call_id]
            del body  # or an idle child would keep its last reply in our memory
            self._on_change()

    def _settle(self, call: _PendingCall, kind: int, body: bytes) -> None:
        if call.reply.cancelled():
            return
        if kind == FrameKind.RESULT:
            call.reply.set_result(msgspec.msgpack.decode(body, type=call.reply_type))
        else:
            call.reply.set_exception(self._exception(msgspec.msgpack.decode(body, type=ErrorReport)))

    def _exception(self, report: ErrorReport) -> Exception:
        error_class = getattr(errors, report.name, None)
        if report.cause and isinstance(error_class, type) and issubclass(error_class, errors.LagottoError):
            return error_class(report.cause, fix=report.fix) if report.fix else error_class(report.cause)
        if report.name == "MemoryError":
            return self._failure("memory", "ran out of memory")
        log.error("%s in %s\n%s", report.name, self._program.name, report.trace)
        return ChildFailed("error", f"{self._program.name} failed ({report.name})", report.name)

    def _send(self, kind: FrameKind, request: object, reply_type: Any, timeout: float) -> asyncio.Future[Any]:
        call_id = next(self._call_ids)
        self._unsent.append(encode_frame(kind, call_id, request, math.ceil(timeout)))
        if self.is_idle:
            self._silent_seconds = 0  # it had no reason to speak
        reply = asyncio.get_running_loop().create_future()
        reply.add_done_callback(ignore_failure)
        self._calls[call_id] = _PendingCall(reply, reply_type, timeout)
        self._flush()
        return reply

    def _flush(self) -> None:
        if self._process and self._process.stdin:
            if self._unsent and not self._process.stdin.is_closing():  # else the calls are about to fail
                self._process.stdin.write(b"".join(self._unsent))
            self._unsent.clear()

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError):
                self._process.kill()

    def _fail_calls(self, failure: ChildFailed) -> None:
        for call in self._calls.values():
            if not call.reply.done():
                call.reply.set_exception(failure)
        self._calls.clear()
        self._unsent.clear()
        self._on_change()

    def _failure(self, kind: FailureKind, what_happened: str) -> ChildFailed:
        return ChildFailed(kind, f"{self._program.name} {what_happened}")


async def _reap(process: Process) -> None:
    """Wait for a child that has ended or is about to, and kill it if it does not."""
    assert process.stdin
    process.stdin.close()
    if not await _ends_in_time(process):
        with suppress(ProcessLookupError):
            process.kill()
        await _ends_in_time(process)


async def _ends_in_time(process: Process) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(_STOP_SECONDS):
            await process.communicate()  # also empties the pipe, which `wait` would leave open
        return True
    return False
