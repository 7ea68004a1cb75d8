"""The two verdicts that every hop needs: may this URL be asked for, and at which addresses.

`Policy.admit` alone makes an `AdmittedUrl`, `Policy.permit` alone makes a `Permit`, and the network code takes
nothing but a `Permit`.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from ipaddress import ip_address
from typing import Self

import ada_url

from fetchward_policy.addresses import Address, Block, Network, blocking
from fetchward_policy.errors import FetchError, Reason
from fetchward_policy.hosts import is_listed, plain_host

MAX_URL = 8192
_DEFAULT_PORTS = {"https": 443, "http": 80}
_WITHOUT_SCHEME = re.compile(r"\s*+(?:localhost|[^\s./\\?#:@]++(?:\.[^\s./\\?#:@]++)++\.?)(?::\d++)?(?:[/?#]|\s*+\Z)")
_LOCAL_HOST = re.compile(r"(.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\]")


@dataclass(frozen=True)
class AdmittedUrl:
    href: str  # WHATWG's serialisation, without a fragment: the only form that libcurl sees.
    scheme: str
    host: str  # Without a trailing dot.
    port: int
    literal: Address | None  # Set if the host is an address.
    is_upgraded: bool = False  # It was asked for with http, which is not to be spoken there.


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
    call_hosts: frozenset[str] = frozenset()  # A call's own allowlist, which holds beside `allow_hosts`.
    private_hosts: frozenset[str] | None = None  # If given, `allow_exact` opens only these hosts.

    def narrowed(
        self, allow_hosts: Iterable[str] | None, deny_hosts: Iterable[str] | None, private_hosts: Iterable[str] | None
    ) -> Self:
        """The operator's policy with one call's host lists, which must be canonical. They can only take away."""
        return replace(
            self,
            call_hosts=frozenset(allow_hosts or ()),
            deny_hosts=self.deny_hosts.union(deny_hosts) if deny_hosts else self.deny_hosts,
            private_hosts=None if private_hosts is None else frozenset(private_hosts),
        )

    def admit(self, text: str, after: str | None = None) -> AdmittedUrl:
        """Parses a URL once, and checks it. `after` is the URL of the hop that led here."""
        url = parse_url(text, after)
        host = plain_host(url.hostname)
        try:
            return self._admit(url, host, after_https=bool(after and after.startswith("https:")))
        except FetchError as error:
            raise _advised(error, host) from None

    def _admit(self, url: ada_url.URL, host: str | None, after_https: bool) -> AdmittedUrl:
        exemptions = [entry for entry in self.allow_exact if entry.host == host]
        ports = self.allowed_ports.union(*(entry.ports for entry in exemptions))
        http_ports = ports if self.allow_http else {port for entry in exemptions if entry.http for port in entry.ports}

        # Where http may not be spoken on its usual port, https stands in for it.
        is_upgraded = (
            url.protocol == "http:" and not url.port and (after_https or 80 not in http_ports) and 443 in ports
        )
        if is_upgraded:
            url.protocol = "https:"
        scheme = url.protocol.removesuffix(":")
        if scheme == "http" and after_https:
            raise Reason.DOWNGRADE.error()
        if scheme not in _DEFAULT_PORTS:
            raise Reason.SCHEME.error({"host": host})
        if scheme == "http" and not http_ports:
            raise Reason.PLAIN_HTTP.error({"host": host})
        if host is None:
            raise Reason.URL_UNPARSEABLE.error()
        if url.username or url.password:
            raise Reason.USERINFO.error({"host": host})
        port = int(url.port or _DEFAULT_PORTS[scheme])
        if port not in ports:
            raise Reason.PORT.error({"host": host}, port=port)
        literal = None if url.host_type == ada_url.HostType.DEFAULT else ip_address(host.strip("[]"))
        if literal is not None and not self.allow_ip_literals:
            raise Reason.IP_LITERAL.error({"host": host})
        unlisted = any(hosts and not is_listed(host, hosts) for hosts in (self.allow_hosts, self.call_hosts))
        if unlisted or is_listed(host, self.deny_hosts):
            raise Reason.HOST_LISTED.error({"host": host}, host=host)
        return AdmittedUrl(url.href, scheme, host, port, literal, is_upgraded)

    def permit(self, url: AdmittedUrl, answers: Iterable[Address]) -> Permit:
        """Keeps those of a host's addresses that may be dialled, and fails if there is none."""
        verdicts = {address: self.refusal(url, address) for address in answers}
        permitted = frozenset(address for address, refusal in verdicts.items() if refusal is None)
        if not permitted:
            blocked = {str(address): refusal for address, refusal in verdicts.items()}
            error = Reason.HOST_UNFETCHABLE.error({"host": url.host, "blocked": blocked}, host=url.host)
            raise _advised(error, url.host)
        private = any(entry.host == url.host and entry.address in permitted for entry in self.allow_exact)
        return Permit(url, permitted, private)

    def opens(self, host: str) -> bool:
        """Whether this call may use the host's `allow_exact` entries."""
        return self.private_hosts is None or host in self.private_hosts

    def closes(self, host: str) -> bool:
        """Whether the host has `allow_exact` entries that this call may not use."""
        return not self.opens(host) and any(entry.host == host for entry in self.allow_exact)

    def refusal(self, url: AdmittedUrl, address: Address) -> str | None:
        """Why a URL may not be fetched from an address, for an operator's eyes. None if it may."""
        secure_enough = url.scheme == "https" or self.allow_http
        for entry in self.allow_exact if self.opens(url.host) else ():
            is_pair = (entry.host, entry.address) == (url.host, address)
            if is_pair and url.port in entry.ports and (secure_enough or entry.http):
                return None
        if block := blocking(address, self.deny_extra):
            return _describe(block)
        if not secure_enough or url.port not in self.allowed_ports:
            return "this scheme and port are allowed only at the host's allow_exact address"
        return None


def parse_url(text: str, base: str | None = None) -> ada_url.URL:
    """The WHATWG parse of a URL, without its fragment. Text that starts with a host name gets https://."""
    if len(text) > MAX_URL:
        raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
    if base is None and _WITHOUT_SCHEME.match(text):
        text = f"https://{text.lstrip()}"
    try:
        url = ada_url.URL(text, base)
    except ValueError:
        raise Reason.URL_UNPARSEABLE.error() from None
    del url.hash
    if len(url.href) > MAX_URL:  # Escapes and the base make it longer.
        raise Reason.URL_TOO_LONG.error(limit=MAX_URL)
    return url


def fragment_of(text: str) -> str | None:
    """A URL's fragment, escaped as a browser has it."""
    if fragment := text.partition("#")[2][:MAX_URL]:
        with suppress(ValueError):
            return ada_url.URL(f"a:#{fragment}").hash.removeprefix("#") or None
    return None


def _advised(error: FetchError, host: str | None) -> FetchError:
    is_local = host and _LOCAL_HOST.fullmatch(host) and error.reason not in (Reason.SCHEME, Reason.HOST_LISTED)
    return error.at_localhost() if is_local else error


def _describe(block: Block) -> str:
    return f"{block.network} ({block.name}; {block.source})"
