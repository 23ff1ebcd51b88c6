"""Word, PowerPoint, Excel, OpenDocument, RTF and EPUB files."""

import re

import anydoc
from msgspec.structs import replace

from lagotto.errors import Unreadable
from lagotto.reading.html.writer import convert
from lagotto.reading.text import file_document
from lagotto.types import Document, ReadOptions

_HEADING = re.compile(r"^#{1,2} +(.+)", re.MULTILINE)


def read_office(body: bytes, url: str, options: ReadOptions) -> Document:
    try:
        markdown = anydoc.to_markdown_bytes(body, ocr="reject").replace("\0", "").strip()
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
    if not markdown:
        raise Unreadable("the document holds no text")
    heading = _HEADING.search(markdown, 0, 2000)
    document = file_document(
        url, _plain(heading[1], url) if heading else "", markdown, options, markdown=True
    )
    if options.content and options.format == "text":
        return replace(document, content=_plain(markdown, url))
    return document


def _plain(markdown: str, url: str) -> str:
    from markdown_it import MarkdownIt

    return convert(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown), url, "text")
