"""What a child process and its parent say to each other: frames of a header and a MessagePack body."""

import re
import struct
from enum import IntEnum
from typing import Any, NamedTuple, Self

import msgspec

_HEADER = struct.Struct("!BQII")
HEADER_SIZE = _HEADER.size
_SURROGATE = re.compile("[\ud800-\udfff]")


class FrameKind(IntEnum):
    """What a frame is for. The parent sends the first two, and the child the rest."""

    REQUEST = 1
    PING = 2  # answered by an empty RESULT
    READY = 3
    PROGRESS = 4  # a percentage
    RESULT = 5
    ERROR = 6  # an ErrorReport


class FrameHeader(NamedTuple):
    """What comes before each body."""

    kind: int
    call_id: int
    timeout: int  # seconds after which the parent gives a request up
    length: int

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls(*_HEADER.unpack(data))


class ErrorReport(msgspec.Struct, array_like=True):
    """An exception, on its way to the parent."""

    name: str  # of its class
    cause: str = ""  # only of a LagottoError: another error's text may quote a page or a password
    fix: str = ""
    trace: str = ""


def encode_frame(kind: FrameKind, call_id: int = 0, message: object = None, timeout: int = 0) -> bytes:
    try:
        body = msgspec.msgpack.encode(message)
    except UnicodeEncodeError:
        body = msgspec.msgpack.encode(
            _without_surrogates(msgspec.to_builtins(message, builtin_types=[bytes]))
        )
    return _HEADER.pack(kind, call_id, timeout, len(body)) + body


def _without_surrogates(value: Any) -> Any:
    """Half of a surrogate pair is no character, and UTF-8 cannot carry it. Offsets stay the same."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {key: _without_surrogates(item) for key, item in value.items()}
    return value
