"""Fetching: one request with its retries, or one URL to the end of its redirects."""

import asyncio
import re
import time
from http import HTTPStatus

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, OutOfTime
from lagotto.headers import retry_after
from lagotto.settings import Settings
from lagotto.types import RateLimiter
from lagotto.web.address import AddressPolicy
from lagotto.web.client import HttpClient
from lagotto.web.gate import Gate
from lagotto.web.hosts import HostLimiter
from lagotto.web.redirects import REDIRECT_STATUSES, RedirectState
from lagotto.web.response import Response

_ATTEMPTS = {429: 6, 503: 3}  # a 429 passes; a 503 often does not
_FIRST_RETRY_SECONDS = 0.25
_CONTACT = re.compile("://|@")


class Fetcher:
    """Fetches callers' URLs through the gate, within each host's limits."""

    def __init__(
        self, settings: Settings, gate: Gate, policy: AddressPolicy, rate_limiter: RateLimiter
    ) -> None:
        self._settings = settings
        self._policy = policy
        self._client = HttpClient(settings, gate)
        self._hosts = HostLimiter(
            rate_limiter, per_host=settings.fetch_per_host, total=settings.fetch_concurrency
        )

    def new_state(self, url: str) -> RedirectState:
        return RedirectState(url, self._settings.fetch_timeout)

    async def fetch(self, url: str, context: RequestContext, *, max_bytes: int | None = None) -> Response:
        """The successful response at the end of a URL's redirects, or a PageError."""
        state = self.new_state(url)
        try:
            async with asyncio.timeout(context.time_left):
                while (response := await self.request(state, context, {}, max_bytes=max_bytes)).location:
                    state.follow(response)
        except TimeoutError:
            raise OutOfTime("the site did not answer before the request's timeout") from None
        return response

    async def request(
        self,
        state: RedirectState,
        context: RequestContext,
        conditions: dict[str, str],
        *,
        interval: float = 0,
        max_bytes: int | None = None,
    ) -> Response:
        """One hop: a success, a redirect, a 304 in answer to `conditions`, or a PageError.

        It starts at least `interval` after the host's last request. The deadline decides what is worth
        waiting for, but does not stop a download, which callers with more time may share.
        """
        self._policy.check_url(state.url)
        max_bytes = min(max_bytes or self._settings.fetch_max_bytes, self._settings.fetch_max_bytes)
        response = await self._with_retries(state, context, conditions, interval, max_bytes)
        if 200 <= response.status < 300 or (response.status == 304 and conditions):
            return response
        location = response.headers.get("location")
        if response.status not in REDIRECT_STATUSES or not location:
            raise FetchFailed(self._refusal(response.status), http_status=response.status)
        if not (target := urls.resolve(response.url, location)):
            raise FetchFailed("the site redirects to something that is not a valid web address")
        return replace(response, location=target)

    def close(self) -> None:
        self._client.close()

    async def _with_retries(
        self,
        state: RedirectState,
        context: RequestContext,
        headers: dict[str, str],
        interval: float,
        max_bytes: int,
    ) -> Response:
        """Ask until the site stops saying that it is busy, or there is no time left to ask again."""
        host = urls.split(state.url).authority
        attempts = 0
        while True:
            async with self._hosts.hold(host, context, interval):
                asked_at = time.monotonic()
                response = await self._send(state, context, headers, max_bytes)
            status = response.status
            if status not in _ATTEMPTS:
                self._hosts.speed_up(host)
                return response

            asked_wait = retry_after(response.headers)
            wait = _FIRST_RETRY_SECONDS * 2**attempts if asked_wait is None else asked_wait
            in_time = wait < context.time_left
            attempts += 1
            if attempts == 1:  # so that one page that always refuses cannot bring its host to a halt
                await self._hosts.slow_down(host, asked_at=asked_at, block=wait if in_time else 0)
            if attempts == _ATTEMPTS[status]:
                raise FetchFailed(self._refusal(status), http_status=status)
            if not in_time:
                detail = f" and asks to wait {asked_wait:.0f} s, past the timeout" if asked_wait else ""
                raise OutOfTime(self._refusal(status, detail), http_status=status)
            await asyncio.sleep(wait)

    async def _send(
        self, state: RedirectState, context: RequestContext, headers: dict[str, str], max_bytes: int
    ) -> Response:
        began = time.monotonic()
        state.on_wire = True
        try:
            with context.timed("fetch"):
                async with asyncio.timeout(state.seconds):
                    return await self._client.get(state.request_url, headers, state.cookies, max_bytes)
        except TimeoutError:
            limit = self._settings.fetch_timeout
            raise FetchFailed(f"the site took longer than {limit:g} s (FETCH_TIMEOUT)") from None
        finally:
            state.on_wire = False
            state.seconds -= time.monotonic() - began

    def _refusal(self, status: int, detail: str = "") -> str:
        reason = f"the site answered {_status_line(status)}{detail}"
        if status not in (403, 429) or _CONTACT.search(self._settings.user_agent):
            return reason
        own_agent = "user_agent" in self._settings.model_fields_set
        fix = "put one in USER_AGENT" if own_agent else "set OPERATOR_CONTACT"
        return f"{reason}; if it wants a contact address, as Wikipedia does, {fix}"


def _status_line(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return str(status)
