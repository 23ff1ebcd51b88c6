"""How each type of file is recognised. Bytes are believed before the header, as servers mislabel files."""

import re

from lagotto.reading.raw_file import OPENING_LENGTH, RawFile

MEDIA_TYPES = ("image/", "audio/", "video/", "font/")

_PDF_SIGNATURE = re.compile(rb"%PDF-\d\.\d[ \t]*[\r\n%]")
_OFFICE_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")  # zip, the older container, and RTF
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_UNTYPED = ("", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*")
_HTML_ROOTS = frozenset(
    ("head", "body", "title", "meta", "script", "div", "p", "h1", "table", "a", "main", "article")
)


def is_pdf(file: RawFile) -> bool:
    """Viewers allow a little rubbish before the signature, but a page that quotes it is no PDF."""
    if file.body.startswith(b"%PDF-"):
        return True
    ending = file.body[-1024:].rstrip(b"\0 \r\n")
    return _PDF_SIGNATURE.search(file.body, 0, 1024) is not None and ending.endswith(b"%%EOF")


def is_office(file: RawFile) -> bool:
    return file.body.startswith(_OFFICE_SIGNATURES)


def is_empty(file: RawFile) -> bool:
    return not file.text or file.text.isspace()


def is_binary(file: RawFile) -> bool:
    """Text may have a stray control character, unless its header too says that it is no text."""
    if file.root:
        return False
    opening = file.text[:OPENING_LENGTH]
    allowed = 0 if file.media_type.startswith(MEDIA_TYPES) else max(1, len(opening) // 100)
    return len(_CONTROL_CHARACTER.findall(opening)) > allowed


def is_sitemap(file: RawFile) -> bool:
    _, _, name = file.root.rpartition(":")
    return name in ("urlset", "sitemapindex")


def is_feed(file: RawFile) -> bool:
    return file.root in ("rss", "feed", "rdf:rdf")


def is_html(file: RawFile) -> bool:
    if file.media_type in _HTML_TYPES:
        # Scripts answer as text/html unless told otherwise, even with JSON or plain lines.
        has_markup = "<" in file.text or "&" in file.text
        return has_markup and not _looks_like_json(file.text)
    if file.root in ("html", "!doctype"):
        return file.media_type in _UNTYPED or file.media_type.endswith("xml")
    return file.root in _HTML_ROOTS and file.media_type in _UNTYPED


def _looks_like_json(text: str) -> bool:
    return text[:100].lstrip().startswith(("{", "[")) and text.rstrip().endswith(("}", "]"))
