"""Every error meant for people. Each message names the cause, and the step that mends it if there is one.

LagottoError
├── SettingsError      a wrong setting; stops start-up
├── BadRequest         400
├── Unauthorized       401
├── Forbidden          403
├── NotFound           404
├── TooLarge           413
├── WrongHost          421
├── RateLimited        429
├── OutOfCredits       432
├── SearchFailed       502
├── Unavailable        503
└── PageError          one page's failure, which never fails its batch
    ├── BadUrl
    ├── Refused        by our own address or domain rules
    ├── FetchFailed
    │   └── OutOfTime
    └── Unreadable
        ├── NeedsBrowser
        └── Challenged
"""

from typing import Any, Self


class LagottoError(Exception):
    """An error whose text is fit to show. It reads `cause: fix`, if a fix is given apart."""

    status = 500

    def __init__(self, cause: str, *, fix: str = "", retry_after: float | None = None, **detail: Any) -> None:
        super().__init__(f"{cause}: {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix
        self.retry_after = retry_after
        self.detail = detail  # sent beside the message in the error envelope

    def with_prefix(self, prefix: str) -> Self:
        """A copy of the same kind that says what failed. Other callers may hold this very error."""
        copy = type(self).__new__(type(self), f"{prefix}: {self}")
        vars(copy).update(vars(self), cause=f"{prefix}: {self.cause}")
        return copy


class SettingsError(LagottoError):
    pass


class BadRequest(LagottoError):
    status = 400


class Unauthorized(LagottoError):
    status = 401


class Forbidden(LagottoError):
    status = 403


class NotFound(LagottoError):
    status = 404


class TooLarge(LagottoError):
    status = 413


class WrongHost(LagottoError):
    status = 421


class RateLimited(LagottoError):
    status = 429


class OutOfCredits(LagottoError):
    status = 432


class SearchFailed(LagottoError):
    status = 502


class Unavailable(LagottoError):
    status = 503


class PageError(LagottoError):
    # Not a 5xx: Tavily's clients show the server's message only for the statuses that they know.
    status = 400


class BadUrl(PageError):
    pass


class Refused(PageError):
    status = 403


class FetchFailed(PageError):
    def __init__(self, message: str, *, http_status: int | None = None) -> None:
        super().__init__(message)
        self.http_status = http_status


class OutOfTime(FetchFailed):
    """A caller with a later deadline might still get the page."""


class Unreadable(PageError):
    pass


class NeedsBrowser(Unreadable):
    """The page is a shell that scripts fill in."""


class Challenged(Unreadable):
    """The site sent a bot check in place of the page."""
