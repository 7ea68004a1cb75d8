"""One request, to addresses that the policy has permitted."""

from dataclasses import dataclass

import pycurl

from fetchward_policy import Address, AdmittedUrl, FetchError, Permit, Reason
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.connections import ConnectionPool, Pin, Proxy
from fetchward_worker.net.headers import Head
from fetchward_worker.net.memory_quota import MemoryQuota
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import ResponseLimits, Transfer
from fetchward_worker.settings import Settings


@dataclass(frozen=True)
class Response:
    url: AdmittedUrl
    private: bool
    head: Head
    body: bytearray  # Empty unless the head `has_content`.
    cut: bool


class Transport:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._resolver = resolver
        self._proxy = Proxy.parse(settings.proxy) if settings.proxy else None
        self._connections = ConnectionPool(settings)
        self._quota = MemoryQuota()

    def get(self, permit: Permit, limits: ResponseLimits, deadline: Deadline) -> Response:
        untried, precheck = permit.addresses, True
        while True:
            pin = self._pin(permit.url, untried, deadline)
            transfer = Transfer(pin, limits, deadline, self._quota)
            try:
                with self._connections.pinned(pin) as handle:
                    handle.curl.setopt(pycurl.URL, permit.url.href)
                    handle.curl.setopt(pycurl.HTTPHEADER, [f"Accept: {limits.accept}"])
                    handle.curl.setopt(pycurl.MAXFILESIZE, limits.max_bytes if precheck else 0)
                    head, body, cut = transfer.receive(handle)
            except FetchError as error:
                # libcurl goes on to a pin's other addresses only if TCP fails, and a tunnel leads to just one.
                untried -= {pin.tunnel[1]} if pin.tunnel else transfer.dialled or untried
                if error.reason not in (Reason.CONNECT, Reason.TLS) or not untried:
                    raise
            else:
                if body or not (cut and precheck):
                    return Response(permit.url, permit.private, head, body, cut)
                precheck = False  # MAXFILESIZE refused on Content-Length alone, but the start of flat text has a use.

    def close(self) -> None:
        self._connections.close()

    def _pin(self, url: AdmittedUrl, addresses: frozenset[Address], deadline: Deadline) -> Pin:
        origin = url.scheme, url.host, url.port
        if not self._proxy:
            return Pin(origin, addresses)
        if not (peers := frozenset(self._resolver.resolve(self._proxy.host, deadline))):
            raise Reason.PROXY.error({"cause": "the proxy's name has no address"}, host=url.host)
        return Pin(origin, peers, (self._proxy, min(addresses, key=lambda address: (address.version, address.packed))))
