"""The second wall: nftables rules that let out only what the policy could permit, and what a worker itself needs."""

import re
import socket
from collections.abc import Iterable
from contextlib import closing, suppress
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_address
from typing import NamedTuple

from redis.connection import parse_url

from fetchward_policy import Address, Policy
from fetchward_policy.addresses import BLOCKS, ISATAP_MARK, ISATAP_MASK, NAT64
from fetchward_worker.deadline import Deadline
from fetchward_worker.errors import StartupError
from fetchward_worker.net.connections import Proxy
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.settings import Settings, endpoint

# One transaction, so loading it again leaves no gap. The first line lets the second succeed on the first load.
_RULES = """\
table inet fetchward
delete table inet fetchward
table inet fetchward {{
{sets}
  chain output {{
    # Before any NAT, so that the rules see the address that was dialled. Docker's resolver moves port 53.
    type filter hook output priority mangle; policy drop;

    # Replies only. Unlike `ct state established`, this ends a flow that went out before the rules were loaded.
    ct direction reply meta l4proto tcp accept
    ct direction reply oifname "lo" accept
    icmpv6 type {{ nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert, mld2-listener-report }} accept

    ip daddr . meta l4proto . th dport @exact4 accept
    ip6 daddr . meta l4proto . th dport @exact6 accept

    ip6 daddr & {isatap_mask} == {isatap_mark} drop
    ip daddr != @blocked4 tcp dport @ports accept
    ip6 daddr != @blocked6 tcp dport @ports accept
    ip6 daddr {nat64} ip6 daddr != @blocked_nat64 tcp dport @ports accept
  }}

  chain input {{
    type filter hook input priority mangle; policy accept;

    # Or the far end of such an earlier flow could speak first, and our side of it would count as the reply.
    ct state new tcp flags & (syn | ack) != syn drop
  }}
}}"""


class Opening(NamedTuple):
    address: Address
    protocol: str
    port: int


class Blocked(NamedTuple):
    """The policy's table as ranges that do not overlap, which nft would refuse."""

    ipv4: list[IPv4Network]
    ipv6: list[IPv6Network]  # These cover all of NAT64,
    nat64: list[IPv6Network]  # of which only these are blocked.


def blocked_ranges(policy: Policy) -> Blocked:
    networks = [*(block.network for block in BLOCKS), *policy.deny_extra]
    ipv4 = list(collapse_addresses(network for network in networks if isinstance(network, IPv4Network)))
    nat64 = [
        *(IPv6Network((NAT64[int(inner.network_address)], NAT64.prefixlen + inner.prefixlen)) for inner in ipv4),
        *(network for network in policy.deny_extra if isinstance(network, IPv6Network)),
    ]
    return Blocked(ipv4, _merged(network for network in networks if isinstance(network, IPv6Network)), _merged(nat64))


def openings(policy: Policy, services: Iterable[Opening]) -> set[Opening]:
    """The services and `allow_exact`. Each address is rebuilt from its bytes, since a zone could hold any text."""
    exempt = [Opening(entry.address, "tcp", port) for entry in policy.allow_exact for port in entry.ports]
    return {each._replace(address=ip_address(each.address.packed)) for each in [*services, *exempt]}


def rules(policy: Policy, services: Iterable[Opening]) -> str:
    """Input for `nft -f -`. Only addresses and numbers enter it, never a setting's text."""
    exact, blocked = openings(policy, services), blocked_ranges(policy)
    sets = [
        _set("ports", "inet_service", sorted(policy.allowed_ports)),
        _set("exact4", "ipv4_addr . inet_proto . inet_service", _triples(exact, 4)),
        _set("exact6", "ipv6_addr . inet_proto . inet_service", _triples(exact, 6)),
        _set("blocked4", "ipv4_addr; flags interval", blocked.ipv4),
        _set("blocked6", "ipv6_addr; flags interval", blocked.ipv6),
        _set("blocked_nat64", "ipv6_addr; flags interval", blocked.nat64),
    ]
    return _RULES.format(sets="\n".join(sets), isatap_mask=ISATAP_MASK, isatap_mark=ISATAP_MARK, nat64=NAT64)


def fetch_services(settings: Settings, *, system_dns: bool) -> list[Opening]:
    """The DNS servers and the proxy, each found as a worker finds it, at the addresses that it has now."""
    with closing(Resolver(settings.dns_servers)) as resolver:
        found = _dns(resolver) if settings.dns_servers or system_dns else []
        if settings.proxy:
            proxy = Proxy.parse(settings.proxy)
            if not (addresses := resolver.resolve(proxy.host, Deadline(settings.timeout))):
                raise StartupError(f"the proxy's host {proxy.host} has no address")
            found += [Opening(address, "tcp", proxy.port) for address in addresses]
    return found


def redis_services(url: str, *, system_dns: bool) -> list[Opening]:
    """Redis, and what it takes to find it by its name."""
    parts = parse_url(url)  # type: ignore[no-untyped-call]
    if "path" in parts:
        return []
    host, port = parts.get("host", "localhost"), parts.get("port", 6379)
    with suppress(ValueError):
        return [Opening(ip_address(host), "tcp", port)]
    try:
        answers = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise StartupError(f"cannot find the address of Redis's host {host}: {error.strerror}") from None
    found = [Opening(ip_address(answer[4][0]), "tcp", port) for answer in answers]
    with closing(Resolver()) as system:  # redis-py asks the system's servers, whatever `dns_servers` says.
        return found + _dns(system) if system_dns else found


def _dns(resolver: Resolver) -> list[Opening]:
    servers = [endpoint(re.sub(r"%[^\]]*", "", server)) for server in resolver.servers]  # Less any interface.
    return [Opening(address, protocol, port) for address, port in servers for protocol in ("udp", "tcp")]


def _triples(exact: Iterable[Opening], version: int) -> list[str]:
    return sorted(f"{address} . {protocol} . {port}" for address, protocol, port in exact if address.version == version)


def _merged(networks: Iterable[IPv6Network]) -> list[IPv6Network]:
    """Each is rebuilt from its bytes, since a zone could hold any text."""
    return list(collapse_addresses(IPv6Network((each.network_address.packed, each.prefixlen)) for each in networks))


def _set(name: str, kind: str, elements: Iterable[object]) -> str:
    listed = "".join(f"      {element},\n" for element in elements)
    body = f"    elements = {{\n{listed}    }}\n" if listed else ""
    return f"  set {name} {{\n    type {kind}\n{body}  }}\n"
