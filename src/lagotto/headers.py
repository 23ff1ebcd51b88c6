"""What a response's headers say about asking again (RFC 9110) and about keeping it (RFC 9111)."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple

UNSTATED_LIFETIME = 3600

_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?")
_REFRESH = re.compile(r"([0-9]{1,9})[0-9.]*[\s;,]+(?:url\s*=\s*)?(.+)", re.IGNORECASE)
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class RefreshHeader(NamedTuple):
    """A request to move on to another address after a while."""

    seconds: int
    reference: str


def retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "").strip()
    if _SECONDS.fullmatch(text):
        return float(text)
    moment = _timestamp(text)
    return None if moment is None else max(0, moment - time.time())


def refresh(headers: Mapping[str, str]) -> RefreshHeader | None:
    """The Refresh header, as the HTML standard reads it, if it names an address."""
    match = _REFRESH.fullmatch(headers.get("refresh", "").strip())
    if not match:
        return None
    reference = match[2]
    if reference[0] in "'\"":
        reference = reference[1:].partition(reference[0])[0]
    return RefreshHeader(int(match[1]), reference) if reference.strip(";, ") else None


def lifetime(headers: Mapping[str, str]) -> float | None:
    """The seconds for which a shared cache may serve the response without asking. None forbids storing it."""
    directives = _directives(headers)
    # Any other Vary is met: our requests differ only in their cookies, and those are in the cache's keys.
    if "no-store" in directives or "private" in directives or "*" in headers.get("vary", ""):
        return None
    if "no-cache" in directives:
        return 0
    age = _number(headers.get("age", ""))
    for name in ("s-maxage", "max-age"):
        if name in directives:
            return max(0, _number(directives[name]) - age)
    if "expires" in headers:
        expires = _timestamp(headers["expires"]) or 0
        sent = _timestamp(headers.get("date", ""))  # on the site's own clock, which may differ from ours
        return max(0, expires - (time.time() if sent is None else sent + age))
    return UNSTATED_LIFETIME


def conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """Request headers that ask whether the response has changed."""
    asked = {}
    for validator, condition in _CONDITIONS.items():
        value = headers.get(validator, "")
        if value and value.isascii():
            asked[condition] = value
    return asked


def revalidated(stored: Mapping[str, str], not_modified: Mapping[str, str]) -> dict[str, str]:
    """A stored response's headers after a 304. Its age and date were those of the first answer."""
    lasting = {name: value for name, value in stored.items() if name not in ("age", "date")}
    return {**lasting, **not_modified}


def _directives(headers: Mapping[str, str]) -> dict[str, str]:
    directives = {}
    for part in headers.get("cache-control", "").lower().split(","):
        name, _, value = part.partition("=")
        directives[name.strip()] = value.strip(' "')
    return directives


def _number(text: str) -> float:
    return float(text) if _SECONDS.fullmatch(text) else 0


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
