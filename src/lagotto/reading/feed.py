"""RSS and Atom feeds: each entry as a heading, a date and its text."""

from collections.abc import Iterable, Iterator
from html import escape

from turbohtml import parse
from turbohtml.extract import Entry, feed

from lagotto import urls
from lagotto.reading.dates import parse_date
from lagotto.reading.html.links import CONTEXT_LENGTH
from lagotto.reading.html.writer import convert
from lagotto.reading.raw_file import RawFile
from lagotto.reading.text import unique_links
from lagotto.types import Document, Link, ReadOptions


def read_feed(file: RawFile) -> Document | None:
    """None for XML that only looks like a feed."""
    url, options = file.url, file.options
    parsed = feed(file.text.lstrip())
    if parsed is None or not (parsed.entries or parsed.title):
        return None
    title = _one_line(parsed.title)
    blocks = []
    if options.content:
        blocks.append(convert(f"<h1>{escape(title)}</h1>{parsed.description or ''}", url, options.format))
        blocks += [_write_entry(entry, url, options) for entry in parsed.entries]
    content = "\n\n".join(block for block in blocks if block)
    links = unique_links(_links(parsed.entries, url, options)) if options.links else ()
    return Document(url, "file", title, content, parse_date(parsed.updated), links=links)


def _write_entry(entry: Entry, url: str, options: ReadOptions) -> str:
    target = urls.resolve(url, entry.link or "") or url
    heading = escape(entry.title or entry.link or "")
    if entry.link:
        heading = f'<a href="{escape(target)}">{heading}</a>'
    byline = []
    if moment := parse_date(entry.published or entry.updated):
        byline.append(moment.date().isoformat())
    if entry.author:
        byline.append(entry.author)
    body = entry.content if isinstance(entry.content, str) else entry.summary
    return convert(
        f"<h2>{heading}</h2><p>{escape(', '.join(byline))}</p>{body or ''}", target, options.format
    )


def _links(entries: Iterable[Entry], url: str, options: ReadOptions) -> Iterator[Link]:
    for entry in entries:
        if entry.link and (target := urls.resolve(url, entry.link)):
            summary = _one_line(parse(entry.summary or "").text) if options.link_context else ""
            yield Link(urls.without_fragment(target), _one_line(entry.title), summary[:CONTEXT_LENGTH])


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())
