"""The child's side of a `ChildProcess`. It imports little, so that a child starts quickly and stays small."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from lagotto.errors import LagottoError
from lagotto.runtime.protocol import HEADER_SIZE, ErrorReport, FrameHeader, FrameKind, encode_frame

_ORPHAN_SECONDS = 30  # beyond a request's timeout


class ParentConnection:
    """A child's pipes to its parent. Making it also puts the process under its memory cap."""

    def __init__(self) -> None:
        max_mb, self._threads = map(int, sys.argv[1:])
        self._replies = os.fdopen(os.dup(1), "wb", closefd=False)  # it closes when the process has ended
        os.dup2(2, 1)  # whatever a library prints must not get into the replies
        self._writing = threading.Lock()
        self._timeout = 0
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that half-written files are cleared away
        _limit_memory(max_mb)

    def serve(self, request_type: Any, handle: Callable[[Any], object]) -> None:
        """Answer each request with what `handle` returns or raises, until the parent closes the pipe."""
        decoder = msgspec.msgpack.Decoder(request_type)

        def answer(call_id: int, body: bytes) -> None:
            try:
                frame = encode_frame(FrameKind.RESULT, call_id, handle(decoder.decode(body)))
            except Exception as error:
                frame = encode_frame(FrameKind.ERROR, call_id, _report(error))
            self._write(frame)

        self._write(encode_frame(FrameKind.READY))
        if self._threads == 1:
            self._answer_in_turn(answer)
        else:
            self._answer_in_threads(answer)

    def report_progress(self, percent: int) -> None:
        """Tell the parent how far a long request has come. That also starts its timeout afresh."""
        self._write(encode_frame(FrameKind.PROGRESS, message=percent))
        _die_in(self._timeout + _ORPHAN_SECONDS)

    def _answer_in_turn(self, answer: Callable[[int, bytes], None]) -> None:
        for header, body in self._requests():
            # The parent kills a child that overruns. This is for when the parent itself was killed.
            self._timeout = header.timeout
            _die_in(self._timeout + _ORPHAN_SECONDS)
            answer(header.call_id, body)
            _die_in(0)

    def _answer_in_threads(self, answer: Callable[[int, bytes], None]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._threads) as threads:
            for header, body in self._requests():
                threads.submit(answer, header.call_id, body)
            _die_in(_ORPHAN_SECONDS)

    def _requests(self) -> Iterator[tuple[FrameHeader, bytes]]:
        """They end with the parent, however that ends. Pings are answered here."""
        pipe = sys.stdin.buffer
        while len(data := pipe.read(HEADER_SIZE)) == HEADER_SIZE:
            header = FrameHeader.unpack(data)
            body = pipe.read(header.length)
            if header.kind == FrameKind.PING:
                self._write(encode_frame(FrameKind.RESULT, header.call_id))
            else:
                yield header, body

    def _write(self, frame: bytes) -> None:
        try:
            with self._writing:
                self._replies.write(frame)
                self._replies.flush()
        except OSError:
            os._exit(0)  # the parent is gone


def _report(error: Exception) -> ErrorReport:
    name = type(error).__name__
    if isinstance(error, LagottoError):
        return ErrorReport(name, error.cause, error.fix)
    if isinstance(error, MemoryError):
        return ErrorReport("MemoryError")
    return ErrorReport(name, trace="".join(traceback.format_tb(error.__traceback__, -10)))


def _die_in(seconds: int) -> None:
    """0 calls it off."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _limit_memory(max_mb: int) -> None:
    if sys.platform == "linux":
        import resource

        limit = max_mb << 20
        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if hard_limit != resource.RLIM_INFINITY:
            limit = min(limit, hard_limit)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard_limit))
