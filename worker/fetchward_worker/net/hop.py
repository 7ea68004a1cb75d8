"""One request, to addresses that the policy has permitted."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import pycurl

from fetchward_policy import AdmittedUrl, FetchError, Permit, Reason, Route
from fetchward_worker.budget import Budget, Gate
from fetchward_worker.net.handles import Handles, Pin, Proxy
from fetchward_worker.net.head import Head
from fetchward_worker.net.resolver import Resolver
from fetchward_worker.settings import Settings

# A body that outgrows `_SMALL_BODY` stops until it is one of a few, and stays one until its job ends.
_SMALL_BODY, _LARGE_BODIES = 2**19, 12
# An unwanted body is read only so far, for the sake of keeping the connection.
_DRAIN_BYTES, _DRAIN_SECONDS = 2**16, 0.2

_TLS_ERRORS = {pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CACERT_BADFILE}
_LINK_ERRORS = {pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE}
_LINK_ERRORS |= {pycurl.E_HTTP2, 92}  # 92 is a reset HTTP/2 stream.


@dataclass(frozen=True)
class Want:
    """What a hop asks for, and how much it takes."""

    accept: str
    max_bytes: int
    route: Callable[[str], Route]  # From the Content-Type. Raises to refuse the body.


@dataclass(frozen=True)
class Response:
    url: AdmittedUrl
    private: bool
    head: Head
    body: bytearray  # Empty unless the head `has_content`.
    cut: bool


class Dialler:
    def __init__(self, settings: Settings, resolver: Resolver) -> None:
        self._settings, self._resolver = settings, resolver
        self._proxy = Proxy.parse(settings.proxy) if settings.proxy else None
        self._handles = Handles(settings)
        self._large_bodies = Gate(_LARGE_BODIES)

    def get(self, permit: Permit, want: Want, budget: Budget) -> Response:
        *others, last = self._pins(permit, budget)
        for pin in others:
            try:
                return self._transfer(pin, permit, want, budget)
            except FetchError as error:
                if error.reason is not Reason.CONNECT:
                    raise
        return self._transfer(last, permit, want, budget)

    def close(self) -> None:
        self._handles.close()

    def _pins(self, permit: Permit, budget: Budget) -> list[Pin]:
        """libcurl tries all of a pin's addresses by itself, but a tunnel leads to just one."""
        origin = permit.url.scheme, permit.url.host, permit.url.port
        if not self._proxy:
            return [Pin(origin, permit.addresses)]
        if not (peers := frozenset(self._resolver.resolve(self._proxy.host, budget))):
            raise Reason.CONNECT.error({"cause": "the proxy's name has no address"}, host=permit.url.host)
        addresses = sorted(permit.addresses, key=lambda address: (address.version, address.packed))
        return [Pin(origin, peers, (self._proxy, address)) for address in addresses]

    def _transfer(self, pin: Pin, permit: Permit, want: Want, budget: Budget, precheck: bool = True) -> Response:
        reception = _Reception(pin, want, budget, self._large_bodies)
        with self._handles.pinned(pin) as curl:
            curl.setopt(pycurl.URL, permit.url.href)
            curl.setopt(pycurl.HTTPHEADER, [f"Accept: {want.accept}"])
            curl.setopt(pycurl.MAXFILESIZE, want.max_bytes if precheck else 0)
            curl.setopt(pycurl.TIMEOUT_MS, int(budget.left() * 1000) + 2)  # 0 would mean no limit.
            curl.setopt(pycurl.CONNECTTIMEOUT_MS, int(self._settings.connect_timeout * 1000))
            failure = reception.perform(curl)
        head, body, cut = reception.conclude(failure, permit.url.host)
        if cut and not body and precheck:  # MAXFILESIZE refuses on Content-Length alone, but flat text has a use.
            return self._transfer(pin, permit, want, budget, precheck=False)
        return Response(permit.url, permit.private, head, body, cut)


class _Reception:
    """libcurl's callbacks for one transfer. They record why they stop it, since libcurl's error code does not say."""

    def __init__(self, pin: Pin, want: Want, budget: Budget, large_bodies: Gate) -> None:
        self._pin, self._want, self._budget, self._large_bodies = pin, want, budget, large_bodies
        self._connected = self._over_cap = False
        self._lines: list[bytes] = []
        self._head: Head | None = None
        self._route: Route | None = None  # Stays None if the body is not wanted.
        self._drain_until = float("inf")
        self._body = bytearray()
        self._stopped_by: BaseException | None = None

    def perform(self, curl: pycurl.Curl) -> pycurl.error | None:
        # Each callback, with the answer that stops libcurl.
        callbacks: dict[int, tuple[Callable[..., Any], int]] = {
            pycurl.OPENSOCKETFUNCTION: (self._on_dial, pycurl.SOCKET_BAD),
            pycurl.PREREQFUNCTION: (self._on_connected, pycurl.PREREQFUNC_ABORT),
            pycurl.HEADERFUNCTION: (self._on_header, 0),
            pycurl.WRITEFUNCTION: (self._on_body, 0),
            pycurl.XFERINFOFUNCTION: (self._on_progress, 1),
        }
        for option, (callback, stop) in callbacks.items():
            curl.setopt(option, self._guarded(callback, stop))
        try:
            curl.perform()
        except pycurl.error as error:
            return error.with_traceback(None)
        finally:
            for option in callbacks:  # Or an idle handle would keep the body alive.
                curl.unsetopt(option)
        return None

    def conclude(self, failure: pycurl.error | None, host: str) -> tuple[Head, bytearray, bool]:
        """The head, the body, and whether it was cut."""
        if self._stopped_by:
            raise self._stopped_by
        details: tuple[Any, ...] = failure.args if failure else (None, "the connection closed in mid-headers")
        code, cause = details
        if self._head and not self._route:
            return self._head, bytearray(), False
        if self._head and (self._over_cap or code == pycurl.E_FILESIZE_EXCEEDED):
            if self._route is not Route.FLAT:
                raise Reason.TOO_LARGE.error(limit=self._want.max_bytes)
            return self._head, self._body, True
        if self._head and not failure:
            return self._head, self._body, False
        self._budget.left()
        if code in _TLS_ERRORS:
            reason = Reason.TLS
        elif not self._connected or (code in _LINK_ERRORS and not (self._lines or self._head)):
            reason = Reason.CONNECT
        else:
            reason = Reason.CUT_SHORT if code in {None, *_LINK_ERRORS} else Reason.MALFORMED
        raise reason.error({"host": host, "cause": cause}, host=host)

    def _guarded(self, callback: Callable[..., Any], stop: int) -> Callable[..., Any]:
        """Any exception stops the transfer, and is raised again when libcurl has returned."""

        def guarded(*arguments: object) -> Any:
            try:
                return callback(*arguments)
            except BaseException as error:
                self._stopped_by = self._stopped_by or error
                return stop

        return guarded

    def _check_peer(self, address: str) -> None:
        if ip_address(address) not in self._pin.peers:
            raise Reason.INTERNAL.error({"cause": f"libcurl left its pin for {address}"})

    def _on_dial(self, _purpose: int, target: Any) -> socket.socket | int:
        self._check_peer(target.addr[0])
        self._connected = False
        try:
            return socket.socket(target.family, target.socktype, target.protocol)
        except OSError:  # As on a machine without IPv6. libcurl goes on to the next address.
            return pycurl.SOCKET_BAD

    def _on_connected(self, peer: str, *_: object) -> int:
        self._check_peer(peer)
        self._connected = True
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> None:
        if not self._connected or self._head:  # A proxy's reply, or a trailer.
            return
        if line not in (b"\r\n", b"\n"):
            self._lines.append(line)
            return
        head, self._lines = Head.parse(self._lines), []
        if head.status < 200:
            return
        self._head = head
        if head.is_encoded_twice:  # Two layers can burn CPU without making a byte that a cap would count.
            raise Reason.MALFORMED.error({"cause": "stacked encodings"})
        if head.has_content:
            self._route = self._want.route(head.get("content-type"))
        else:
            self._drain_until = time.monotonic() + _DRAIN_SECONDS

    def _on_body(self, chunk: bytes) -> int:
        """Counts decompressed bytes. Taking less than the whole chunk stops the transfer."""
        before = len(self._body)
        room = (self._want.max_bytes if self._route else _DRAIN_BYTES) - before
        self._body += chunk[:room]
        self._over_cap = len(chunk) > room
        if before <= _SMALL_BODY < len(self._body):
            self._budget.hold(self._large_bodies)
        return len(self._body) - before

    def _on_progress(self, *_: int) -> bool:
        """Called at least once a second. True stops the transfer."""
        self._budget.left()
        return time.monotonic() > self._drain_until
