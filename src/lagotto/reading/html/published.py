"""When a page was published. Searches filter on this, so a stray date in a footer must not count."""

import re
from collections.abc import Iterable
from datetime import datetime
from html import escape
from itertools import islice

from turbohtml import Element
from turbohtml.extract import dates

from lagotto.reading.dates import parse_date
from lagotto.reading.html.metadata import PageMetadata

_META_NAMES = ("article:published_time", "datepublished", "og:published_time")
_OTHER_NAMES = re.compile(
    r"(?:[\w-]+[.:_-])?(?:pub(?:lish(?:ed)?|lication)?[._-]?(?:date|time|at)|date[._-]?(?:issued|created))"
    r"|(?:dc\.|dcterms\.|citation_|sailthru\.)?date"
)
_DATE_NAME = re.compile(
    r"(?<![a-z]{2})date|pubdate|publish(?:ed|[-_]?(?:date|time))|created|issued|modified|updated_time"
)
_IN_PATH = re.compile(r"/((?:19|20)\d\d)[/-](\d\d?)[/-](\d\d?)(?!\d)")
_YEAR = re.compile(r"(?:19|20)\d\d")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_MONTH_FIRST = re.compile(r"\b(\d\d?)[/-](\d\d?)[/-](\d{4})\b")
_IN_SCRIPT = re.compile(r"""datePublished\\?["']?\s*:\s*\\?["']([^"'\\]{8,40})""")
_ANNOUNCED = re.compile(
    r"\b(?:published|posted|updated|asked|veröffentlicht|publié|publicado)\b|投稿日|公開日|发布",
    re.IGNORECASE,
)
_OTHER_EVENT = re.compile(r"join|regist|member|since|©|copyright", re.IGNORECASE)
_LONGEST_DATELINE = 160


def stated_date(metadata: PageMetadata, source: str) -> datetime | None:
    """What the page's metadata calls its publication date."""
    others = metadata.meta_value(*filter(_OTHER_NAMES.fullmatch, metadata.meta))
    for claim in (
        metadata.meta_value(*_META_NAMES),
        metadata.json_ld_value("datePublished"),
        others,
        metadata.json_ld_value("dateCreated"),
    ):
        if moment := parse_date(claim) or _in_line(claim):
            return moment
    found = _IN_SCRIPT.search(source)
    return parse_date(found[1]) if found else None


def _marked_date(body: Element, metadata: PageMetadata) -> datetime | None:
    """A date in the page's address, in any `<meta>` about dates, or in its first `<time>`."""
    if found := _IN_PATH.search(metadata.link("canonical") or metadata.base):
        return parse_date(f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}")
    names = sorted(
        filter(_DATE_NAME.search, metadata.meta), key=lambda name: "modif" in name or "updat" in name
    )
    times = (time.attr("datetime") or time.text for time in islice(body.iter_elements("time"), 2))
    claims = (
        *(metadata.meta[name] for name in names[:5]),
        *times,
        metadata.json_ld_value("dateModified"),
    )
    return next(filter(None, (parse_date(claim) or _in_line(claim) for claim in claims)), None)


def written_date(texts: list[str], headline: int, body: Element, metadata: PageMetadata) -> datetime | None:
    """For a page that states no date: one by the headline, one marked up, one announced, or one set apart."""
    lines = {
        n: text
        for n, text in enumerate(texts)
        if _YEAR.search(text, 0, _LONGEST_DATELINE) and _may_date(text)
    }

    def first(candidates: Iterable[str]) -> datetime | None:
        return next(filter(None, (_in_line(line, metadata.language) for line in islice(candidates, 5))), None)

    near = (*range(headline + 1, headline + 7), *range(headline - 1, headline - 5, -1))
    return (
        first(lines[number] for number in near if number in lines)
        or _marked_date(body, metadata)
        or first(line for line in lines.values() if _ANNOUNCED.search(line))
        or first(line for line in lines.values() if len(line) < 40)
    )


def _may_date(line: str) -> bool:
    """A sentence that has a date in it is about something other than the page."""
    if len(line) > _LONGEST_DATELINE or _OTHER_EVENT.search(line):
        return False
    return not line.endswith((".", "。")) or line.endswith(".m.") or _ANNOUNCED.search(line) is not None


def _in_line(text: str, language: str | None = None) -> datetime | None:
    if not _YEAR.search(text):
        return None
    text = _YEAR_FIRST.sub(
        lambda found: f" {found[1]}-{found[2]:0>2}-{found[3]:0>2} ", _ORDINAL.sub("", text)
    )
    if (found := _MONTH_FIRST.search(text)) and int(found[1]) <= 12:
        if int(found[2]) > 12 or language == "en-us":
            text = f"{found[3]}-{found[1]:0>2}-{found[2]:0>2}"
        elif language in (None, "en") and found[1] != found[2]:
            return None  # 02/12/2024 could be in either month
    written = dates(f"<p>{escape(text[:_LONGEST_DATELINE])}")
    return parse_date(written.date) if written else None
