"""Dates as pages, feeds and files state them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta


def parse_date(text: str | None) -> datetime | None:
    """An ISO 8601 or RFC 2822 date, in UTC unless it names a zone. None if it is implausible."""
    if not text:
        return None
    moment = _parse(text)
    if moment is None:
        return None
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    # Systems with no date to give write the year 1 or the first day of 1970.
    is_placeholder = moment.year < 1800 or moment.date().isoformat() in ("1970-01-01", "1969-12-31")
    if is_placeholder or moment > datetime.now(UTC) + timedelta(days=2):
        return None
    return moment


def _parse(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip())
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text)
    return None
