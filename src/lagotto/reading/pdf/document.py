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
from lagotto.reading.raw_file import RawFile
from lagotto.reading.text import file_document
from lagotto.types import Document, Notice

_READING_SHARE = 0.7  # of the time allowed; the rest is for joining the lines and handing them over
_NO_TITLE = re.compile(
    r"untitled.*|microsoft \w+ - .*|.*\.(?:docx?|pdf|dvi|tex|indd|pptx?|qxd)|", re.IGNORECASE
)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32)])
_CLEANING = _LIGATURES | _CONTROLS


def read_pdf(file: RawFile) -> Document:
    stop = time.monotonic() + file.seconds * _READING_SHARE
    with closing(_open(file.body)) as pdf:
        total = len(pdf)
        title, created = _stated(pdf, "Title"), _stated(pdf, "CreationDate")
        pages: list[list[PdfLine]] = []
        damaged = 0
        for number in range(total):
            if pages and time.monotonic() > stop:
                break
            try:
                with closing(pdf[number]) as page:
                    pages.append(lines_of(page))
            except pypdfium2.PdfiumError:
                pages.append([])
                damaged += 1
    paragraphs = paragraphs_of(pages)
    mark = "## " if file.options.format == "markdown" else ""
    blocks = [mark + paragraph.text if paragraph.heading else paragraph.text for paragraph in paragraphs]
    content = "\n\n".join(blocks).translate(_CLEANING)
    if not any(map(str.isalpha, content)) and len(content) < 10 * len(pages):
        scanned = "holds only images, such as scanned pages, and Lagotto does no OCR"
        raise Unreadable(f"the PDF has no text to read: it {'is damaged' if damaged else scanned}")
    if _NO_TITLE.fullmatch(title):
        title = _largest(paragraphs[:10]).translate(_CLEANING)
    document = file_document(file.url, title, content, file.options, markdown=False)
    return replace(document, published=_date(created), notices=_missing(pages, total, damaged))


def _open(body: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Unreadable("the PDF is protected by a password") from None
        raise Unreadable("the PDF is damaged or incomplete") from None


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
    blank = pages.count([])
    if total > 2 and 2 * blank >= total:
        reason = f"{blank} of the PDF's {total} pages have no text, and may be scanned images"
        return (Notice("unreadable", f"truncated: {reason}"),)
    return ()


def _largest(paragraphs: list[PdfParagraph]) -> str:
    short = [each for each in paragraphs if len(each.text) < 200]
    return " ".join(max(short, key=lambda each: round(each.size)).text.split()) if short else ""


def _date(stamp: str) -> datetime | None:
    day = re.match(r"(?:D:)?(\d{8})", stamp)
    return parse_date(day[1]) if day else None
