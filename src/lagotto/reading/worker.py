"""A reading process: `python -m lagotto.reading.worker MAX_MB`.

It is an entry point of its own so that it imports `reading` alone, and never its caller's `__main__`.
"""

import gc
import hashlib
import os
import signal
import sys
import traceback
from typing import BinaryIO

import msgspec

from lagotto.errors import Unreadable
from lagotto.reading.html.model import shipped
from lagotto.reading.messages import LENGTH, Job, Outcome
from lagotto.reading.read import read

_ORPHAN_SECONDS = 60


def main(max_mb: int) -> None:
    # Whatever a library prints must not get into the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _restrain(max_mb)
    shipped()  # now, so that no caller waits for it
    gc.freeze()
    gc.set_threshold(50_000)  # a page makes many short-lived objects and few cycles
    jobs = msgspec.msgpack.Decoder(Job)
    _send(replies, Outcome())  # ready
    while header := sys.stdin.buffer.read(LENGTH.size):
        job = jobs.decode(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        _die_in(_ORPHAN_SECONDS)
        _send(replies, _work(job))
        _die_in(0)


def _work(job: Job) -> Outcome:
    try:
        document = read(job.body, job.content_type, job.url, job.options, cut=job.cut, seconds=job.seconds)
    except Unreadable as error:
        return Outcome(error=type(error).__name__, message=str(error))
    except MemoryError:
        return Outcome(message="reading the page takes more memory than WORKER_MAX_MB allows")
    except Exception as error:
        trace = "".join(traceback.format_tb(error.__traceback__, -10))  # the error's text may quote the page
        return Outcome(message=f"the page could not be read ({type(error).__name__})", trace=trace)
    if not job.options.links:  # only a crawl compares bodies
        return Outcome(document)
    fingerprint = hashlib.sha1(job.body, usedforsecurity=False).hexdigest()
    return Outcome(msgspec.structs.replace(document, fingerprint=fingerprint))


def _send(replies: BinaryIO, outcome: Outcome) -> None:
    message = msgspec.msgpack.encode(outcome)
    replies.write(LENGTH.pack(len(message)) + message)
    replies.flush()


def _die_in(seconds: int) -> None:
    """The pool kills a worker that overruns. This is for when the pool itself was killed. 0 calls it off."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _restrain(max_mb: int) -> None:
    if sys.platform == "linux":
        import resource

        os.nice(4)  # on full CPUs the server goes first, since every request waits for it
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = max_mb << 20 if hard == resource.RLIM_INFINITY else min(max_mb << 20, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except (BrokenPipeError, msgspec.DecodeError):
        os._exit(0)  # the pool is gone
