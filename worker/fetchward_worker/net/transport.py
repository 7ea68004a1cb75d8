"""One request, to addresses that the policy has permitted."""

from collections.abc import Sequence
from dataclasses import dataclass

import pycurl

from fetchward_policy import Address, AdmittedUrl, FetchError, Permit, Reason
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.connections import ConnectionPool, Pin, Proxy
from fetchward_worker.net.memory_quota import MemoryQuota
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import BodyChoice, Response, Transfer, Workaround
from fetchward_worker.settings import Settings


@dataclass(frozen=True)
class HttpRequest:
    headers: Sequence[str]  # Each `Name: value`. Host, User-Agent, Accept-Encoding and the framing are added.
    choose: BodyChoice
    method: str = "GET"
    body: bytes | None = None


class Transport:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._resolver, self._max_bytes = resolver, settings.max_bytes
        self._proxy = Proxy.parse(settings.proxy) if settings.proxy else None
        self._connections = ConnectionPool(settings)
        self._quota = MemoryQuota()

    def send(self, permit: Permit, request: HttpRequest, deadline: Deadline) -> Response:
        """Only a GET is ever sent twice: to another address, or with a workaround for a server's fault."""
        untried = permit.addresses
        workarounds = Workaround(0) if request.method == "GET" else Workaround.NO_LENGTH_CHECK
        while True:
            pin = self._pin(permit.url, untried, deadline)._replace(http1=Workaround.HTTP1 in workarounds)
            transfer = Transfer(permit, pin, request.choose, workarounds, deadline, self._quota)
            try:
                response = self._perform(transfer, pin, permit.url, request, workarounds)
            except FetchError as error:
                # libcurl goes on to a pin's other addresses only if TCP fails, and a tunnel leads to just one.
                others = untried - ({pin.tunnel[1]} if pin.tunnel else transfer.dialled or untried)
                may_repeat = request.method == "GET" or not transfer.is_connected
                if may_repeat and transfer.needs not in workarounds:
                    workarounds |= transfer.needs
                elif may_repeat and others and error.reason in (Reason.CONNECT, Reason.TLS):
                    untried = others
                else:
                    raise
            else:
                if request.method != "GET" or transfer.needs in workarounds:
                    return response
                workarounds |= transfer.needs

    def close(self) -> None:
        self._connections.close()

    def _perform(
        self, transfer: Transfer, pin: Pin, url: AdmittedUrl, request: HttpRequest, workarounds: Workaround
    ) -> Response:
        try:
            with self._connections.pinned(pin) as handle:
                curl = handle.curl
                curl.setopt(pycurl.URL, url.href)
                curl.setopt(pycurl.HTTPHEADER, request.headers)
                curl.setopt(pycurl.MAXFILESIZE, 0 if Workaround.NO_LENGTH_CHECK in workarounds else self._max_bytes)
                curl.setopt(pycurl.HTTP_CONTENT_DECODING, Workaround.NO_DECODING not in workarounds)
                _set_method(curl, request)
                return transfer.receive(handle)
        except pycurl.error as error:  # Out of descriptors or memory.
            raise Reason.INTERNAL.error({"cause": str(error)}) from None

    def _pin(self, url: AdmittedUrl, addresses: frozenset[Address], deadline: Deadline) -> Pin:
        origin = url.scheme, url.host, url.port
        if not self._proxy:
            return Pin(origin, addresses)
        if not (peers := frozenset(self._resolver.resolve(self._proxy.host, deadline))):
            raise Reason.PROXY.error({"cause": "the proxy's name has no address"}, host=url.host)
        return Pin(origin, peers, (self._proxy, min(addresses, key=lambda address: (address.version, address.packed))))


def _set_method(curl: pycurl.Curl, request: HttpRequest) -> None:
    """A kept handle remembers its last method, so each request sets all of it."""
    curl.setopt(pycurl.HTTPGET, True)
    curl.setopt(pycurl.CUSTOMREQUEST, request.method)
    if request.method == "HEAD":
        curl.setopt(pycurl.NOBODY, True)
    elif request.method == "POST":
        curl.setopt(pycurl.POSTFIELDS, request.body or b"")
