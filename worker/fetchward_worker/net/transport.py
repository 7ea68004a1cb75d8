"""One request, to addresses that the policy has permitted."""

from dataclasses import dataclass

import pycurl

from fetchward_policy import Address, AdmittedUrl, FetchError, Permit, Reason
from fetchward_worker.deadline import Budget
from fetchward_worker.net.connections import Handles, Pin, Proxy
from fetchward_worker.net.headers import Head
from fetchward_worker.net.memory_quota import BodyRoom
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.net.transfer import Reception, Want
from fetchward_worker.settings import Settings


@dataclass(frozen=True)
class Response:
    url: AdmittedUrl
    private: bool
    head: Head
    body: bytearray  # Empty unless the head `has_content`.
    cut: bool


class Dialler:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._resolver = resolver
        self._proxy = Proxy.parse(settings.proxy) if settings.proxy else None
        self._handles = Handles(settings)
        self._room = BodyRoom()

    def get(self, permit: Permit, want: Want, budget: Budget) -> Response:
        untried, precheck = permit.addresses, True
        while True:
            pin = self._pin(permit.url, untried, budget)
            reception = Reception(pin, want, budget, self._room)
            try:
                with self._handles.pinned(pin) as handle:
                    handle.curl.setopt(pycurl.URL, permit.url.href)
                    handle.curl.setopt(pycurl.HTTPHEADER, [f"Accept: {want.accept}"])
                    handle.curl.setopt(pycurl.MAXFILESIZE, want.max_bytes if precheck else 0)
                    head, body, cut = reception.receive(handle)
            except FetchError as error:
                # libcurl goes on to a pin's other addresses only if TCP fails, and a tunnel leads to just one.
                untried -= {pin.tunnel[1]} if pin.tunnel else reception.dialled or untried
                if error.reason not in (Reason.CONNECT, Reason.TLS) or not untried:
                    raise
            else:
                if body or not (cut and precheck):
                    return Response(permit.url, permit.private, head, body, cut)
                precheck = False  # MAXFILESIZE refused on Content-Length alone, but the start of flat text has a use.

    def close(self) -> None:
        self._handles.close()

    def _pin(self, url: AdmittedUrl, addresses: frozenset[Address], budget: Budget) -> Pin:
        origin = url.scheme, url.host, url.port
        if not self._proxy:
            return Pin(origin, addresses)
        if not (peers := frozenset(self._resolver.resolve(self._proxy.host, budget))):
            raise Reason.PROXY.error({"cause": "the proxy's name has no address"}, host=url.host)
        return Pin(origin, peers, (self._proxy, min(addresses, key=lambda address: (address.version, address.packed))))
