"""The way from the address that was asked for to the page."""

from lagotto import urls
from lagotto.errors import FetchFailed
from lagotto.web.address import parent_domain
from lagotto.web.client import Cookies
from lagotto.web.response import Response

MAX_REDIRECTS = 10
REDIRECT_STATUSES = (301, 302, 303, 307, 308)


class RedirectState:
    """What the hops toward one page share. Cookies live no longer than this."""

    def __init__(self, url: str, seconds: float) -> None:
        self.url = url  # of the next hop, with an app's route if there is one
        self.seconds = (
            seconds  # left for time on the wire; waiting for a slot is bounded by the deadline alone
        )
        self.on_wire = False  # a request is out, and no longer waits for a slot
        self.cookies = Cookies()
        self.had_password = bool(urls.split(url).credentials)
        self._redirects = 0
        self._cookie_setters: list[Response] = []

    @property
    def request_url(self) -> str:
        """The next hop as its site sees it."""
        return self.url.partition("#")[0]

    @property
    def cookie_digests(self) -> list[str]:
        """Stands for the cookies that may be sent with the next hop."""
        return [response.cookie_digest for response in self._setters_for_next_hop()]

    @property
    def lacks_cookies(self) -> bool:
        """Whether some of those are known only by their digest."""
        return any(not response.cookies for response in self._setters_for_next_hop())

    def follow(self, redirect: Response) -> None:
        """Move on to a response's `location`. The response may come from another caller's request."""
        self._redirects += 1
        if self._redirects > MAX_REDIRECTS:
            reason = f"more than {MAX_REDIRECTS} redirects: the site sends visitors in a loop"
            raise FetchFailed(reason, http_status=302)
        if redirect.cookie_digest:
            self._cookie_setters.append(redirect)
        for line in redirect.cookies:
            self.cookies.add(line, redirect.url)

        assert redirect.location
        target = redirect.location
        # A browser carries the fragment over a redirect, and an app's route needs that.
        if redirect.status in REDIRECT_STATUSES and "#" not in target:
            target += "#" + urls.split(self.url).fragment
        self.url = urls.without_fragment(target)
        self.had_password |= bool(urls.split(self.url).credentials)

    def _setters_for_next_hop(self) -> list[Response]:
        return [each for each in self._cookie_setters if parent_domain(each.url) == parent_domain(self.url)]
