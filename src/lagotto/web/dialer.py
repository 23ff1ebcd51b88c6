"""Connecting to a host: one lookup, one check, and a connection to an address that was checked."""

import asyncio
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from typing import Any

import aiohappyeyeballs

from lagotto import urls
from lagotto.errors import FetchFailed
from lagotto.web.address import AddressPolicy

Resolver = Callable[[str], Awaitable[Sequence[str]]]

# The event loop's own pool has so few threads that a handful of slow names would stall every lookup.
_LOOKUPS = ThreadPoolExecutor(32, "lagotto-dns")


async def look_up(host: str) -> Sequence[str]:
    loop = asyncio.get_running_loop()
    found = await loop.run_in_executor(_LOOKUPS, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM)
    return [str(entry[4][0]) for entry in found]


def _address_info(address: str, port: int) -> Any:
    """An address in the form that `getaddrinfo` gives."""
    if ":" in address:
        return socket.AF_INET6, socket.SOCK_STREAM, 0, "", (address, port, 0, 0)
    return socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)


class Dialer:
    """Opens the gate's connections to sites, directly or through OUTBOUND_PROXY."""

    def __init__(self, policy: AddressPolicy, proxy_url: str | None, resolver: Resolver) -> None:
        self._policy = policy
        # Given a name, a proxy would look it up again and might get another answer.
        self._proxy_url = proxy_url and proxy_url.replace("socks5h://", "socks5://", 1)
        self._resolver = resolver

    async def connect(self, host: str, port: int) -> socket.socket:
        self._policy.check_url(urls.repair(f"http://[{host}]" if ":" in host else f"http://{host}"))
        addresses = await self._addresses(host)
        self._policy.check_addresses(host, addresses)
        if self._proxy_url:
            # Many proxies have no IPv6 route.
            return await self._through_proxy(self._proxy_url, min(addresses, key=lambda a: ":" in a), port)
        targets = [_address_info(address, port) for address in addresses]
        try:
            return await aiohappyeyeballs.start_connection(targets, happy_eyeballs_delay=0.25)
        except OSError as error:
            reason = os.strerror(error.errno).lower() if error.errno else "no address answered"
            raise FetchFailed(f"could not connect to {host} on port {port}: {reason}") from None

    async def _addresses(self, host: str) -> Sequence[str]:
        try:
            return [str(ip_address(host))]
        except ValueError:
            pass
        try:
            return await self._resolver(host)
        except (OSError, UnicodeError):
            raise FetchFailed(f"the host name {host} was not found") from None

    @staticmethod
    async def _through_proxy(proxy_url: str, address: str, port: int) -> socket.socket:
        from python_socks import ProxyError
        from python_socks.async_.asyncio import Proxy

        try:
            return await Proxy.from_url(proxy_url).connect(address, port)
        except ProxyError as error:
            raise FetchFailed(f"OUTBOUND_PROXY did not connect to the site: {error}") from None
        except (OSError, ValueError):
            raise FetchFailed("OUTBOUND_PROXY could not be reached: check its host and port") from None
