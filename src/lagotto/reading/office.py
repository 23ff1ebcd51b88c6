"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files."""

import re

import anydoc
from msgspec.structs import replace

from lagotto.errors import Unreadable
from lagotto.reading.html.writer import convert
from lagotto.reading.raw_file import RawFile
from lagotto.reading.text import file_document
from lagotto.types import Document

_HEADING = re.compile(r"^#{1,2} +(.+)", re.MULTILINE)


def read_office(file: RawFile) -> Document:
    markdown = _to_markdown(file.body)
    if not markdown:
        raise Unreadable("the document holds no text")
    heading = _HEADING.search(markdown, 0, 2000)
    title = _to_plain_text(heading[1], file.url) if heading else ""
    document = file_document(file.url, title, markdown, file.options, markdown=True)
    if file.options.content and file.options.format == "text":
        return replace(document, content=_to_plain_text(markdown, file.url))
    return document


def _to_markdown(body: bytes) -> str:
    try:
        return anydoc.to_markdown_bytes(body, ocr="reject").replace("\0", "").strip()
    except anydoc.EncryptedError:
        raise Unreadable("the document is protected by a password") from None
    except anydoc.ResourceLimitError:
        raise Unreadable("the document unpacks to more than can be read safely") from None
    except anydoc.UnsupportedError:
        raise Unreadable(
            "the response is an archive or a damaged document, which cannot be read as text"
        ) from None
    except anydoc.ConvertError:
        raise Unreadable("the document is damaged or incomplete") from None


def _to_plain_text(markdown: str, url: str) -> str:
    from markdown_it import MarkdownIt

    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return convert(html, url, "text")
