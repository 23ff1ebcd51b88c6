"""XML sitemaps. Many are malformed or cut short, so their entries are picked out rather than parsed."""

import re

from lagotto import urls
from lagotto.reading.text import unique_links
from lagotto.types import Document, Link, ReadOptions

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# XML has five named entities. HTML's rules would turn a bare `&copy=1` in a query into `©=1`.
_ENTITY = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


def read_sitemap(text: str, root: str, url: str, options: ReadOptions) -> Document:
    """`root` is the root element's name. Its prefix tells a page's `<loc>` from an `<image:loc>`."""
    prefix, colon, name = root.rpartition(":")
    entry = rf"<{re.escape(prefix + colon)}loc(?:\s[^<>]*)?>\s*+(?:<!\[CDATA\[([^<>]*)\]\]>\s*|([^<]*+))</"
    references = (
        literal or _ENTITY.sub(_character, escaped)
        for literal, escaped in re.findall(entry, _COMMENT.sub("", text), re.IGNORECASE)
    )
    targets = (urls.resolve(url, reference) for reference in references if reference.strip())
    links = unique_links(Link(urls.without_fragment(target)) for target in targets if target)
    content = "\n".join(link.url for link in links) if options.content else ""
    return Document(
        url, "sitemap" if name.lower() == "urlset" else "sitemap-index", content=content, links=links
    )


def _character(entity: re.Match[str]) -> str:
    if entity[1]:
        return _NAMED[entity[1]]
    code = int(entity[2]) if entity[2] else int(entity[3], 16)
    return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)
