"""Calls to a JSON API that the operator chose. Callers' URLs never come this way."""

import asyncio
import json
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lagotto.sources.base import SourceError

if TYPE_CHECKING:
    import httpx2

MAX_REPLY_BYTES = 10_000_000
CONNECT_SECONDS = 3.0


class JsonResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    data: dict[str, Any] | None  # None unless the body is a JSON object


class JsonClient:
    """It uses httpx2's bare transport, which keeps no cookie, follows no redirect and logs no query."""

    def __init__(
        self, url: str, headers: dict[str, str], *, fix: str, ca_file: Path | None, proxy: str | None = None
    ) -> None:
        self._url = url
        self._headers = {"Accept": "application/json", "Accept-Encoding": "gzip", **headers}
        self._fix = fix  # for when it cannot be reached
        self._ca_file = ca_file
        self._proxy = proxy
        self._transport: httpx2.AsyncHTTPTransport | None = None
        self._opening = asyncio.Lock()

    async def get(self, path: str, params: Mapping[str, str | int] | None = None) -> JsonResponse:
        """The caller sets the time limit."""
        if self._transport is None:
            async with self._opening:
                self._transport = self._transport or await asyncio.to_thread(self._open)
        import httpx2

        request = httpx2.Request(
            "GET",
            self._url + path,
            params=params,
            headers=self._headers,
            extensions={"timeout": {"connect": CONNECT_SECONDS}},
        )
        try:
            try:
                return await _exchange(self._transport, request)
            except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
                # The server may have closed a kept connection just as we took it up.
                return await _exchange(self._transport, request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            if "certificate" in str(error).lower():
                fix = "Set SSL_CERT_FILE to the certificate of the authority that signed it."
                raise SourceError("its TLS certificate is not trusted", fix, blame="engine") from None
            raise SourceError("unreachable", self._fix, blame="engine") from None
        except httpx2.HTTPError:
            raise SourceError("the reply was cut off or was not HTTP", self._fix) from None

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.aclose()

    def _open(self) -> "httpx2.AsyncHTTPTransport":
        import httpx2

        try:
            verify = ssl.create_default_context(cafile=self._ca_file) if self._ca_file else True
        except OSError:
            fix = "Set SSL_CERT_FILE to a file of PEM certificates."
            raise SourceError("SSL_CERT_FILE cannot be read", fix, blame="engine") from None
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=32)
        try:
            return httpx2.AsyncHTTPTransport(verify=verify, proxy=self._proxy, limits=limits)
        except httpx2.InvalidURL:
            raise SourceError(
                "unreachable", "Check OUTBOUND_PROXY's host and port.", blame="engine"
            ) from None


async def _exchange(transport: "httpx2.AsyncHTTPTransport", request: "httpx2.Request") -> JsonResponse:
    response = await transport.handle_async_request(request)
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise SourceError(f"the reply is larger than {MAX_REPLY_BYTES:,} bytes")
    finally:
        await response.aclose()
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        data = None
    return JsonResponse(response.status_code, response.headers, data if isinstance(data, dict) else None)
