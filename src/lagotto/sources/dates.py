"""Dates as engines write them beside a hit."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT_LENGTHS = {
    "min": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
    "mon": timedelta(days=30),
    "y": timedelta(days=365),
}
_AGO = re.compile(r"\b(\d{1,4}) ?(min|h|d|w|mon|y)(?:ute|our|r|ay|eek|th|ear)?s? ago\b", re.IGNORECASE)
_MONTH_FIRST = re.compile(r"(?P<month>[a-z]{3})[a-z]{0,6}\.? (?P<day>\d\d?), (?P<year>\d{4})")
_DAY_FIRST = re.compile(r"(?P<day>\d\d?) (?P<month>[a-z]{3})[a-z]{0,6}\.?,? (?P<year>\d{4})")


def read_date(value: object) -> datetime | None:
    """The moment in UTC, from Unix time, ISO 8601, RFC 1123, `Mar 13, 2026` or `2 days ago`."""
    if isinstance(value, datetime):
        return value
    if isinstance(value, int | float) and value > 1:
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(value, UTC)
    if not isinstance(value, str):
        return None
    text = " ".join(value[:100].split())
    for read in (_from_age, _from_words, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = read(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _from_age(text: str) -> datetime:
    match = _AGO.search(text)
    if not match:
        raise ValueError(text)
    age = int(match[1]) * _UNIT_LENGTHS[match[2].lower()]
    return datetime.now(UTC).replace(microsecond=0) - age


def _from_words(text: str) -> datetime:
    """`strptime` would expect the months in the language of this machine's locale."""
    match = _MONTH_FIRST.fullmatch(text.lower()) or _DAY_FIRST.fullmatch(text.lower())
    if not match:
        raise ValueError(text)
    return datetime(int(match["year"]), _MONTHS.index(match["month"]) + 1, int(match["day"]), tzinfo=UTC)
