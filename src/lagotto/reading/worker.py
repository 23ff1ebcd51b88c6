"""The program of a reading process. It imports `reading` alone, and nothing of the server."""

import gc
import hashlib
import os
import sys
import time

from msgspec.structs import replace

from lagotto.reading.html.model import shipped_classifier
from lagotto.reading.read import read
from lagotto.reading.request import MAX_READ_SECONDS, ReadRequest
from lagotto.runtime.child import ParentConnection
from lagotto.types import Document

_SHARE_OF_TIME = 0.7  # for a long file's pages; the rest is for putting them together


def main() -> None:
    parent = ParentConnection()
    if sys.platform == "linux":
        os.nice(4)  # on full CPUs the server goes first, since every request waits for it
    shipped_classifier()  # now, so that no caller waits for it
    gc.freeze()
    gc.set_threshold(50_000)  # a page makes many short-lived objects and few cycles
    parent.serve(ReadRequest, _read)


def _read(request: ReadRequest) -> Document:
    time_left = max(0, request.deadline - time.monotonic())
    seconds = _SHARE_OF_TIME * min(time_left, MAX_READ_SECONDS)
    document = read(
        request.body, request.content_type, request.url, request.options, cut=request.cut, seconds=seconds
    )
    if not request.options.links:  # only a crawl compares bodies
        return document
    return replace(document, fingerprint=hashlib.sha1(request.body, usedforsecurity=False).hexdigest())


if __name__ == "__main__":
    main()
