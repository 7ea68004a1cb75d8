"""Host names in one spelling, and lists of them."""

import re
from collections.abc import Iterable
from functools import lru_cache

import ada_url

# WHATWG admits hosts such as `*`, on which parsers disagree. On these labels they do not.
_HOST = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}|\[[0-9a-f:]+\]")
_MAX_HOST = 253
_BARE_HOST = re.compile(r"[^/\\?#@:\s]{1,1024}|\[[^\]]{1,45}\]")


def plain_host(hostname: str) -> str | None:
    """A parsed URL's hostname without its trailing dot, or None if no real host could have it."""
    host = hostname.removesuffix(".")
    return host if len(host) <= _MAX_HOST and _HOST.fullmatch(host) else None


def canonical_host(text: str) -> str | None:
    """A host as a person wrote it, spelled as in a parsed URL. None if it is not a host and nothing else."""
    return _parsed_host(text) if _BARE_HOST.fullmatch(text) else None  # So that nothing long is cached.


@lru_cache(maxsize=4096)
def _parsed_host(text: str) -> str | None:
    try:
        return plain_host(ada_url.URL(f"https://{text}/").hostname)
    except ValueError:
        return None


def is_listed(host: str, hosts: frozenset[str]) -> bool:
    """Whether a host, or a domain above it, is among `hosts`. All must be canonical."""
    labels = host.split(".")
    return any(".".join(labels[start:]) in hosts for start in range(len(labels)))


def is_host_allowed(host: str, hosts: Iterable[str] | None) -> bool:
    """Whether a host equals one of `hosts`, or is a subdomain of one. No list, or an empty one, allows all."""
    entries = [hosts] if isinstance(hosts, str) else list(hosts or ())
    name = canonical_host(host)
    return not entries or (name is not None and is_listed(name, frozenset(filter(None, map(canonical_host, entries)))))


def intersect_allowlists(first: Iterable[str] | None, second: Iterable[str] | None) -> frozenset[str] | None:
    """The allowlist of the hosts that both allow. None allows all, and an empty result allows nothing."""
    one, other = (
        None if hosts is None else frozenset(filter(None, map(canonical_host, hosts))) for hosts in (first, second)
    )
    if one is None or other is None:
        return other if one is None else one
    return frozenset(host for host in one | other if is_listed(host, one) and is_listed(host, other))
