"""What the pool and its workers say to each other: MessagePack, each message after its length."""

import struct

from msgspec import Struct

from lagotto.types import Document, ReadOptions

LENGTH = struct.Struct("!I")


class Job(Struct, array_like=True):
    body: bytes
    content_type: str
    url: str
    options: ReadOptions
    cut: bool
    seconds: float


class Outcome(Struct, array_like=True):
    document: Document | None = None
    error: str = ""  # the name of a kind of Unreadable
    message: str = ""
    trace: str = ""  # of an error that we did not foresee, for the log
