"""The one entry to reading: the table of file types, and the function that goes through it.

To add a type, write a function that recognises it in `sniffing.py` and one that reads it, and list them here.
"""

from collections.abc import Callable
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from lagotto.errors import Unreadable
from lagotto.reading import sniffing
from lagotto.reading.compressed import GZIP_SIGNATURE, inflate
from lagotto.reading.feed import read_feed
from lagotto.reading.html.page import read_web_page
from lagotto.reading.raw_file import RawFile
from lagotto.reading.sitemap import read_sitemap
from lagotto.reading.text import read_text
from lagotto.types import Document, Notice, ReadOptions


class FileType(Struct, frozen=True):
    """One type of file: how it is recognised, and how it is read."""

    matches: Callable[[RawFile], bool]
    read: Callable[[RawFile], Document | None]  # None if it only looked like this type
    needs_whole_file: bool = False


# The readers of these two are slow to import, and most processes never need them.
def _read_pdf(file: RawFile) -> Document:
    from lagotto.reading.pdf.document import read_pdf

    return read_pdf(file)


def _read_office(file: RawFile) -> Document:
    from lagotto.reading.office import read_office

    return read_office(file)


def _refuse_empty(file: RawFile) -> NoReturn:
    raise Unreadable("the response is empty")


def _refuse_binary(file: RawFile) -> NoReturn:
    is_telling = file.media_type.startswith((*sniffing.MEDIA_TYPES, "application/"))
    label = f" ({file.media_type[:60]})" if is_telling else ""
    raise Unreadable(f"the response is binary data{label}, not text or a document that can be read")


# The first that matches is used, so binary types go before `is_binary`. What none matches is plain text.
FILE_TYPES = (
    FileType(sniffing.is_pdf, _read_pdf, needs_whole_file=True),
    FileType(sniffing.is_office, _read_office, needs_whole_file=True),
    FileType(sniffing.is_empty, _refuse_empty),
    FileType(sniffing.is_binary, _refuse_binary),
    FileType(sniffing.is_sitemap, read_sitemap),
    FileType(sniffing.is_feed, read_feed),
    FileType(sniffing.is_html, read_web_page),
)


def read(
    body: bytes, content_type: str, url: str, options: ReadOptions, *, cut: bool = False, seconds: float = 30
) -> Document:
    """`cut` says that the body stops at the size cap. Work that can stop early does so within `seconds`."""
    why_partial = "the page is larger than FETCH_MAX_BYTES" if cut else ""
    if body.startswith(GZIP_SIGNATURE):
        body, is_whole = inflate(body)
        if "zip" in content_type.lower():
            content_type = ""  # it named the packing, and says nothing of what was packed
        if not is_whole and not why_partial:
            why_partial = "the compressed file is incomplete, or too large to unpack in full"
    document = _read_by_type(RawFile(body, content_type, url, options, seconds), why_partial)
    if not why_partial:
        return document
    truncated = Notice("truncated", f"truncated: {why_partial}, so this is only its first part")
    return replace(document, notices=(*document.notices, truncated))


def _read_by_type(file: RawFile, why_partial: str) -> Document:
    for file_type in FILE_TYPES:
        if not file_type.matches(file):
            continue
        if why_partial and file_type.needs_whole_file:
            raise Unreadable(f"{why_partial}, and a part of such a file cannot be read alone")
        if document := file_type.read(file):
            return document
    return read_text(file)
