"""The requests that one page makes in the browser, and what their answers say about the page."""

from playwright.async_api import Page, Request
from playwright.async_api import Response as BrowserResponse

from lagotto import headers
from lagotto.types import Notice
from lagotto.web.address import parent_domain
from lagotto.web.response import incomplete_status

_AWAITED_TYPES = ("document", "script", "stylesheet", "fetch", "xhr")
_DATA_TYPES = ("fetch", "xhr")


class PageTraffic:
    """Watches a page's requests: which are still out, and for how long what they brought may be reused."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._domains: set[str] = set()  # that the page itself has come from
        self._document: Request | None = None  # the latest that was answered
        self.pending: set[Request] = set()
        self.status = 200  # of the page itself
        self.incomplete: Notice | None = None
        self.lifetime: float | None = headers.UNSTATED_LIFETIME  # nobody states one for a rendering
        page.on("request", self._on_request)
        page.on("response", self._on_response)
        page.on("requestfinished", lambda request: self.pending.discard(request))
        page.on("requestfailed", self._on_failure)

    def _on_request(self, request: Request) -> None:
        if request.resource_type in _AWAITED_TYPES:
            self.pending.add(request)

    def _on_response(self, response: BrowserResponse) -> None:
        request = response.request
        if request.is_navigation_request() and response.frame == self._page.main_frame:
            self._document = request
            self._domains.add(parent_domain(request.url))
            self.status = response.status
            self.incomplete = incomplete_status(response.status, response.headers)
            self._limit_lifetime(headers.lifetime(response.headers))
        elif not self._is_own(request):
            return
        elif response.status >= 500 or response.status == 429:
            self._limit_lifetime(0)
        elif response.ok and request.method == "GET" and request.resource_type in _DATA_TYPES:
            self._limit_lifetime(headers.lifetime(response.headers))

    def _on_failure(self, request: Request) -> None:
        self.pending.discard(request)
        if request.failure == "net::ERR_ABORTED":  # by the page's own wish
            return
        if request == self._document:
            self.incomplete = Notice("truncated", "truncated: the page broke off in the browser: ask again")
        elif self._is_own(request):
            self._limit_lifetime(0)

    def _is_own(self, request: Request) -> bool:
        """Whether the page's text may depend on a request. Other sites' trackers forbid caching by habit."""
        return request.resource_type in _AWAITED_TYPES and parent_domain(request.url) in self._domains

    def _limit_lifetime(self, seconds: float | None) -> None:
        if self.lifetime is not None:
            self.lifetime = None if seconds is None else min(self.lifetime, seconds)
