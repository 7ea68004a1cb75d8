"""The addresses that are not the public internet. The firewall is made from the same table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


@dataclass(frozen=True)
class Block:
    network: Network
    name: str
    source: str


# Both IANA special-purpose registries, whole: even their "globally reachable" rows serve no web pages.
# The first row that matches names the reason, so narrow rows come before wide ones.
BLOCKS = tuple(
    Block(ip_network(cidr), name, source)
    for cidr, name, source in [
        ("0.0.0.0/8", "this network", "RFC 791"),
        ("10.0.0.0/8", "private", "RFC 1918"),
        ("100.64.0.0/10", "carrier-grade NAT", "RFC 6598"),
        ("127.0.0.0/8", "loopback", "RFC 1122"),
        ("168.63.129.16/32", "Azure platform services", "Azure Virtual Network documentation"),
        ("169.254.0.0/16", "link-local, cloud metadata", "RFC 3927"),
        ("172.16.0.0/12", "private", "RFC 1918"),
        ("192.0.0.0/24", "protocol assignments", "RFC 6890"),
        ("192.0.2.0/24", "documentation", "RFC 5737"),
        ("192.31.196.0/24", "AS112", "RFC 7535"),
        ("192.52.193.0/24", "multicast tunnelling", "RFC 7450"),
        ("192.88.99.0/24", "6to4 relays", "RFC 7526"),
        ("192.168.0.0/16", "private", "RFC 1918"),
        ("192.175.48.0/24", "AS112", "RFC 7534"),
        ("198.18.0.0/15", "benchmarking; some VPN clients answer every name from here", "RFC 2544"),
        ("198.51.100.0/24", "documentation", "RFC 5737"),
        ("203.0.113.0/24", "documentation", "RFC 5737"),
        ("224.0.0.0/4", "multicast", "RFC 5771"),
        ("240.0.0.0/4", "reserved, broadcast", "RFC 1112, RFC 919"),
        ("::/128", "unspecified", "RFC 4291"),
        ("::1/128", "loopback", "RFC 4291"),
        ("::/96", "IPv4-compatible", "RFC 4291"),
        ("::ffff:0:0/96", "IPv4-mapped", "RFC 4291"),
        ("::ffff:0:0:0/96", "IPv4-translated", "RFC 2765"),
        ("64:ff9b:1::/48", "local NAT64", "RFC 8215"),
        ("100::/64", "discard", "RFC 6666"),
        ("100:0:0:1::/64", "dummy prefix", "RFC 9780"),
        ("2001::/23", "protocol assignments, Teredo", "RFC 2928, RFC 4380"),
        ("2001:db8::/32", "documentation", "RFC 3849"),
        ("2002::/16", "6to4", "RFC 3056"),
        ("2620:4f:8000::/48", "AS112", "RFC 7534"),
        ("3ffe::/16", "former 6bone", "RFC 3701"),
        ("3fff::/20", "documentation", "RFC 9637"),
        ("5f00::/16", "segment routing", "RFC 9602"),
        ("fc00::/7", "unique local", "RFC 4193"),
        ("fe80::/10", "link-local", "RFC 4291"),
        ("fec0::/10", "site-local", "RFC 3879"),
        ("ff00::/8", "multicast", "RFC 4291"),
        ("::/3", "outside global unicast", "RFC 4291"),
        ("4000::/2", "outside global unicast", "RFC 4291"),
        ("8000::/1", "outside global unicast", "RFC 4291"),
    ]
)

# RFC 6052. On an IPv6-only network every IPv4 site has such an address, so the IPv4 address inside decides.
NAT64 = IPv6Network("64:ff9b::/96")

# RFC 5214. ISATAP wraps an IPv4 address under any prefix, marked by these bits (the u and g bits are free).
ISATAP_MASK, ISATAP_MARK = IPv6Address("::fcff:ffff:0:0"), IPv6Address("::5efe:0:0")


def blocking(address: Address, deny_extra: Iterable[Network] = ()) -> Block | None:
    """The row that blocks an address, or None if it is public."""
    rows = [Block(network, "deny_extra", "settings") for network in deny_extra]
    if isinstance(address, IPv6Address):
        if address.scope_id is not None:
            return Block(IPv6Network(int(address)), "scoped to a link", "RFC 4007")
        if int(address) & int(ISATAP_MASK) == int(ISATAP_MARK):
            return Block(IPv6Network(address), "ISATAP", "RFC 5214")
        if address in NAT64:
            return _first(address, rows) or _first(IPv4Address(address.packed[-4:]), [*BLOCKS, *rows])
    return _first(address, [*BLOCKS, *rows])


def _first(address: Address, rows: Iterable[Block]) -> Block | None:
    return next((row for row in rows if address in row.network), None)


def is_blocked_address(text: str) -> bool:
    """Whether an address is outside the public internet. Anything that is not an address is blocked too."""
    with suppress(ValueError):
        return not isinstance(text, str) or blocking(ip_address(text)) is not None
    return True
