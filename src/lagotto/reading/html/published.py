"""When a page was published. Searches filter on this, so a stray date in a footer must not count."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import islice

from turbohtml import Document, parse

from lagotto.reading.dates import parse_date
from lagotto.reading.html.metadata import Metadata

_META_NAMES = ("article:published_time", "datepublished", "og:published_time", "citation_publication_date")
_YEAR = re.compile(r"(?:19|20)\d\d")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_MONTH_FIRST = re.compile(r"\b(\d\d?)[/-](\d\d?)[/-](\d{4})\b")
_IN_SCRIPT = re.compile(r"""datePublished\\?["']?\s*:\s*\\?["']([^"'\\]{8,40})""")
_ANNOUNCED = re.compile(
    r"\b(?:published|posted|asked|veröffentlicht|publié|publicado)\b|投稿日|公開日|发布", re.IGNORECASE
)
_OTHER_EVENT = re.compile(r"join|regist|member|since|©|copyright", re.IGNORECASE)
_LONGEST_DATELINE = 160


def stated_date(about: Metadata, source: str) -> datetime | None:
    """What the page's metadata calls its publication date."""
    for claim in (about.say(*_META_NAMES), about.fact("datePublished")):
        if moment := parse_date(claim) or _in_line(claim):
            return moment
    found = _IN_SCRIPT.search(source)
    return parse_date(found[1]) if found else None


def marked_date(page: Document, *, in_text: bool = False) -> datetime | None:
    """Any date in the page's address, `<meta>` or `<time>`. turbohtml's public `dates` would parse it again."""
    last = datetime.now(UTC) + timedelta(days=1)
    found = page._dates(1, last.year, 1995, 1, 1, last.year, last.month, last.day, in_text)
    return datetime(*found[:3], tzinfo=UTC) if found else None


def written_date(
    texts: list[str], headline: int, marked: datetime | None, language: str | None
) -> datetime | None:
    """For a page that states no date: one beside the headline, one called a publication date, or one set apart."""
    month_first = language in (None, "en", "en-us")
    lines = {n: text for n, text in enumerate(texts) if len(text) < _LONGEST_DATELINE and _YEAR.search(text)}

    def first(candidates: Iterable[str]) -> datetime | None:
        dates = (
            _in_line(line, month_first) for line in islice(candidates, 5) if not _OTHER_EVENT.search(line)
        )
        return next(filter(None, dates), None)

    near = (*range(headline + 1, headline + 7), *range(headline - 1, headline - 5, -1))
    return (
        first(lines[number] for number in near if number in lines)
        or marked
        or first(line for line in lines.values() if _ANNOUNCED.search(line))
        or first(line for line in lines.values() if len(line) < 40 and not _OTHER_EVENT.search(line))
    )


def _in_line(text: str, month_first: bool = False) -> datetime | None:
    if not _YEAR.search(text):
        return None
    text = _YEAR_FIRST.sub(
        lambda found: f" {found[1]}-{found[2]:0>2}-{found[3]:0>2} ", _ORDINAL.sub("", text)
    )
    if (found := _MONTH_FIRST.search(text)) and int(found[1]) <= 12 and (month_first or int(found[2]) > 12):
        text = f"{found[3]}-{found[1]:0>2}-{found[2]:0>2}"
    return marked_date(parse(f"<p>{escape(text)}"), in_text=True)
