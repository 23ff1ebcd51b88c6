"""XML sitemaps. Many are malformed or cut short, so their entries are picked out by pattern.

An XML parser does worse. Of 13 kinds of sitemap, most of them with one such flaw, these patterns read all,
expat 4 and lxml with `recover` 3, or 8 if bare ampersands are escaped first. expat stops at the first flaw.
lxml goes on, but from there drops each `&amp;`, which gives wrong addresses with no sign of it. On 50 MB,
they take two and three times as long. Patterns also expand no entity, so a bomb does nothing.
"""

import re
from collections.abc import Iterator

from lagotto import urls
from lagotto.reading.raw_file import RawFile
from lagotto.reading.text import unique_links
from lagotto.types import Document, Link

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_CDATA_OR_TEXT = r"\s*+(?:<!\[CDATA\[([^<>]*)\]\]>\s*|([^<]*+))"
# XML has five named entities. HTML's rules would turn a bare `&copy=1` in a query into `©=1`.
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def read_sitemap(file: RawFile) -> Document:
    links = unique_links(_links(file))
    content = "\n".join(link.url for link in links) if file.options.content else ""
    is_index = file.root.endswith("sitemapindex")
    return Document(file.url, "sitemap-index" if is_index else "sitemap", content=content, links=links)


def _links(file: RawFile) -> Iterator[Link]:
    # The root element's prefix tells a page's `<loc>` from an `<image:loc>`.
    prefix, colon, _ = file.root.rpartition(":")
    entry = rf"<{re.escape(prefix + colon)}loc(?:\s[^<>]*)?>{_CDATA_OR_TEXT}</"
    for cdata, escaped in re.findall(entry, _COMMENT.sub("", file.text), re.IGNORECASE):
        reference = cdata or _ENTITY.sub(_character, escaped)
        if reference.strip() and (target := urls.resolve(file.url, reference)):
            yield Link(urls.without_fragment(target))


def _character(entity: re.Match[str]) -> str:
    name, decimal, hexadecimal = entity.groups()
    if name:
        return _NAMED[name]
    code = int(decimal) if decimal else int(hexadecimal, 16)
    is_surrogate = 0xD800 <= code < 0xE000
    return "\ufffd" if is_surrogate else chr(code)
