"""Text files, which come back unchanged, with the links that they hold."""

import re
from collections.abc import Iterable, Iterator

from lagotto import urls
from lagotto.reading.html.links import CONTEXT_LENGTH
from lagotto.types import Document, Link, ReadOptions

_LINK = re.compile(
    r"(?P<image>!?)\[(?P<text>[^\[\]\n]{0,300})\]\(<?(?P<target>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})"
    r"|(?P<bare>https?://[^\s<>\"'`\\|，。、）]+)"
)
_HEADING = re.compile(r"\A\s*(?:---\r?\n.*?\n---\s*)?# +([^\r\n]+)", re.DOTALL)


def read_text(text: str, media_type: str, url: str, options: ReadOptions) -> Document:
    # In source code `# ...` is a comment and `a[i](x)` is a call.
    name = urls.split(url).path.rpartition("/")[2].lower()
    prose = "markdown" in media_type or name.endswith((".md", ".mdx", ".markdown", ".txt"))
    prose = prose or ("." not in name and media_type in ("text/plain", ""))
    heading = _HEADING.match(text[:4000]) if prose else None
    return file_document(url, heading[1].strip() if heading else "", text, options, markdown=prose)


def file_document(url: str, title: str, content: str, options: ReadOptions, *, markdown: bool) -> Document:
    links = once(_links(content, url, markdown, options.link_context)) if options.links else ()
    return Document(url, "file", title, content if options.content else "", links=links)


def once(links: Iterable[Link]) -> tuple[Link, ...]:
    first: dict[str, Link] = {}
    for link in links:
        first.setdefault(link.url, link)
    return tuple(first.values())


def _links(text: str, base: str, markdown: bool, context: bool) -> Iterator[Link]:
    for found in _LINK.finditer(text):
        reference = found["target"] or _without_punctuation(found["bare"])
        if found["image"] or not (markdown or reference.startswith("http")):
            continue
        if url := urls.resolve(base, reference):
            around = ""
            if context:
                before = text[max(0, found.start() - CONTEXT_LENGTH // 3) : found.start()].rpartition("\n")[2]
                after = text[found.end() : found.end() + CONTEXT_LENGTH // 2].partition("\n")[0]
                around = " ".join(f"{before} {found['text'] or ''} {after.removeprefix(')')}".split())
            yield Link(urls.without_fragment(url), found["text"] or "", around)


def _without_punctuation(url: str) -> str:
    """A sentence's full stop or closing bracket is no part of the address before it."""
    url = url.rstrip(".,;:!?*]}")
    return url[:-1].rstrip(".,;:!?") if url.endswith(")") and url.count(")") > url.count("(") else url
