"""What a response's headers say about asking again (RFC 9110) and about keeping it (RFC 9111)."""

import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime

_UNSTATED_LIFETIME = 3600
_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?")


def retry_after(headers: Mapping[str, str]) -> float | None:
    text = headers.get("retry-after", "").strip()
    return float(text) if _SECONDS.fullmatch(text) else _seconds_until(text)


def is_private(headers: Mapping[str, str]) -> bool:
    return not _directives(headers).keys().isdisjoint({"no-store", "private"})


def lifetime(headers: Mapping[str, str]) -> float:
    """The seconds for which a shared cache may serve the response without asking."""
    directives = _directives(headers)
    if "no-cache" in directives:
        return 0
    for name in ("s-maxage", "max-age"):
        if name in directives:
            return max(0, _number(directives[name]) - _number(headers.get("age", "")))
    if "expires" in headers:
        return _seconds_until(headers["expires"]) or 0
    return _UNSTATED_LIFETIME


def conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """Request headers that ask whether the response has changed."""
    names = {"etag": "if-none-match", "last-modified": "if-modified-since"}
    return {ask: value for name, ask in names.items() if (value := headers.get(name)) and value.isascii()}


def _directives(headers: Mapping[str, str]) -> dict[str, str]:
    pairs = (part.partition("=") for part in headers.get("cache-control", "").lower().split(","))
    return {name.strip(): value.strip(' "') for name, _, value in pairs}


def _number(text: str) -> float:
    return float(text) if _SECONDS.fullmatch(text) else 0


def _seconds_until(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return max(0, moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
