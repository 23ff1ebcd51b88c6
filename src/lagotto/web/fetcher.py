"""Fetching one URL to its end: redirects, retries and one time limit over all of them."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from http import HTTPStatus

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, OutOfTime
from lagotto.headers import is_private, lifetime, retry_after
from lagotto.settings import Settings
from lagotto.types import RateLimiter
from lagotto.web.address import AddressPolicy
from lagotto.web.client import Cookies, HttpClient
from lagotto.web.gate import Gate
from lagotto.web.hosts import HostLimiter
from lagotto.web.response import Response

__all__ = ["Admit", "Fetcher", "RedirectState", "Response"]

# Awaited before each hop. It raises to refuse the URL, or gives the least seconds between requests.
Admit = Callable[[str, RequestContext], Awaitable[float]]

MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_ATTEMPTS = {429: 6, 503: 3}  # a 429 passes; a 503 often does not
_CONTACT = re.compile("://|@")


@dataclass
class RedirectState:
    """What the hops toward one page share. Cookies live no longer than this."""

    seconds: float  # left for time on the wire; waiting for a turn is bounded by the deadline alone
    redirects: int = 0
    cookies: Cookies = field(default_factory=Cookies)
    lifetime: float = math.inf  # for how long the redirects will lead to the same page

    def redirect(self, response: Response) -> None:
        self.lifetime = min(self.lifetime, 0 if is_private(response.headers) else lifetime(response.headers))
        self.redirects += 1
        if self.redirects > MAX_REDIRECTS:
            reason = f"more than {MAX_REDIRECTS} redirects: the site sends visitors in a loop"
            raise FetchFailed(reason, http_status=302)


class Fetcher:
    def __init__(
        self, settings: Settings, gate: Gate, policy: AddressPolicy, rate_limiter: RateLimiter
    ) -> None:
        self._settings = settings
        self._policy = policy
        own_agent = "user_agent" in settings.model_fields_set
        self._contact_fix = "put one in USER_AGENT" if own_agent else "set OPERATOR_CONTACT"
        self._client = HttpClient(settings, gate)
        self._hosts = HostLimiter(
            rate_limiter, each=settings.fetch_per_host, total=settings.fetch_concurrency
        )

    def new_state(self) -> RedirectState:
        return RedirectState(self._settings.fetch_timeout)

    async def fetch(
        self,
        url: str,
        context: RequestContext,
        *,
        admit: Admit | None = None,
        max_bytes: int | None = None,
        state: RedirectState | None = None,
        conditions: tuple[str, dict[str, str]] | None = None,
    ) -> Response:
        """A successful response, or a PageError.

        `conditions` are headers for the one URL that they came from, which may then answer 304.
        """
        state = state or self.new_state()
        max_bytes = min(max_bytes or self._settings.fetch_max_bytes, self._settings.fetch_max_bytes)
        try:
            async with asyncio.timeout(context.time_left):
                while True:
                    self._policy.check_url(url)
                    interval = await admit(url, context) if admit else 0
                    headers = conditions[1] if conditions and conditions[0] == url else {}
                    response = await self._with_retries(url, headers, state, context, interval, max_bytes)
                    if 200 <= response.status < 300 or (response.status == 304 and headers):
                        return response
                    if response.status not in _REDIRECTS or not response.headers.get("location"):
                        raise FetchFailed(self._refusal(response.status), http_status=response.status)
                    url = _redirect_target(response)
                    state.redirect(response)
        except TimeoutError:
            raise OutOfTime("the site did not answer before the request's timeout") from None

    def close(self) -> None:
        self._client.close()

    async def _with_retries(
        self,
        url: str,
        headers: dict[str, str],
        state: RedirectState,
        context: RequestContext,
        interval: float,
        cap: int,
    ) -> Response:
        """Ask until the site stops saying that it is busy, or there is no time left to ask again."""
        host = urls.split(url).authority
        attempt = 0
        while True:
            async with self._hosts.hold(host, context, interval):
                asked_at = time.monotonic()
                response = await self._ask(url, headers, state, cap, context)
            if response.status not in _ATTEMPTS:
                self._hosts.speed_up(host)
                return response
            attempt += 1
            delay = retry_after(response.headers)
            wait = 0.125 * 2**attempt if delay is None else delay
            in_time = wait < context.time_left
            if attempt == 1:  # so that one page that always refuses cannot bring its host to a halt
                await self._hosts.slow_down(host, asked_at=asked_at, block=wait if in_time else 0)
            if not in_time and delay:
                reason = self._refusal(response.status, f" and asks to wait {delay:.0f} s, past the timeout")
                raise OutOfTime(reason, http_status=response.status)
            if not in_time or attempt == _ATTEMPTS[response.status]:
                raise FetchFailed(self._refusal(response.status), http_status=response.status)
            await asyncio.sleep(wait)

    async def _ask(
        self, url: str, headers: dict[str, str], state: RedirectState, cap: int, context: RequestContext
    ) -> Response:
        began = time.monotonic()
        try:
            with context.timed("fetch"):
                async with asyncio.timeout(state.seconds):
                    return await self._client.get(url, headers, state.cookies, cap)
        except TimeoutError:
            limit = self._settings.fetch_timeout
            raise FetchFailed(f"the site took longer than {limit:g} s (FETCH_TIMEOUT)") from None
        finally:
            state.seconds -= time.monotonic() - began

    def _refusal(self, status: int, detail: str = "") -> str:
        phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
        reason = f"the site answered {status}{phrase}{detail}"
        if status in (403, 429) and not _CONTACT.search(self._settings.user_agent):
            return f"{reason}; if it wants a contact address, as Wikipedia does, {self._contact_fix}"
        return reason


def _redirect_target(response: Response) -> str:
    location = response.headers["location"]
    if not (target := urls.resolve(response.url, location)):
        raise FetchFailed("the site redirects to something that is not a valid web address")
    # A browser carries the fragment over a redirect, and an app's route needs that.
    fragment = urls.split(response.url).fragment
    return urls.without_fragment(target if "#" in target else f"{target}#{fragment}")
