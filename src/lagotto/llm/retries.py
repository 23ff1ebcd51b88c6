"""Keeping the SDKs' own retries within a deadline.

A retry that the deadline cuts off would hide the true cause behind "ran out of time".
"""

from typing import TYPE_CHECKING, Any

import anyio

from lagotto.headers import retry_after
from lagotto.llm.failures import is_billing_error

if TYPE_CHECKING:
    from httpx2 import Headers, Response

MAX_RETRIES = 2

_CONNECT_SECONDS = 5
_BACKOFF_SECONDS = 1  # the SDKs' longest pause between three attempts
_SECONDS_FOR_RETRIES = 6


def retry_options(time_left: float) -> dict[str, Any]:
    """Client options under which every attempt to connect has ended before the deadline."""
    from httpx2 import Timeout

    retries = MAX_RETRIES if time_left >= _SECONDS_FOR_RETRIES else 0
    connect_seconds = min(_CONNECT_SECONDS, time_left / (retries + 2))
    return {"max_retries": retries, "timeout": Timeout(None, connect=connect_seconds)}


async def forbid_futile_retry(response: "Response") -> None:
    """A response hook. It sets the header by which a server tells either SDK not to try again."""
    if not response.is_error:
        return
    await response.aread()
    pause = _pause_before_retry(response.headers)
    time_left = anyio.current_effective_deadline() - anyio.current_time()
    if is_billing_error(response.text) or pause > time_left / 2:  # the reply needs time too
        response.headers["x-should-retry"] = "false"


def _pause_before_retry(headers: "Headers") -> float:
    milliseconds = headers.get("retry-after-ms", "")  # not a standard, but the SDKs prefer it
    if milliseconds.isdecimal():
        return float(milliseconds) / 1000
    return retry_after(headers) or _BACKOFF_SECONDS
