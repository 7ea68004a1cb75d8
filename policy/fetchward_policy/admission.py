"""The two verdicts that every hop needs: may this URL be asked for, and at which addresses.

`Policy.admit` alone makes an `AdmittedUrl`, `Policy.permit` alone makes a `Permit`, and the network code takes
nothing but a `Permit`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import ip_address

import ada_url

from fetchward_policy.addresses import Address, Block, Network, blocking
from fetchward_policy.errors import Reason
from fetchward_policy.hosts import is_listed, plain_host

MAX_URL = 8192
_DEFAULT_PORTS = {"https": 443, "http": 80}


@dataclass(frozen=True)
class AdmittedUrl:
    href: str  # WHATWG's serialisation, without a fragment: the only form that libcurl sees.
    scheme: str
    host: str  # Without a trailing dot.
    port: int
    literal: Address | None  # Set if the host is an address.


@dataclass(frozen=True)
class Permit:
    url: AdmittedUrl
    addresses: frozenset[Address]  # Never empty.
    private: bool  # One of them is an `allow_exact` address.


@dataclass(frozen=True)
class Exemption:
    """An `allow_exact` entry: this host, at this address, on these ports."""

    host: str
    address: Address
    ports: frozenset[int]
    http: bool = False


@dataclass(frozen=True)
class Policy:
    allow_http: bool = False
    allowed_ports: frozenset[int] = frozenset({80, 443})
    allow_ip_literals: bool = False
    allow_hosts: frozenset[str] = frozenset()
    deny_hosts: frozenset[str] = frozenset()
    deny_extra: tuple[Network, ...] = ()
    allow_exact: tuple[Exemption, ...] = ()

    def admit(self, text: str, narrowed: frozenset[str] = frozenset(), after: AdmittedUrl | None = None) -> AdmittedUrl:
        """Parses a URL once, and checks it. `narrowed` is a call's own host list, `after` the hop that led here."""
        url = parse_url(text, after.href if after else None)
        scheme, host = url.protocol.removesuffix(":"), plain_host(url.hostname)
        exemptions = [entry for entry in self.allow_exact if entry.host == host]

        if after and (after.scheme, scheme) == ("https", "http"):
            raise Reason.DOWNGRADE.error()
        if scheme not in _DEFAULT_PORTS:
            raise Reason.SCHEME.error({"host": host})
        if scheme == "http" and not (self.allow_http or any(entry.http for entry in exemptions)):
            raise Reason.PLAIN_HTTP.error({"host": host})
        if host is None:
            raise Reason.URL_UNPARSEABLE.error()
        if url.username or url.password:
            raise Reason.USERINFO.error({"host": host})
        port = int(url.port or _DEFAULT_PORTS[scheme])
        if port not in self.allowed_ports and not any(port in entry.ports for entry in exemptions):
            raise Reason.PORT.error({"host": host}, port=port)
        literal = None if url.host_type == ada_url.HostType.DEFAULT else ip_address(host.strip("[]"))
        if literal is not None and not self.allow_ip_literals:
            raise Reason.IP_LITERAL.error({"host": host})
        unlisted = any(hosts and not is_listed(host, hosts) for hosts in (self.allow_hosts, narrowed))
        if unlisted or is_listed(host, self.deny_hosts):
            raise Reason.HOST_LISTED.error({"host": host}, host=host)
        return AdmittedUrl(url.href, scheme, host, port, literal)

    def permit(self, url: AdmittedUrl, answers: Iterable[Address]) -> Permit:
        """Keeps those of a host's addresses that may be dialled, and fails if there is none."""
        verdicts = {address: self.refusal(url, address) for address in answers}
        permitted = frozenset(address for address, refusal in verdicts.items() if refusal is None)
        if not permitted:
            blocked = {str(address): refusal for address, refusal in verdicts.items()}
            raise Reason.HOST_UNFETCHABLE.error({"host": url.host, "blocked": blocked}, host=url.host)
        private = any(entry.host == url.host and entry.address in permitted for entry in self.allow_exact)
        return Permit(url, permitted, private)

    def refusal(self, url: AdmittedUrl, address: Address) -> str | None:
        """Why a URL may not be fetched from an address, for an operator's eyes. None if it may."""
        secure_enough = url.scheme == "https" or self.allow_http
        for entry in self.allow_exact:
            is_pair = (entry.host, entry.address) == (url.host, address)
            if is_pair and url.port in entry.ports and (secure_enough or entry.http):
                return None
        if block := blocking(address, self.deny_extra):
            return _describe(block)
        if not secure_enough or url.port not in self.allowed_ports:
            return "this scheme and port are allowed only at the host's allow_exact address"
        return None


def parse_url(text: str, base: str | None = None) -> ada_url.URL:
    """The WHATWG parse of a URL, without its fragment."""
    if len(text) > MAX_URL:
        raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
    try:
        url = ada_url.URL(text, base)
    except ValueError:
        raise Reason.URL_UNPARSEABLE.error() from None
    del url.hash
    if len(url.href) > MAX_URL:  # Escapes and the base make it longer.
        raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
    return url


def _describe(block: Block) -> str:
    return f"{block.network} ({block.name}; {block.source})"
