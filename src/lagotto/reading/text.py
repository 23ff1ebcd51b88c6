"""Text files, which come back unchanged, with the links that they hold."""

import re
from collections.abc import Iterable, Iterator

from lagotto import urls
from lagotto.markdown import MarkdownLink, find_links, without_links
from lagotto.reading.html.links import CONTEXT_LENGTH
from lagotto.reading.raw_file import RawFile
from lagotto.types import Document, Link, ReadOptions

_BARE_URL = re.compile(r"https?://[^\s<>\"'`\\|，。、）]+")
_HEADING = re.compile(r"\A\s*(?:---\r?\n.*?\n---\s*)?# +([^\r\n]+)", re.DOTALL)


def read_text(file: RawFile) -> Document:
    text = file.text.replace("\0", "")
    markdown = _may_be_markdown(file)
    heading = _HEADING.match(text[:4000]) if markdown else None
    title = heading[1].strip() if heading else ""
    return file_document(file.url, title, text, file.options, markdown=markdown)


def file_document(url: str, title: str, content: str, options: ReadOptions, *, markdown: bool) -> Document:
    """The Document of any file that has become text. Relative links count only if it is `markdown`."""
    links = unique_links(_links(content, url, markdown, options.link_context)) if options.links else ()
    return Document(url, "file", title, content if options.content else "", links=links)


def unique_links(links: Iterable[Link]) -> tuple[Link, ...]:
    """The first link to each address."""
    first: dict[str, Link] = {}
    for link in links:
        first.setdefault(link.url, link)
    return tuple(first.values())


def _may_be_markdown(file: RawFile) -> bool:
    """As against source code, in which `# ...` is a comment and `a[i](x)` is a call."""
    name = urls.split(file.url).path.rpartition("/")[2].lower()
    if "markdown" in file.media_type or name.endswith((".md", ".mdx", ".markdown", ".txt")):
        return True
    return "." not in name and file.media_type in ("text/plain", "")


def _links(text: str, base: str, markdown: bool, with_context: bool) -> Iterator[Link]:
    for found in _written_links(text):
        if found.is_image or not (markdown or found.destination.startswith("http")):
            continue
        if url := urls.resolve(base, found.destination):
            label = without_links(found.label)  # a badge is an image within a link
            context = _words_around(text, found, label) if with_context else ""
            yield Link(urls.without_fragment(url), label, context)


def _written_links(text: str) -> Iterator[MarkdownLink]:
    """Markdown's links, and the bare addresses between them, in order."""
    position = 0
    for link in find_links(text):
        yield from _bare_urls(text, position, link.start)
        if link.destination:
            yield link
        position = link.end
    yield from _bare_urls(text, position, len(text))


def _bare_urls(text: str, start: int, end: int) -> Iterator[MarkdownLink]:
    for match in _BARE_URL.finditer(text, start, end):
        yield MarkdownLink(match.start(), match.end(), "", _without_punctuation(match[0]), is_image=False)


def _words_around(text: str, link: MarkdownLink, label: str) -> str:
    """The label with its neighbours on the same line."""
    before = text[max(0, link.start - CONTEXT_LENGTH // 3) : link.start].rpartition("\n")[2]
    after = text[link.end : link.end + CONTEXT_LENGTH // 2].partition("\n")[0]
    return " ".join(f"{before} {label} {after}".split())


def _without_punctuation(url: str) -> str:
    """A sentence's full stop or closing bracket is no part of the address before it."""
    url = url.rstrip(".,;:!?*]}")
    if url.endswith(")") and url.count(")") > url.count("("):
        return url[:-1].rstrip(".,;:!?")
    return url
