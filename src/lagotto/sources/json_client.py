"""Calls to a JSON API that the operator chose. Callers' URLs never come this way."""

import asyncio
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from pydantic import SecretStr

from lagotto.errors import SettingsError
from lagotto.sources.base import SourceError
from lagotto.sources.json_values import JsonObject, parse_object

if TYPE_CHECKING:
    import httpx2

MAX_RESPONSE_BYTES = 10_000_000
CONNECT_SECONDS = 3.0


class JsonResponse(Struct, frozen=True):
    """An API's response, whatever its status."""

    status: int
    headers: Mapping[str, str]
    data: JsonObject | None  # None unless the body is a JSON object


class JsonClient:
    """An HTTP client for one API. The caller sets the time limit.

    It uses httpx2's bare transport, which keeps no cookie, follows no redirect and logs no query.
    """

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
        return await self._send("GET", path, params=params)

    async def post(self, path: str, body: JsonObject) -> JsonResponse:
        return await self._send("POST", path, json=body)

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.aclose()

    async def _send(self, method: str, path: str, **content: Any) -> JsonResponse:
        async with self._opening:
            if self._transport is None:
                self._transport = await asyncio.to_thread(self._open)
        import httpx2

        timeouts = {"timeout": {"connect": CONNECT_SECONDS}}
        url = self._url + path
        request = httpx2.Request(method, url, headers=self._headers, extensions=timeouts, **content)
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

    def _open(self) -> "httpx2.AsyncHTTPTransport":
        """Importing httpx2 and loading certificates both block, so this runs in a thread."""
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
            fix = "Check OUTBOUND_PROXY's host and port."
            raise SourceError("unreachable", fix, blame="engine") from None


def key_for_header(secret: SecretStr | None, setting: str) -> str:
    key = secret.get_secret_value().strip() if secret else ""
    if not (key.isascii() and key.isprintable()):
        raise SettingsError(f"{setting}: holds characters that no key has; copy it again")
    return key


async def _exchange(transport: "httpx2.AsyncHTTPTransport", request: "httpx2.Request") -> JsonResponse:
    response = await transport.handle_async_request(request)
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise SourceError(f"the reply is larger than {MAX_RESPONSE_BYTES:,} bytes")
    finally:
        await response.aclose()
    return JsonResponse(response.status_code, response.headers, parse_object(body))
