"""HTTP as one lasting visitor to an engine's site. All that is particular to wreq stays in this file."""

import asyncio
import ssl
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import wreq
from msgspec import Struct

from lagotto import urls
from lagotto.headers import retry_after
from lagotto.settings import Settings
from lagotto.sources.base import SourceError, refused_query

MAX_PAGE_BYTES = 3_000_000  # the largest result page, Brave's, has about 550,000
MAX_REDIRECTS = 5  # Yahoo takes two to set its cookie, and may take a third to a country's own host

BLOCKED_FIX = "Try again in a minute. For steady use, set SEARXNG_URL or add brave to SEARCH_SOURCES."
_NETWORK_FIX = "Check this machine's network, OUTBOUND_PROXY and SSL_CERT_FILE."
_REDIRECTS = (301, 302, 303, 307, 308)
# They share no base class.
_WREQ_ERRORS: tuple[type[Exception], ...] = tuple(
    kind for kind in vars(wreq.exceptions).values() if isinstance(kind, type) and issubclass(kind, Exception)
)


class EngineSite(Struct, frozen=True):
    """A site that serves one or more engines, which share a session."""

    domain: str  # no request leaves it and its subdomains
    as_browser: bool = True  # otherwise we name ourselves, with `USER_AGENT`
    http1_only: bool = False
    front_page: str | None = None  # visited before the first search, for its cookies


class EngineRequest(Struct, frozen=True):
    """A GET, or with a `form`, a POST."""

    url: str
    params: dict[str, str] = {}
    form: dict[str, str] | None = None
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}  # one search's preferences, sent beside the session's cookies


class _EngineResponse(Struct, frozen=True):
    status: int
    headers: dict[str, str]
    body: bytes


class EngineSession:
    """One identity and one cookie jar for a site, kept for as long as the process lives.

    Engines distrust a client that looks new, or different, at every search.
    """

    def __init__(self, site: EngineSite, settings: Settings) -> None:
        self._site = site
        self._settings = settings
        self._jar = wreq.Jar()
        self._client: wreq.Client | None = None
        self._is_new = True
        self._first_visit = asyncio.Lock()

    async def fetch(self, request: EngineRequest) -> bytes:
        """The body of a 200, after any redirects within the site. All else raises `SourceError`."""
        # The first visit goes alone, so that the requests behind it have the cookies that it earns.
        async with self._first_visit:
            if self._is_new:
                self._is_new = False
                await self._visit_front_page()
                return await self._follow(request)
        return await self._follow(request)

    def close(self) -> None:
        if self._client:
            self._client.close()

    async def _visit_front_page(self) -> None:
        if self._site.front_page:
            with suppress(SourceError):  # the search may work without it, or else says why not
                await self._follow(EngineRequest(self._site.front_page))

    async def _follow(self, request: EngineRequest) -> bytes:
        url = f"{request.url}?{urlencode(request.params)}" if request.params else request.url
        form = request.form
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._send(url, form, request)
            if response.status not in _REDIRECTS:
                return _body_of(response)
            url = self._redirect_target(url, response)
            if response.status not in (307, 308):
                form = None
        raise SourceError("too many redirects", BLOCKED_FIX, blame="engine")

    def _redirect_target(self, url: str, response: _EngineResponse) -> str:
        target = urls.resolve(url, response.headers.get("location", ""))
        if target:
            parts = urls.split(target)
            on_site = urls.covered(target, [urls.Domain(self._site.domain)])
            if on_site and (parts.scheme, parts.port) == ("https", 443):
                return target
        raise SourceError("a redirect to another site, such as a consent page", BLOCKED_FIX, blame="engine")

    async def _send(self, url: str, form: dict[str, str] | None, request: EngineRequest) -> _EngineResponse:
        headers = request.headers | self._cookie_header(request)
        try:
            self._client = self._client or self._open()
            if form is None:
                response = await self._client.get(url, headers=headers)
            else:
                response = await self._client.post(url, form=form, headers=headers)
        except _WREQ_ERRORS:  # their text holds the URL, and so the query
            raise SourceError("unreachable", _NETWORK_FIX) from None
        try:
            async with response:
                return await _read_response(response)
        except _WREQ_ERRORS:
            raise SourceError("the reply was cut off", _NETWORK_FIX) from None

    def _cookie_header(self, request: EngineRequest) -> dict[str, str]:
        """wreq sends a request's own cookies in place of the jar's, so here they are joined.

        Preferences stay out of the jar, where one search's would reach another.
        """
        if not request.cookies:
            return {}
        cookies = {cookie.name: cookie.value for cookie in self._jar.get_all()} | request.cookies
        return {"Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items())}

    def _open(self) -> wreq.Client:
        options: dict[str, Any] = {}
        if self._site.as_browser:
            options["emulation"] = wreq.Emulation(wreq.Emulation.Chrome154, platform=wreq.Platform.Windows)
        else:
            options["user_agent"] = self._settings.user_agent
        if self._settings.outbound_proxy:
            options["proxies"] = [wreq.Proxy.all(self._settings.outbound_proxy)]
        roots = self._settings.ssl_cert_file or ssl.get_default_verify_paths().cafile
        return wreq.Client(
            cookie_provider=self._jar,
            redirect=wreq.redirect.Policy.none(),
            http1_only=self._site.http1_only,
            tls_verify=Path(roots) if roots else True,
            connect_timeout=timedelta(seconds=5),
            pool_idle_timeout=timedelta(seconds=20),
            **options,
        )


async def _read_response(response: wreq.Response) -> _EngineResponse:
    headers = {}
    for name in ("location", "retry-after"):
        if value := response.headers[name]:
            headers[name] = str(value, "utf-8", "replace")
    body = bytearray()
    # The stream yields decoded bytes, so a compression bomb stops at the limit.
    async with response.stream() as stream:
        async for chunk in stream:
            if isinstance(chunk, wreq.HeaderMap):  # trailers
                continue
            body += chunk
            if len(body) > MAX_PAGE_BYTES:
                raise SourceError(f"the reply is larger than {MAX_PAGE_BYTES:,} bytes", blame="engine")
    return _EngineResponse(response.status.as_int(), headers, bytes(body))


def _body_of(response: _EngineResponse) -> bytes:
    status = response.status
    wait = retry_after(response.headers)
    if status == 200:
        return response.body
    if status == 202:  # DuckDuckGo's
        raise SourceError("CAPTCHA", BLOCKED_FIX, blame="engine", retry_after=wait)
    if status == 429:
        raise SourceError("too many requests", BLOCKED_FIX, blame="engine", retry_after=wait)
    if status in (400, 413, 414):
        raise refused_query(status)
    # Even a 403 may be a firewall's dislike of one query.
    reason = "access denied" if status == 403 else f"HTTP {status}"
    raise SourceError(reason, BLOCKED_FIX, retry_after=wait, page=response.body)
