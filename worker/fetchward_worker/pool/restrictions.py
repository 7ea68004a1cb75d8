"""The settings that refuse fetches and that no call can carry. Workers publish theirs, and commands compare."""

import hashlib
from collections.abc import Collection
from ipaddress import IPv4Network, IPv6Network, collapse_addresses, ip_network

import msgspec

from fetchward_worker.settings import Settings

POLICY = ("deny_extra", "allowed_ports", "allow_http", "allow_ip_literals", "robots")
HOST_LISTS = ("allow_hosts", "deny_hosts")  # A call can carry these unless they are very long, so a digest will do.


def encode(settings: Settings) -> bytes:
    digests = {name: _digest(getattr(settings, name)) for name in HOST_LISTS}
    return msgspec.json.encode({name: getattr(settings, name) for name in POLICY} | digests)


def not_enforced(local: Settings, published: bytes | None) -> set[str]:
    """The names of the settings by which `local` may refuse something that a worker would fetch."""
    try:
        theirs = msgspec.json.decode(published or b"", type=dict[str, object])
        worker = msgspec.convert({name: theirs[name] for name in POLICY}, Settings)
    except (ValueError, KeyError):  # An older worker publishes nothing, and so may allow anything.
        theirs, worker = {}, Settings(allow_http=True, allow_ip_literals=True, allowed_ports=tuple(range(1, 2**16)))
    verdicts = {
        "deny_extra": not _covers(worker.deny_extra, local.deny_extra),
        "allowed_ports": not set(worker.allowed_ports) <= set(local.allowed_ports),
        "allow_http": worker.allow_http and not local.allow_http,
        "allow_ip_literals": worker.allow_ip_literals and not local.allow_ip_literals,
        "robots": local.robots and not worker.robots,
    } | {name: theirs.get(name) != _digest(getattr(local, name)) for name in HOST_LISTS}
    return {name for name, is_stricter in verdicts.items() if is_stricter}


def _digest(hosts: Collection[str]) -> str:
    return hashlib.sha256(msgspec.json.encode(sorted(hosts))).hexdigest()


def _covers(ranges: Collection[str], others: Collection[str]) -> bool:
    """Whether `others` add no address to `ranges`."""
    return _merged([*ranges, *others]) == _merged(ranges)


def _merged(ranges: Collection[str]) -> list[object]:
    networks = list(map(ip_network, ranges))
    return [
        *collapse_addresses(each for each in networks if isinstance(each, IPv4Network)),
        *collapse_addresses(each for each in networks if isinstance(each, IPv6Network)),
    ]
