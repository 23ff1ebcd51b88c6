"""The gate: a SOCKS5 server (RFC 1928, RFC 1929) on loopback that the HTTP client and the browser must use.

They hand it names, never addresses that they looked up themselves, so the address rule holds for every
redirect, frame and socket, and a name cannot change its answer between the check and the connection.
"""

import asyncio
import secrets
import socket
import struct
import sys
from contextlib import suppress
from ipaddress import ip_address
from typing import cast

from lagotto.errors import FetchFailed, PageError, Refused
from lagotto.runtime.tasks import TaskSet
from lagotto.web.address import AddressPolicy
from lagotto.web.dialer import Dialer, Resolver, look_up

_USER = "lagotto"
_NO_PASSWORD, _PASSWORD, _NO_METHOD = 0, 2, 255
_CONNECT = 1
_IPV4, _NAME = 1, 3
_GRANTED, _NOT_ALLOWED, _UNREACHABLE = 0, 2, 4
_CONNECT_SECONDS = 30
_DRAIN_SECONDS = 0.1  # for the client to take what a site sent before its connection broke
_FAILURES_KEPT = 1024
_DESCRIPTORS = 10_240  # the most that macOS grants


class Gate:
    """The proxy through which every connection to a caller's URL is made, under the address policy."""

    def __init__(
        self, policy: AddressPolicy, proxy_url: str | None = None, *, resolver: Resolver = look_up
    ) -> None:
        self._dialer = Dialer(policy, proxy_url, resolver)
        self._password: str | None = None
        self._server: asyncio.Server | None = None
        self._connections = TaskSet()
        self._failures: dict[tuple[str, int], PageError] = {}
        self.url = ""

    async def open(self, *, password: bool = True) -> None:
        """A password keeps other local programs out. Chromium cannot give one."""
        _allow_many_sockets()
        self._password = secrets.token_hex(16) if password else None
        self._server = await asyncio.start_server(self._arrive, "127.0.0.1", 0, backlog=1024)
        address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.url = f"socks5h://{_USER}:{self._password}@{address}" if password else f"socks5://{address}"

    async def aclose(self) -> None:
        if self._server:
            self._server.close()
        await self._connections.aclose()

    def failure(self, host: str, port: int) -> PageError | None:
        """Why the last connection to a host failed. SOCKS itself can only carry a number."""
        return self._failures.get((host, port))

    def _arrive(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.spawn(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = cast(asyncio.Transport, writer.transport)
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                if not await self._admit(reader, writer):
                    return
                host, port = await _read_target(reader)
                site = await self._connect(host, port, client)
            if site:
                await _relay(client, site)
        except (OSError, EOFError, ValueError):
            pass  # the client left, or does not speak SOCKS
        finally:
            if not client.is_closing():
                writer.close()

    async def _admit(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        version, count = await reader.readexactly(2)
        method = _PASSWORD if self._password else _NO_PASSWORD
        if version != 5 or method not in await reader.readexactly(count):
            writer.write(bytes([5, _NO_METHOD]))
            return False
        writer.write(bytes([5, method]))
        if not self._password:
            return True
        await reader.readexactly(1)
        await _read_counted(reader)
        right = secrets.compare_digest(await _read_counted(reader), self._password.encode())
        writer.write(bytes([1, not right]))
        return right

    async def _connect(self, host: str, port: int, client: asyncio.Transport) -> "_RelayEnd | None":
        try:
            connection = await self._dialer.connect(host, port)
        except PageError as error:
            # A copy, so that no traceback keeps this connection's frames alive.
            kind = Refused if isinstance(error, Refused) else FetchFailed
            self._failures[host.rstrip("."), port] = kind(str(error))
            if len(self._failures) > _FAILURES_KEPT:
                del self._failures[next(iter(self._failures))]
            _reply(client, _NOT_ALLOWED if kind is Refused else _UNREACHABLE)
            return None
        self._failures.pop((host.rstrip("."), port), None)
        # The reply must come before anything that the site says.
        _reply(client, _GRANTED)
        _, site = await asyncio.get_running_loop().create_connection(
            lambda: _RelayEnd(client), sock=connection
        )
        return site


def _allow_many_sockets() -> None:
    """Each connection takes three descriptors, and systems start a process with as few as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _DESCRIPTORS if hard == resource.RLIM_INFINITY else min(_DESCRIPTORS, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _read_counted(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly((await reader.readexactly(1))[0])


async def _read_target(reader: asyncio.StreamReader) -> tuple[str, int]:
    _, command, _, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ValueError("only CONNECT is served")
    if kind == _NAME:
        host = (await _read_counted(reader)).decode("ascii").strip("[]").lower()
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == _IPV4 else 16)))
    return host, int.from_bytes(await reader.readexactly(2))


def _reply(client: asyncio.Transport, code: int) -> None:
    if not client.is_closing():
        client.pause_reading()  # what it sends from here on belongs to the site
        client.write(bytes([5, code, 0, _IPV4]) + bytes(6))


async def _relay(client: asyncio.Transport, site: "_RelayEnd") -> None:
    """Copy bytes both ways, and end the client's connection in the way that the site's ended.

    A body with no length is whole only if its connection is closed in good order, so a reset must stay one.
    """
    if client.is_closing():
        site.transport.abort()
        return
    client_end = _RelayEnd(site.transport)
    client_end.connection_made(client)
    client.set_protocol(client_end)
    client.resume_reading()
    client_end.closed.add_done_callback(lambda _: site.transport.abort())
    try:
        if await site.closed:
            client.close()
        else:
            await _drain(client)
    finally:
        _reset(client)
        site.transport.abort()


async def _drain(client: asyncio.Transport) -> None:
    """A reset discards what is still on its way, and that may be the end of a whole response."""
    while not client.is_closing():
        all_sent = not client.get_write_buffer_size()
        await asyncio.sleep(_DRAIN_SECONDS)
        if all_sent:
            return


def _reset(transport: asyncio.Transport) -> None:
    if not transport.is_closing():
        linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)  # on, for no time
        with suppress(OSError):
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()


class _RelayEnd(asyncio.Protocol):
    """One end of a relay. Protocols copy bytes at a fraction of the cost of streams."""

    transport: asyncio.Transport

    def __init__(self, other: asyncio.Transport) -> None:
        self._other = other
        self._peer_finished = False
        # True if the peer closed the connection in good order.
        self.closed: asyncio.Future[bool] = asyncio.get_running_loop().create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self._other.is_closing():
            self._other.write(data)

    def pause_writing(self) -> None:
        if not self._other.is_closing():
            self._other.pause_reading()

    def resume_writing(self) -> None:
        if not self._other.is_closing():
            self._other.resume_reading()

    def eof_received(self) -> None:
        # libuv reports a reset that arrives together with data as a plain end, and leaves the error unread.
        connection = self.transport.get_extra_info("socket")
        self._peer_finished = not connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.closed.done():
            self.closed.set_result(self._peer_finished)
