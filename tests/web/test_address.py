"""The address rule by itself. Nothing here opens a connection."""

from ipaddress import IPv6Address, ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lagotto.errors import Refused
from lagotto.settings import load_settings
from lagotto.web.address import AddressPolicy, is_public

NOT_PUBLIC = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 224.0.0.1
192.0.0.192 255.255.255.255 :: ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::
::7f00:1 fec0::1 fe80::1 fd00::1 ff02::1 2001::1"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_private_and_disguised_addresses_are_not_public(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_ordinary_addresses_are_public(address):
    assert is_public(ip_address(address))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_never_makes_it_public(address):
    for prefix in ("::ffff:0:0", "64:ff9b::"):
        assert is_public(IPv6Address(prefix) + int(address)) == is_public(address)
    assert not is_public(IPv6Address(int(address)))
    assert not is_public(IPv6Address("2002::") + (int(address) << 80))


def test_one_private_address_among_public_ones_refuses_the_host():
    with pytest.raises(Refused, match="ALLOWED_NETWORKS"):
        AddressPolicy(load_settings()).check_addresses("mixed.test", ["93.184.216.34", "::1"])


def test_an_allow_list_opens_only_what_it_names():
    policy = AddressPolicy(load_settings(allowed_networks="Wiki.corp, 198.18.0.0/15"))
    policy.check_addresses("wiki.corp", ["10.0.0.5"])
    policy.check_addresses("any.test", ["198.19.3.4"])
    for host in ("mail.corp", "a.wiki.corp", "10.0.0.5"):
        with pytest.raises(Refused):
            policy.check_addresses(host, ["10.0.0.5"])
