"""What the HTTP client and the browser bring back."""

import re
from collections.abc import Mapping

from msgspec import Struct

from lagotto.types import Notice

_BYTE_RANGE = re.compile(r"bytes 0-(\d{1,15})/(\d{1,15})")


class Response(Struct, frozen=True, array_like=True):
    """One HTTP response, or one page as a browser showed it."""

    url: str
    status: int = 200
    content_type: str = ""
    body: bytes = b""
    cut: bool = False  # the body went on past the size cap
    headers: dict[str, str] = {}  # those that redirects, retries and caching need; names in lower case
    cookies: tuple[str, ...] = ()  # the Set-Cookie lines
    cookie_digest: str = ""  # stands for them where they must not be stored
    lifetime: float | None = None  # seconds for which it is fresh; None if it must not be kept for others
    location: str | None = None  # where a redirect leads, as an absolute URL
    incomplete: Notice | None = None  # why this may not be the whole page, though asking again may give it


def incomplete_status(status: int, headers: Mapping[str, str]) -> Notice | None:
    """The warning for a success that is not the page, or not all of it."""
    if status == 202:
        reason = "the site answered 202 Accepted, so this may only stand in for a page that is not ready"
        return Notice("unreadable", f"{reason}: ask again later")
    if status == 206:
        span = _BYTE_RANGE.fullmatch(headers.get("content-range", "").strip())
        if not span or int(span[1]) + 1 != int(span[2]):
            reason = "the site sent only a part of the page (206 Partial Content)"
            return Notice("truncated", f"truncated: {reason}: ask again later")
    return None
