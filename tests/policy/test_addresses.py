"""Verdicts only: none of these addresses is dialled."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetchward_policy import is_blocked_address
from fetchward_policy.addresses import BLOCKS, blocking


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("127.8.8.8", "loopback"),
        ("172.31.255.255", "private"),
        ("100.100.100.200", "carrier-grade NAT"),
        ("169.254.169.254", "link-local, cloud metadata"),
        ("168.63.129.16", "Azure platform services"),
        ("192.0.0.192", "protocol assignments"),
        ("239.1.1.1", "multicast"),
        ("::ffff:8.8.8.8", "IPv4-mapped"),
        ("64:ff9b::192.168.1.1", "private"),
        ("2002:808:808::", "6to4"),
        ("2001:0:808:808::", "protocol assignments, Teredo"),
        ("2a00:1::200:5efe:10.0.0.1", "ISATAP"),
        ("2a00:1::1%eth0", "scoped to a link"),
        ("fd12::1", "unique local"),
        ("e000::1", "outside global unicast"),
    ],
)
def test_a_blocked_address_has_its_reason(address, reason):
    assert blocking(ip_address(address)).name == reason
    assert is_blocked_address(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.0", "100.128.0.0", "2a00:1450::1", "64:ff9b::8.8.8.8"])
def test_public_addresses_pass(address):
    assert not is_blocked_address(address)


@pytest.mark.parametrize("text", ["", "example.com", "8.8.8", " 8.8.8.8", "010.8.8.8", "8.8.8.8/32", 134744072, None])
def test_what_is_not_an_address_is_blocked(text):
    assert is_blocked_address(text)


def test_every_row_has_a_source_and_blocks_both_its_ends():
    for row in BLOCKS:
        assert row.source
        assert blocking(row.network[0])
        assert blocking(row.network[-1])


@given(st.ip_addresses())
def test_the_table_is_at_least_as_strict_as_the_standard_library(address):
    if (not address.is_global or address.is_multicast) and address not in ip_network("64:ff9b::/96"):
        assert blocking(address)


@given(st.ip_addresses(v=4), st.sampled_from(["::", "::ffff:", "::ffff:0:", "64:ff9b::", "64:ff9b:1::", "2a00::5efe:"]))
def test_no_wrapping_hides_a_denied_address(address, prefix):
    assert blocking(IPv6Address(f"{prefix}{address}"), [ip_network(address)])


def test_deny_extra_blocks_only_its_range():
    denied = [ip_network("8.8.8.0/24"), ip_network("64:ff9b::900:0/104")]
    assert blocking(IPv4Address("8.8.8.1"), denied).name == "deny_extra"
    assert blocking(IPv6Address("64:ff9b::9.9.9.9"), denied).name == "deny_extra"
    assert blocking(IPv4Address("8.8.9.1"), denied) is None
