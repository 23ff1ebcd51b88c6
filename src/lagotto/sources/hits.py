"""From an engine's loose fields to clean hits, and from many lists to one."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from lagotto import urls
from lagotto.errors import BadUrl
from lagotto.types import Hit

# They answer almost any query with something, so their hits alone never show that a search worked.
ENCYCLOPEDIAS = frozenset({"wikipedia", "wikidata", "grokipedia"})

_MAX_TITLE = 500
_MAX_SNIPPET = 5000
_FUSION_DAMPING = 10  # less than the usual 60, which suits lists of a thousand: ours hold about ten
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_HIGHLIGHT = re.compile(r"</?(?:b|strong)>")
_AGO = re.compile(r"\b(\d{1,4}) ?(min|h|d|w|mon|y)(?:ute|our|r|ay|eek|th|ear)?s? ago\b", re.IGNORECASE)
_MINUTES = {"min": 1, "h": 60, "d": 1440, "w": 7 * 1440, "mon": 30 * 1440, "y": 365 * 1440}


def make_hit(
    url: Any, title: Any = None, snippet: Any = None, *, published: Any = None, image: Any = None
) -> Hit | None:
    """A field of the wrong kind is left empty. Without a web address there is no hit."""
    address = _address(url)
    if address is None:
        return None
    return Hit(
        address, line(title, _MAX_TITLE), line(snippet, _MAX_SNIPPET), _moment(published), _address(image)
    )


def line(value: Any, limit: int) -> str:
    return " ".join(_UNPRINTABLE.sub("", value[:limit]).split()) if isinstance(value, str) else ""


def from_html(value: Any) -> str:
    """The text of a field that an API sends escaped, with the query's words in bold."""
    return html.unescape(_HIGHLIGHT.sub("", value)) if isinstance(value, str) else ""


def pictures(hits: Iterable[Hit | None]) -> list[Hit]:
    return distinct(hit for hit in hits if hit and hit.image)


def records(value: Any) -> list[dict[str, Any]]:
    """The objects in what should be a JSON list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def distinct(hits: Iterable[Hit | None]) -> list[Hit]:
    """Each page once, at its first place, with the best of what its repeats say."""
    kept: dict[str, Hit] = {}
    for hit in filter(None, hits):
        key = _key(hit)
        kept[key] = _merge(kept[key], hit) if key in kept else hit
    return list(kept.values())


def fuse(rankings: list[tuple[float, list[Hit]]]) -> list[Hit]:
    """Reciprocal rank fusion of weighted lists: a page rises with each engine that places it high."""
    scores: defaultdict[str, float] = defaultdict(float)
    for weight, hits in rankings:
        for place, hit in enumerate(hits, 1):
            scores[_key(hit)] += weight / (_FUSION_DAMPING + place)
    return sorted(distinct(hit for _, hits in rankings for hit in hits), key=lambda hit: -scores[_key(hit)])


def _key(hit: Hit) -> str:
    return urls.identity(hit.image or hit.url)  # one page may show many pictures


def _merge(first: Hit, second: Hit) -> Hit:
    upgrade = first.url.startswith("http:") and second.url.startswith("https:")
    return Hit(
        second.url if upgrade and not first.image else first.url,
        first.title or second.title,
        max(first.snippet, second.snippet, key=len),
        first.published or second.published,
        first.image,
    )


def _address(value: Any) -> str | None:
    if isinstance(value, str) and value.lstrip().lower().startswith(("http://", "https://", "//")):
        with suppress(BadUrl, UnicodeError):
            return urls.repair(value)
    return None


def _moment(value: Any) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) and value > 1:
            return datetime.fromtimestamp(value, UTC)
        if isinstance(value, str):
            if ago := _AGO.search(value):
                minutes = int(ago[1]) * _MINUTES[ago[2].lower()]
                return datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=minutes)
            moment = datetime.fromisoformat(value)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
