"""What the pool asks of a reading process."""

from msgspec import Struct

from lagotto.types import ReadOptions

MAX_READ_SECONDS = 30


class ReadRequest(Struct, array_like=True):
    """One response to read."""

    body: bytes
    content_type: str
    url: str
    options: ReadOptions
    cut: bool  # whether the body stops at the size cap
    deadline: float  # on the monotonic clock, which all processes share
