"""RSS and Atom feeds: each entry as a heading, a date and its text."""

from html import escape

from turbohtml import parse
from turbohtml.extract import Entry, feed

from lagotto import urls
from lagotto.reading.dates import parse_date
from lagotto.reading.html.links import CONTEXT_LENGTH
from lagotto.reading.html.writer import convert
from lagotto.reading.text import unique_links
from lagotto.types import Document, Link, ReadOptions


def read_feed(text: str, url: str, options: ReadOptions) -> Document | None:
    """None for XML that only looks like a feed."""
    found = feed(text.lstrip())
    if found is None or not (found.entries or found.title):
        return None
    title = " ".join((found.title or "").split())
    content = ""
    if options.content:
        blocks = [convert(f"<h1>{escape(title)}</h1>{found.description or ''}", url, options.format)]
        blocks += (_write(entry, url, options) for entry in found.entries)
        content = "\n\n".join(filter(None, blocks))
    links = (
        unique_links(filter(None, (_link(entry, url, options) for entry in found.entries)))
        if options.links
        else ()
    )
    return Document(url, "file", title, content, parse_date(found.updated), links=links)


def _write(entry: Entry, url: str, options: ReadOptions) -> str:
    target = urls.resolve(url, entry.link or "") or url
    title = escape(entry.title or entry.link or "")
    heading = f'<a href="{escape(target)}">{title}</a>' if entry.link else title
    moment = parse_date(entry.published or entry.updated)
    byline = ", ".join(filter(None, (moment.date().isoformat() if moment else "", entry.author)))
    body = entry.content if isinstance(entry.content, str) else entry.summary
    return convert(f"<h2>{heading}</h2><p>{escape(byline)}</p>{body or ''}", target, options.format)


def _link(entry: Entry, url: str, options: ReadOptions) -> Link | None:
    if not entry.link or not (target := urls.resolve(url, entry.link)):
        return None
    summary = " ".join(parse(entry.summary or "").text.split()) if options.link_context else ""
    return Link(
        urls.without_fragment(target), " ".join((entry.title or "").split()), summary[:CONTEXT_LENGTH]
    )
