"""The gzip and deflate content codings, in all the forms in which sites send them.

The HTTP library's own decoders stop silently after the first gzip member, and refuse raw deflate.
"""

import zlib

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP, _ZLIB, _RAW_DEFLATE = 31, 15, -15  # as zlib's `wbits`
_STEP_BYTES = 16_384  # zlib copies all the input that follows a member, so it is given little at a time


class Inflater:
    """An incremental decoder that tells the form by the bytes, and stops one byte past `limit`."""

    def __init__(self, limit: int) -> None:
        self._room = limit + 1
        self._member: zlib._Decompress | None = None
        self._undecided = b""  # the start of a member, too short yet to tell its form
        self._ended = False  # what follows the last member is padding

    @property
    def finished(self) -> bool:
        """Whether the input so far stops at the end of the data, and not within it."""
        return self._member is not None and self._member.eof

    def feed(self, data: bytes) -> bytes:
        """The next decoded bytes. Raises `zlib.error` if the data is damaged."""
        data, self._undecided = self._undecided + data, b""
        decoded = []
        position = 0
        while position < len(data) and self._room and not self._ended:
            step = data[position : position + _STEP_BYTES]
            if self._member is None or self._member.eof:
                self._begin_member(step)
            if self._member is None or self._member.eof:
                break
            decoded.append(self._member.decompress(step, self._room))
            self._room -= len(decoded[-1])
            position += len(step) - len(self._member.unused_data)
        return b"".join(decoded)

    def _begin_member(self, start: bytes) -> None:
        if len(start) < len(_GZIP_MAGIC):
            self._undecided = start
        elif start.startswith(_GZIP_MAGIC):
            self._member = zlib.decompressobj(_GZIP)
        elif self._member is not None:
            self._ended = True
        else:
            self._member = zlib.decompressobj(_ZLIB if _is_zlib_header(start) else _RAW_DEFLATE)


def _is_zlib_header(start: bytes) -> bool:
    """RFC 1950: the method is 8, and the first two bytes are a multiple of 31."""
    return start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
