"""From an engine's loose fields to clean hits."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from lagotto import urls
from lagotto.errors import BadUrl
from lagotto.sources.dates import read_date
from lagotto.types import Hit

_MAX_TITLE = 500
_MAX_SNIPPET = 5000
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_HIGHLIGHT = re.compile(r'</?(?:b|strong|span)(?: class="searchmatch")?>')
# The click counters of advertisements, which any source that scrapes these engines may pass on.
_ADVERTISEMENT = re.compile(
    r"https?://(?:[\w-]+\.)*"
    r"(?:duckduckgo\.com/y\.js|bing\.com/acli?c?k|search\.yahoo\.com/(?:rdclks|cbclk)|search\.brave\.com/a/)"
)


def make_hit(
    url: Any, title: Any = None, snippet: Any = None, *, published: Any = None, image: Any = None
) -> Hit | None:
    """A field of the wrong kind is left empty. What has no web address, or is an advertisement, is no hit."""
    address = _web_address(url)
    if address is None or is_advertisement(address):
        return None
    return Hit(
        url=address,
        title=one_line(title, _MAX_TITLE),
        snippet=one_line(snippet, _MAX_SNIPPET),
        published=read_date(published),
        image=_web_address(image),
    )


def is_advertisement(url: str) -> bool:
    return bool(_ADVERTISEMENT.match(url))


def one_line(value: Any, limit: int) -> str:
    if not isinstance(value, str):
        return ""
    return " ".join(_UNPRINTABLE.sub("", value[:limit]).split())


def from_html(value: Any) -> str:
    """The text of a field that an API sends escaped, with the query's words highlighted."""
    if not isinstance(value, str):
        return ""
    return html.unescape(_HIGHLIGHT.sub("", value))


def distinct(hits: Iterable[Hit | None]) -> list[Hit]:
    """Each page once, at its first place, with the best of what its repeats say."""
    kept: dict[str, Hit] = {}
    for hit in filter(None, hits):
        key = hit_key(hit)
        kept[key] = _merge(kept[key], hit) if key in kept else hit
    return list(kept.values())


def distinct_images(hits: Iterable[Hit | None]) -> list[Hit]:
    return distinct(hit for hit in hits if hit and hit.image)


def hit_key(hit: Hit) -> str:
    return urls.identity(hit.image or hit.url)  # one page may show many pictures


def _merge(first: Hit, second: Hit) -> Hit:
    url = first.url
    if url.startswith("http:") and second.url.startswith("https:") and not first.image:
        url = second.url
    return Hit(
        url=url,
        title=first.title or second.title,
        snippet=max(first.snippet, second.snippet, key=len),
        published=first.published or second.published,
        image=first.image,
    )


def _web_address(value: Any) -> str | None:
    if isinstance(value, str) and value.lstrip().lower().startswith(("http://", "https://", "//")):
        with suppress(BadUrl, UnicodeError):
            return urls.repair(value)
    return None
