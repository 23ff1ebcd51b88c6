"""Which hosts and addresses a caller may reach."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from lagotto import urls
from lagotto.errors import Refused
from lagotto.settings import Settings

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# `is_global` lets these through on some Python versions. 6to4 can wrap any IPv4 address.
_NOT_PUBLIC = (ip_network("2002::/16"), ip_network("192.0.0.0/24"))


def unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it stands for one."""
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return IPv4Address(int(address) & 0xFFFFFFFF)
        return address.ipv4_mapped or address
    return address


def is_public(address: Address) -> bool:
    address = unwrap(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    if any(address in network for network in _NOT_PUBLIC):
        return False
    return address.is_global and not address.is_multicast


def parent_domain(url: str) -> str:
    """The last two labels of a URL's host. Hosts that may share cookies have the same, as do some others."""
    return ".".join(urls.split(url).host.split(".")[-2:])


class AddressPolicy:
    """The operator's rules on which domains and networks may be fetched."""

    def __init__(self, settings: Settings) -> None:
        self._allow_private = settings.allow_private_networks
        self._blocked = [urls.Domain.parse(text) for text in settings.blocked_domains]
        self._networks = []
        self._names = set()
        for entry in settings.allowed_networks:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._names.add(entry.rstrip("."))

    def blocks(self, url: str) -> bool:
        return urls.covered(url, self._blocked)

    def check_url(self, url: str) -> None:
        if self.blocks(url):
            raise Refused(f"{urls.split(url).host} is blocked by this server's BLOCKED_DOMAINS")

    def check_addresses(self, host: str, addresses: Iterable[str]) -> None:
        """Refuse a host unless every one of its addresses is allowed."""
        if self._allow_private or host.rstrip(".") in self._names:
            return
        for text in addresses:
            address = unwrap(ip_address(text))
            if not is_public(address) and not any(address in network for network in self._networks):
                raise Refused(
                    f"{host} is not a public address. "
                    "To read it, add it to ALLOWED_NETWORKS or set ALLOW_PRIVATE_NETWORKS=true"
                )
