"""Files that are themselves gzip, such as `sitemap.xml.gz`."""

import zlib

from lagotto.errors import Unreadable

GZIP_SIGNATURE = b"\x1f\x8b"
MAX_INFLATED = 50 * 1024 * 1024  # the sitemap protocol's own limit


def inflate(body: bytes) -> tuple[bytes, bool]:
    """The file's data, and whether that is all. A gzip file may be several joined end to end (RFC 1952)."""
    data = bytearray()
    position = 0
    while body.startswith(GZIP_SIGNATURE, position):
        member = zlib.decompressobj(wbits=31)
        while not member.eof:
            # In steps, because zlib copies all the input that follows a member.
            step = body[position : position + 4096]
            if not step or len(data) > MAX_INFLATED:
                return bytes(data[:MAX_INFLATED]), False
            try:
                data += member.decompress(step)
            except zlib.error:
                raise Unreadable("the gzip file is damaged") from None
            position += len(step) - len(member.unused_data)
    return bytes(data[:MAX_INFLATED]), len(data) <= MAX_INFLATED
