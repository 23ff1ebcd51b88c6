"""A PDF file as a Document."""

import re
import time
import unicodedata
from contextlib import closing
from datetime import datetime

import pypdfium2  # type: ignore[import-untyped]
from msgspec.structs import replace

from lagotto.errors import Unreadable
from lagotto.reading.dates import parse_date
from lagotto.reading.pdf.lines import PdfLine, lines_of
from lagotto.reading.pdf.paragraphs import PdfParagraph, paragraphs_of
from lagotto.reading.text import file_document
from lagotto.types import Document, Notice, ReadOptions

_READING_SHARE = 0.7  # of the time allowed; the rest is for joining the lines and handing them over
_NO_TITLE = re.compile(
    r"untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|dvi|tex|indd|pptx?|qxd)|", re.IGNORECASE
)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32)])


def read_pdf(body: bytes, url: str, options: ReadOptions, seconds: float) -> Document:
    stop = time.monotonic() + seconds * _READING_SHARE
    try:
        file = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise Unreadable(
            f"the PDF is {'protected by a password' if locked else 'damaged or incomplete'}"
        ) from None
    with closing(file):
        total = len(file)
        title, made = _stated(file, "Title"), _stated(file, "CreationDate")
        pages: list[list[PdfLine]] = []
        damaged = 0
        while len(pages) < total and not (pages and time.monotonic() > stop):
            try:
                with closing(file[len(pages)]) as page:
                    pages.append(lines_of(page))
            except pypdfium2.PdfiumError:
                pages.append([])
                damaged += 1
    paragraphs = paragraphs_of(pages)
    mark = "## " if options.format == "markdown" else ""
    content = "\n\n".join(mark * each.heading + each.text for each in paragraphs).translate(
        _LIGATURES | _CONTROLS
    )
    if not any(map(str.isalpha, content)) and len(content) < 10 * len(pages):
        cause = (
            "is damaged" if damaged else "holds only images, such as scanned pages, and Lagotto does no OCR"
        )
        raise Unreadable(f"the PDF has no text to read: it {cause}")
    if _NO_TITLE.fullmatch(title):
        title = _largest(paragraphs[:10]).translate(_LIGATURES | _CONTROLS)
    document = file_document(url, title, content, options, markdown=False)
    return replace(document, published=_date(made), notices=_missing(pages, total, damaged))


def _stated(file: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return " ".join(file.get_metadata_value(key).replace("\0", "").split())
    except UnicodeDecodeError:
        return ""


def _missing(pages: list[list[PdfLine]], total: int, damaged: int) -> tuple[Notice, ...]:
    if len(pages) < total:
        reason = f"only the first {len(pages)} of the PDF's {total} pages could be read in the time allowed"
        return (Notice("timeout", f"truncated: {reason}"),)
    if damaged:
        return (Notice("unreadable", f"truncated: {damaged} of the PDF's {total} pages are damaged"),)
    if 2 * (blank := pages.count([])) >= total > 2:
        reason = f"{blank} of the PDF's {total} pages have no text, and may be scanned images"
        return (Notice("unreadable", f"truncated: {reason}"),)
    return ()


def _largest(paragraphs: list[PdfParagraph]) -> str:
    short = [each for each in paragraphs if len(each.text) < 200]
    return " ".join(max(short, key=lambda each: round(each.size)).text.split()) if short else ""


def _date(stamp: str) -> datetime | None:
    day = re.match(r"(?:D:)?(\d{8})", stamp)
    return parse_date(day[1]) if day else None
