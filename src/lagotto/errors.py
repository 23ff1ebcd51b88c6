"""Every error meant for people. Each names the cause, and the step that mends it if there is one."""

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
    """A setting is wrong, which stops start-up."""


class BadRequest(LagottoError):
    """A field of the request is wrong."""

    status = 400


class Unauthorized(LagottoError):
    """The key is missing or unknown."""

    status = 401


class Forbidden(LagottoError):
    """A web page of another origin made the request."""

    status = 403


class NotFound(LagottoError):
    """The caller has no such job or key."""

    status = 404


class TooLarge(LagottoError):
    """The request is past a size limit."""

    status = 413


class WrongHost(LagottoError):
    """The request names a host that this server does not answer to."""

    status = 421


class RateLimited(LagottoError):
    """The caller should send less."""

    status = 429


class OutOfCredits(LagottoError):
    """The key has spent its credits for the month."""

    status = 432


class SearchFailed(LagottoError):
    """No search source answered."""

    status = 502


class Unavailable(LagottoError):
    """The server, or a store that it needs, cannot do this now."""

    status = 503


class PageError(LagottoError):
    """One page's failure, which never fails its batch."""

    # Not a 5xx: Tavily's clients show the server's message only for the statuses that they know.
    status = 400


class BadUrl(PageError):
    """The text is not an address that can be read."""


class Refused(PageError):
    """Our own address rules, or the site's robots.txt, forbid the page."""

    status = 403


class FetchFailed(PageError):
    """The site gave no page."""

    def __init__(self, message: str, *, http_status: int | None = None) -> None:
        super().__init__(message)
        self.http_status = http_status


class OutOfTime(FetchFailed):
    """The request's time ran out. A caller with a later deadline might still get the page."""


class Unreadable(PageError):
    """The response came, and no text can be had from it."""


class NeedsBrowser(Unreadable):
    """The page is a shell that scripts fill in."""


class Challenged(Unreadable):
    """The site sent a bot check in place of the page."""
