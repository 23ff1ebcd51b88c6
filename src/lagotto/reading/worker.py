"""A reading process: `python -m lagotto.reading.worker MAX_MB`.

It is an entry point of its own so that it imports `reading` alone, and never its caller's `__main__`.
"""

import faulthandler
import gc
import hashlib
import os
import sys
import traceback
from typing import BinaryIO

import msgspec

from lagotto.errors import Unreadable
from lagotto.reading.messages import LENGTH, Job, Outcome
from lagotto.reading.read import read

_ORPHAN_GRACE = 10


def main(max_mb: int) -> None:
    # Whatever a library prints must not get into the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _cap_memory(max_mb)
    gc.freeze()
    gc.set_threshold(50_000)  # a page makes many short-lived objects and few cycles
    jobs = msgspec.msgpack.Decoder(Job)
    _send(replies, Outcome())  # ready
    while header := sys.stdin.buffer.read(LENGTH.size):
        job = jobs.decode(sys.stdin.buffer.read(*LENGTH.unpack(header)))
        # The pool kills a worker that overruns. This is for when the pool itself was killed.
        faulthandler.dump_traceback_later(2 * job.seconds + _ORPHAN_GRACE, exit=True)
        _send(replies, _work(job))
        faulthandler.cancel_dump_traceback_later()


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
    fingerprint = hashlib.sha1(job.body, usedforsecurity=False).hexdigest()
    return Outcome(msgspec.structs.replace(document, fingerprint=fingerprint))


def _send(replies: BinaryIO, outcome: Outcome) -> None:
    message = msgspec.msgpack.encode(outcome)
    replies.write(LENGTH.pack(len(message)) + message)
    replies.flush()


def _cap_memory(max_mb: int) -> None:
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        cap = max_mb << 20 if hard == resource.RLIM_INFINITY else min(max_mb << 20, hard)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except (BrokenPipeError, msgspec.DecodeError):
        os._exit(0)  # the pool is gone
