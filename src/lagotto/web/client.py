"""One HTTP request through the gate. All that is particular to wreq stays in this file."""

import asyncio
import hashlib
import re
import ssl
import zlib
from datetime import timedelta
from pathlib import Path

import wreq

from lagotto import urls
from lagotto.errors import FetchFailed, PageError
from lagotto.headers import lifetime
from lagotto.settings import Settings
from lagotto.web.gate import Gate
from lagotto.web.inflate import Inflater
from lagotto.web.response import Response, incomplete_status

Cookies = wreq.Jar

_KEPT_HEADERS = (
    *("content-type", "content-range", "location", "refresh", "retry-after"),
    *("cache-control", "vary", "expires", "date", "age", "etag", "last-modified"),
)
_LIST_HEADERS = ("cache-control", "vary")  # their lines add up
# A browser's, without its client hints (`sec-ch-ua`), which would name Chrome while the User-Agent names us.
_REQUEST_HEADERS = {
    "upgrade-insecure-requests": "1",
    "accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "sec-fetch-site": "none",
    "sec-fetch-mode": "navigate",
    "sec-fetch-user": "?1",
    "sec-fetch-dest": "document",
    "accept-encoding": "gzip, deflate, br, zstd",
    "accept-language": "en-US,en;q=0.9",
}
_OUR_CODINGS = ("gzip", "x-gzip", "deflate")  # wreq decodes the others
_INFLATE_BYTES = 256_000  # of a coded body, gathered before a thread decodes them
_BROKE_OFF = "the response broke off or its compression is damaged"
# They share no base class.
_WREQ_ERRORS: tuple[type[Exception], ...] = tuple(
    kind for kind in vars(wreq.exceptions).values() if isinstance(kind, type) and issubclass(kind, Exception)
)
_BODY_ERRORS: tuple[type[Exception], ...] = (*_WREQ_ERRORS, zlib.error)


class HttpClient:
    """The HTTP client for callers' URLs."""

    def __init__(self, settings: Settings, gate: Gate) -> None:
        self._gate = gate
        roots = settings.ssl_cert_file or ssl.get_default_verify_paths().cafile
        self._client = wreq.Client(
            # Many sites refuse a TLS handshake that is not a browser's. The User-Agent still names us.
            emulation=wreq.Emulation(profile=wreq.emulation.Profile.Chrome154, headers=False),
            headers=_REQUEST_HEADERS,
            gzip=False,
            deflate=False,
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
            reply = await self._send(url, headers, cookies)
            async with reply:
                status = reply.status.as_int()
                received = reply.headers
                body = await _read_body(reply, received, max_bytes) if 200 <= status < 300 else b""
        except _WREQ_ERRORS as error:
            raise self._explain(url, error) from None
        kept = _kept_headers(received)
        set_cookies = tuple(_lines(received, "set-cookie"))
        return Response(
            url,
            status,
            content_type=kept.get("content-type", ""),
            body=body[:max_bytes],
            cut=len(body) > max_bytes,
            headers=kept,
            cookies=set_cookies,
            cookie_digest=hashlib.sha256("\n".join(set_cookies).encode()).hexdigest() if set_cookies else "",
            lifetime=lifetime(kept),
            incomplete=incomplete_status(status, kept),
        )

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
        return FetchFailed(f"{parts.host} closed the connection without a valid HTTP response")


def _cause(error: BaseException) -> str:
    """wreq's own text is a dump of Rust values. The URL in it could hold any word, so that goes."""
    return re.sub(r"uri: \S+", "", str(error))


def _lines(headers: wreq.HeaderMap, name: str) -> list[str]:
    return [str(value, "utf-8", "replace") for value in headers.get_all(name)]


def _kept_headers(headers: wreq.HeaderMap) -> dict[str, str]:
    kept = {}
    for name in _KEPT_HEADERS:
        if name in headers:
            lines = _lines(headers, name)
            kept[name] = ", ".join(lines) if name in _LIST_HEADERS else lines[0]
    return kept


async def _read_body(reply: wreq.Response, headers: wreq.HeaderMap, max_bytes: int) -> bytes:
    """The decoded body. Reading stops once it is longer than `max_bytes`, and so does a compression bomb."""
    coding = ", ".join(_lines(headers, "content-encoding")).strip().lower()
    try:
        async with reply.stream() as stream:
            if coding in _OUR_CODINGS:
                return await _read_inflated(stream, max_bytes)
            return await _read_some(stream, max_bytes + 1)
    except _BODY_ERRORS:
        raise FetchFailed(_BROKE_OFF) from None


async def _read_inflated(stream: wreq.Streamer, max_bytes: int) -> bytes:
    inflater = Inflater(max_bytes)
    parts: list[bytes] = []
    received = size = 0
    while size <= max_bytes and (coded := await _read_some(stream, min(_INFLATE_BYTES, max_bytes))):
        parts.append(await asyncio.to_thread(inflater.feed, coded))
        size += len(parts[-1])
        received += len(coded)
        if received > 2 * max_bytes + _INFLATE_BYTES:  # endless input that decodes to nothing
            raise FetchFailed(_BROKE_OFF)
    if received and size <= max_bytes and not inflater.finished:
        raise FetchFailed(_BROKE_OFF)
    return b"".join(parts)


async def _read_some(stream: wreq.Streamer, enough: int) -> bytes:
    """At least `enough` bytes, or all that are left."""
    chunks = []
    size = 0
    async for chunk in stream:
        if isinstance(chunk, wreq.HeaderMap):  # trailers
            continue
        chunks.append(chunk)
        size += len(chunk)
        if size >= enough:
            break
    return b"".join(chunks)
