"""The one entry to reading: tell what a response is, and hand it to the reader for that."""

import re

import turbohtml
from w3lib.encoding import html_to_unicode

from lagotto import urls
from lagotto.errors import NeedsBrowser, Unreadable
from lagotto.types import Document, Link, ReadOptions


def read(
    body: bytes, content_type: str, url: str, options: ReadOptions, *, cut: bool = False, seconds: float = 30
) -> Document:
    text = html_to_unicode(content_type, body)[1]
    truncated = "the page is larger than FETCH_MAX_BYTES" if cut else None
    if "\0" in text or not text.strip():
        raise Unreadable("the response holds no text")
    if root := re.search(r"<(urlset|sitemapindex)\b", text[:2000]):
        found = (urls.resolve(url, turbohtml.unescape(loc)) for loc in re.findall(r"<loc>([^<]*)", text))
        entries = tuple(Link(entry) for entry in found if entry)
        return Document(url, "sitemap" if root[1] == "urlset" else "sitemap-index", links=entries)
    if content_type and "html" not in content_type.lower():
        return Document(url, "file", content=text, truncated=truncated)
    page = turbohtml.parse(text)
    base = page.base_url(url)
    if refresh := page.meta_refresh(url):
        return Document(url, refresh=urls.resolve(base, refresh[1]))
    title = page.select_one("title")
    scripted = page.select_one("script")
    page.remove("head, script, style, noscript")
    if scripted and len(page.text.strip()) < 20:
        raise NeedsBrowser("the page needs JavaScript to show its content")
    links: dict[str, Link] = {}
    for anchor in page.select("a[href]"):
        if target := urls.resolve(base, anchor.attr("href") or ""):
            anchor.attrs["href"] = target
            target = urls.without_fragment(target)
            in_content = not anchor.closest("nav, header, footer, aside")
            links.setdefault(target, Link(target, " ".join(anchor.text.split()), in_content=in_content))
    main = page.select_one("main, article") or page
    content = main.to_markdown() if options.format == "markdown" else main.to_text()
    return Document(
        url,
        title=title.text.strip() if title else "",
        content=content if options.content else "",
        links=tuple(links.values()) if options.links else (),
        truncated=truncated,
    )
