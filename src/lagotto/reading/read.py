"""The one entry to reading: tell what a response is, and hand it to the reader for that.

The bytes are believed before the header, since servers mislabel files.
"""

import re
import zlib

from msgspec.structs import replace
from w3lib.encoding import html_to_unicode

from lagotto.errors import Unreadable
from lagotto.reading.feed import read_feed
from lagotto.reading.html.page import read_html
from lagotto.reading.sitemap import read_sitemap
from lagotto.reading.text import read_text
from lagotto.types import Document, Notice, ReadOptions

MAX_INFLATED = 50 * 1024 * 1024  # the sitemap protocol's own limit

_PDF = re.compile(rb"%PDF-\d\.\d[ \t]*[\r\n%]")
_OFFICE = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_ROOT = re.compile(
    r"(?:\s|\ufeff|<\?[^>]*>|<!--.*?-->|<!doctype\s(?!html)[^>]*>)*+<([!\w:.-]+)", re.IGNORECASE | re.DOTALL
)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe|a|b|i|div|span)(\s[^<>]*)?/>")
_MEDIA = ("image/", "audio/", "video/", "font/")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")
_HTML_ROOTS = frozenset(
    ("head", "body", "title", "meta", "script", "div", "p", "h1", "table", "a", "main", "article")
)


def read(
    body: bytes, content_type: str, url: str, options: ReadOptions, *, cut: bool = False, seconds: float = 30
) -> Document:
    """`cut` says that the body stops at the size cap. Work that can stop early does so within `seconds`."""
    truncated = "the page is larger than FETCH_MAX_BYTES, so this is only its first part" if cut else None
    if body.startswith(b"\x1f\x8b"):
        body, whole = _inflate(body)
        content_type = "" if "zip" in content_type.lower() else content_type
        if not whole:
            truncated = truncated or "the compressed file is incomplete, or too large to unpack in full"
    pdf = _is_pdf(body)
    if truncated and (pdf or body.startswith(_OFFICE)):
        raise Unreadable("the file is larger than FETCH_MAX_BYTES, and a part of it cannot be read alone")
    # The readers of these two are slow to import, and most workers never need them.
    if pdf:
        from lagotto.reading.pdf.document import read_pdf

        return read_pdf(body, url, options, seconds)
    if body.startswith(_OFFICE):
        from lagotto.reading.office import read_office

        return read_office(body, url, options)
    document = _read_characters(body, content_type, url, options)
    if truncated:
        return replace(document, notices=(Notice("truncated", f"truncated: {truncated}"),))
    return document


def _read_characters(body: bytes, content_type: str, url: str, options: ReadOptions) -> Document:
    media_type = content_type.partition(";")[0].partition(",")[0].strip().lower()
    text = html_to_unicode(content_type, body, url=url)[1]
    if not text or text.isspace():
        raise Unreadable("the response is empty")
    opening = text[:4096]
    found = _ROOT.match(opening)
    root = found[1].lower() if found else ""
    if not root and _is_binary(opening, media_type):
        label = f" ({media_type[:60]})" if media_type.startswith((*_MEDIA, "application/")) else ""
        raise Unreadable(f"the response is binary data{label}, not text or a document that can be read")
    if root.rpartition(":")[2] in ("urlset", "sitemapindex"):
        return read_sitemap(text, root, url, options)
    if root in ("rss", "feed", "rdf:rdf") and (feed := read_feed(text, url, options)):
        return feed
    if _is_html(text, root, media_type):
        # To an HTML parser, `<script/>` would be open for the rest of the page.
        if media_type.endswith("xml"):
            text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
        return read_html(text, url, options)
    return read_text(text.replace("\0", ""), media_type, url, options)


def _is_html(text: str, root: str, media_type: str) -> bool:
    if media_type in _HTML_TYPES:
        # Scripts answer as text/html unless told otherwise, even with JSON or plain lines.
        opening = text[:100].lstrip()
        is_json = opening.startswith(("{", "[")) and text.rstrip().endswith(("}", "]"))
        return not is_json and ("<" in text or "&" in text)
    if root in ("html", "!doctype"):
        return media_type in _UNTYPED or media_type.endswith("xml")
    return root in _HTML_ROOTS and media_type in _UNTYPED


def _is_pdf(body: bytes) -> bool:
    """Readers allow a little rubbish before the signature, but a page that quotes it is no PDF."""
    if body.startswith(b"%PDF-"):
        return True
    return _PDF.search(body, 0, 1024) is not None and body[-1024:].rstrip(b"\0 \r\n").endswith(b"%%EOF")


def _is_binary(opening: str, media_type: str) -> bool:
    controls = len(_CONTROL.findall(opening))
    return controls > (0 if media_type.startswith(_MEDIA) else max(1, len(opening) // 100))


def _inflate(body: bytes) -> tuple[bytes, bool]:
    """The file's data, and whether that is all. A gzip file may be several joined end to end (RFC 1952)."""
    data = bytearray()
    position = 0
    while body.startswith(b"\x1f\x8b", position):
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
