"""libcurl's callbacks for one transfer, and what its outcome means."""

import re
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

import pycurl

from fetchward_policy import TEXT, Address, MediaFormat, Reason
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.connections import Handle, Pin
from fetchward_worker.net.headers import Head
from fetchward_worker.net.memory_quota import STEP, MemoryQuota

# An unwanted body is read only so far, for the sake of keeping the connection.
_DRAIN_BYTES, _DRAIN_SECONDS = 2**16, 0.2

_TLS_ERRORS = {pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION}
_HUNG_UP = re.compile(
    "reset by peer|unexpected eof|SSL_ERROR_SYSCALL|Broken pipe"
)  # These share a code with TLS faults.
_LINK_ERRORS = {pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE}
_LINK_ERRORS |= {pycurl.E_HTTP2, 92}  # 92 is a reset HTTP/2 stream.


@dataclass(frozen=True)
class ResponseLimits:
    """What a hop asks for, and how much it takes."""

    accept: str
    max_bytes: int
    route: Callable[[str], MediaFormat]  # From the Content-Type. Raises to refuse the body.


class Transfer:
    """The callbacks record why they stop a transfer, since libcurl's error code does not say."""

    def __init__(self, pin: Pin, limits: ResponseLimits, deadline: Deadline, quota: MemoryQuota) -> None:
        self._pin, self._limits, self._deadline, self._quota = pin, limits, deadline, quota
        self.dialled: set[Address] = set()
        self._connected = self._over_cap = False
        self._lines: list[bytes] = []
        self._head: Head | None = None
        self._route: MediaFormat | None = None  # Stays None if the body is not wanted.
        self._drain_until = float("inf")
        self._body = bytearray()
        self._stopped_by: BaseException | None = None

    def receive(self, handle: Handle) -> tuple[Head, bytearray, bool]:
        """The head, the body, and whether it was cut."""
        failure = self._perform(handle)
        if self._stopped_by:
            raise self._stopped_by
        code, cause = failure or (None, "the connection closed in mid-headers")
        if self._head and not self._route:
            return self._head, bytearray(), False
        if self._head and (self._over_cap or code == pycurl.E_FILESIZE_EXCEEDED):
            if self._route is not TEXT:
                raise Reason.TOO_LARGE.error(limit=self._limits.max_bytes)
            return self._head, self._body, True
        if self._head and not failure:
            return self._head, self._body, False
        _, host, _ = self._pin.origin
        reason = self._blame(code, cause, handle.curl.getinfo(pycurl.HTTP_CONNECTCODE))
        raise reason.error({"host": host, "cause": cause}, host=host)

    def _perform(self, handle: Handle) -> tuple[int, str] | None:
        # Each callback, with the answer that stops libcurl.
        callbacks: dict[int, tuple[Callable[..., Any], int]] = {
            pycurl.OPENSOCKETFUNCTION: (self._on_dial, pycurl.SOCKET_BAD),
            pycurl.PREREQFUNCTION: (self._on_connected, pycurl.PREREQFUNC_ABORT),
            pycurl.HEADERFUNCTION: (self._on_header, 0),
            pycurl.WRITEFUNCTION: (self._on_body, 0),
        }
        for option, (callback, stop) in callbacks.items():
            handle.curl.setopt(option, self._guarded(callback, stop))
        try:
            return handle.perform(self._poll_interval)
        except _DrainedEnoughError:
            return None
        finally:
            for option in callbacks:  # Or an idle handle would keep the body alive.
                handle.curl.unsetopt(option)

    def _blame(self, code: int | None, cause: str, tunnel_status: int) -> Reason:
        is_tls = code in _TLS_ERRORS and not _HUNG_UP.search(cause)
        if self._pin.tunnel and not self._connected and (400 <= tunnel_status < 500 or (is_tls and not tunnel_status)):
            return Reason.PROXY
        if is_tls:
            return Reason.TLS
        if not self._connected or (code in _LINK_ERRORS and not (self._lines or self._head)):
            return Reason.CONNECT
        return Reason.CUT_SHORT if code in {None, *_LINK_ERRORS} else Reason.MALFORMED

    def _poll_interval(self) -> float:
        if time.monotonic() > self._drain_until:
            raise _DrainedEnoughError
        return self._deadline.poll_interval()

    def _guarded(self, callback: Callable[..., Any], stop: int) -> Callable[..., Any]:
        """Any exception stops the transfer, and is raised again when libcurl has returned."""

        def guarded(*arguments: object) -> Any:
            try:
                return callback(*arguments)
            except BaseException as error:
                self._stopped_by = self._stopped_by or error
                return stop

        return guarded

    def _checked_peer(self, text: str) -> Address:
        if (address := ip_address(text)) not in self._pin.peers:
            raise Reason.INTERNAL.error({"cause": f"libcurl left its pin for {address}"})
        return address

    def _on_dial(self, _purpose: int, target: Any) -> socket.socket | int:
        self.dialled.add(self._checked_peer(target.addr[0]))
        self._connected = False
        try:
            return socket.socket(target.family, target.socktype, target.protocol)
        except OSError:  # As on a machine without IPv6. libcurl goes on to the next address.
            return pycurl.SOCKET_BAD

    def _on_connected(self, peer: str, *_: object) -> int:
        self._checked_peer(peer)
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
        if head.is_partial:
            raise Reason.MALFORMED.error({"cause": "a range that was not asked for"})
        if head.has_content:
            self._route = self._limits.route(head.get("content-type"))
        else:
            self._drain_until = time.monotonic() + _DRAIN_SECONDS

    def _on_body(self, chunk: bytes) -> int:
        """Counts decompressed bytes. Taking less than the whole chunk stops the transfer."""
        before = len(self._body)
        left = (self._limits.max_bytes if self._route else _DRAIN_BYTES) - before
        self._body += chunk[:left]
        self._over_cap = len(chunk) > left
        if before // STEP < len(self._body) // STEP:
            self._quota.grow(self._deadline)  # While this blocks, libcurl neither reads nor decompresses.
        return len(self._body) - before


class _DrainedEnoughError(Exception):
    pass
