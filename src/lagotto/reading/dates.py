"""Dates as pages, feeds and files state them."""

from datetime import UTC, datetime, timedelta


def parse_date(text: str | None) -> datetime | None:
    """An ISO 8601 or RFC 2822 date, in UTC unless it names a zone. None if it is implausible."""
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        from email.utils import parsedate_to_datetime

        try:
            moment = parsedate_to_datetime(text)
        except (ValueError, OverflowError):
            return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    # Systems with no date to give write the year 1 or the first day of 1970.
    placeholder = moment.year < 1800 or moment.date().isoformat() in ("1970-01-01", "1969-12-31")
    return None if placeholder or moment > datetime.now(UTC) + timedelta(days=2) else moment
