"""One HTTP request through the gate. All that is particular to wreq stays in this file."""

import re
import ssl
from datetime import timedelta
from pathlib import Path

import wreq
from msgspec import Struct

from lagotto import urls
from lagotto.errors import FetchFailed, PageError
from lagotto.settings import Settings
from lagotto.web.gate import Gate

Cookies = wreq.Jar

_KEPT_HEADERS = (
    "content-type",
    "location",
    "retry-after",
    "cache-control",
    "expires",
    "age",
    "etag",
    "last-modified",
)
# They share no base class.
_WREQ_ERRORS: tuple[type[Exception], ...] = tuple(
    kind for kind in vars(wreq.exceptions).values() if isinstance(kind, type) and issubclass(kind, Exception)
)


class Response(Struct, frozen=True):
    url: str
    status: int = 200
    content_type: str = ""
    body: bytes = b""
    cut: bool = False  # the body went on past the size cap
    headers: dict[str, str] = {}  # those that redirects, retries and caching need; names in lower case


class Client:
    def __init__(self, settings: Settings, gate: Gate) -> None:
        self._gate = gate
        roots = settings.ssl_cert_file or ssl.get_default_verify_paths().cafile
        self._client = wreq.Client(
            # Many sites refuse a TLS handshake that is not a browser's. The User-Agent still names us.
            emulation=wreq.Emulation.Chrome154,
            user_agent=settings.user_agent,
            proxies=[wreq.Proxy.all(gate.url)],
            # Browsers forgive all of these.
            http1_options=wreq.http1.Http1Options(
                allow_obsolete_multiline_headers_in_responses=True,
                allow_spaces_after_header_name_in_responses=True,
                ignore_invalid_headers_in_responses=True,
                max_headers=500,
            ),
            tls_verify=Path(roots) if roots else True,
            pool_idle_timeout=timedelta(seconds=20),
            pool_max_idle_per_host=settings.fetch_per_host,
            pool_max_size=settings.fetch_concurrency,
        )

    async def get(self, url: str, headers: dict[str, str], cookies: Cookies, max_bytes: int) -> Response:
        """Follows no redirect, and reads the body of a success only."""
        try:
            reply = await self._send(url.partition("#")[0], headers, cookies)
            async with reply:
                status = reply.status.as_int()
                received = reply.headers
                kept = {
                    name: ", ".join(str(value, "utf-8", "replace") for value in received.get_all(name))
                    if name == "cache-control"
                    else str(first, "utf-8", "replace")
                    for name in _KEPT_HEADERS
                    if (first := received[name])
                }
                body, cut = await _read(reply, max_bytes) if 200 <= status < 300 else (b"", False)
        except _WREQ_ERRORS as error:
            raise self._explain(url, error) from None
        return Response(url, status, kept.get("content-type", ""), body, cut, kept)

    def close(self) -> None:
        self._client.close()

    async def _send(self, url: str, headers: dict[str, str], cookies: Cookies) -> wreq.Response:
        """A site may close an idle connection just as it is used again, so silence gets a second try."""
        try:
            return await self._client.get(url, headers=headers, cookie_provider=cookies)
        except _WREQ_ERRORS as error:
            if not re.search("IncompleteMessage|ConnectionReset|BrokenPipe", _cause(error)):
                raise
        return await self._client.get(url, headers=headers, cookie_provider=cookies)

    def _explain(self, url: str, error: BaseException) -> PageError:
        parts = urls.split(url)
        text = _cause(error)
        if "socks" in text.lower() and (failure := self._gate.failure(parts.host, parts.port)):
            return type(failure)(str(failure))
        if re.search("CERTIFICATE_VERIFY_FAILED|X509", text):
            return FetchFailed(
                f"the TLS certificate of {parts.host} is not trusted; for a private CA, set SSL_CERT_FILE"
            )
        if re.search(r"Ssl|SSL|TLS", text):
            return FetchFailed(f"the TLS handshake with {parts.host} failed; if it has no HTTPS, use http://")
        if isinstance(error, wreq.exceptions.BodyError | wreq.exceptions.DecodingError):
            return FetchFailed("the response broke off or its compression is damaged")
        return FetchFailed(f"{parts.host} closed the connection without a valid HTTP response")


def _cause(error: BaseException) -> str:
    """wreq's own text is a dump of Rust values. The URL in it could hold any word, so that goes."""
    return re.sub(r"uri: \S+", "", str(error))


async def _read(reply: wreq.Response, max_bytes: int) -> tuple[bytes, bool]:
    """The stream yields decoded bytes, so a compression bomb stops at the cap."""
    chunks, size = [], 0
    async with reply.stream() as stream:
        async for chunk in stream:
            if isinstance(chunk, wreq.HeaderMap):  # trailers
                continue
            chunks.append(chunk[: max_bytes - size])
            size += len(chunk)
            if size > max_bytes:
                break
    return b"".join(chunks), size > max_bytes
