"""libcurl's callbacks for one transfer, and what its outcome means."""

import re
import socket
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from functools import partial
from ipaddress import ip_address
from typing import Any

import pycurl

from fetchward_policy import Address, AdmittedUrl, Permit, Reason, media_type
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.connections import Handle, Pin
from fetchward_worker.net.headers import Head
from fetchward_worker.net.memory_quota import STEP, MemoryQuota
from fetchward_worker.sniffing import SNIFFED_BYTES, is_text

# An unwanted body is read only so far: to keep the connection, and for what a server says with an error.
_DRAIN_BYTES, _DRAIN_SECONDS, _ERROR_SECONDS = 2**16, 0.2, 0.5

_TLS_ERRORS = {pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION}
_HUNG_UP = re.compile("reset by peer|unexpected eof|SSL_ERROR_SYSCALL|Broken pipe")  # These share TLS's codes.
_HTTP2_ERRORS = {pycurl.E_HTTP2, 92}  # 92 is a reset stream.
_LINK_ERRORS = {pycurl.E_GOT_NOTHING, pycurl.E_SEND_ERROR, pycurl.E_RECV_ERROR, pycurl.E_PARTIAL_FILE, *_HTTP2_ERRORS}
_GZIP = (["gzip"], ["x-gzip"])
_UNKNOWN_ISSUER = re.compile("unable to get local issuer|unable to verify the first|self.signed")
_TRUST_HINT = (
    "Either the server does not send its intermediate certificate, or its authority is a private one. "
    "Add the missing certificate to the setting `ca_file`."
)


@dataclass(frozen=True)
class ResponseLimits:
    """How much of a body is taken."""

    max_bytes: int  # After decompression.
    may_cut: bool = False  # Past `max_bytes` it is cut, and not refused.
    must_be_text: bool = False  # It is refused on its first bytes if they are binary.
    on_bytes: Callable[[int], None] | None = None  # Told of each piece. It may raise to refuse the rest.


# Gives None for a body that is not wanted, and raises to refuse the response.
BodyChoice = Callable[[Head, AdmittedUrl], ResponseLimits | None]


@dataclass(frozen=True)
class Response:
    url: AdmittedUrl
    private: bool  # It may have come from an `allow_exact` address.
    head: Head
    body: bytearray  # Of an unwanted body, what happened to arrive.
    limits: ResponseLimits | None
    cut: bool = False
    may_be_cut: bool = False  # It declared no length, and ended without TLS's closing alert.


class Workaround(Flag):
    """Why a request is sent once more, in another way."""

    NO_LENGTH_CHECK = auto()  # libcurl refused on Content-Length alone, but the start of flat text has a use.
    NO_DECODING = auto()  # Content-Encoding names no compression, or the end of a gzip stream must be seen.
    HTTP1 = auto()  # The server's HTTP/2 is broken.


class Transfer:
    """The callbacks record why they stop a transfer, since libcurl's error code does not say."""

    def __init__(
        self,
        permit: Permit,
        pin: Pin,
        choose: BodyChoice,
        workarounds: Workaround,
        deadline: Deadline,
        quota: MemoryQuota,
    ) -> None:
        self._is_decoded = Workaround.NO_DECODING not in workarounds
        self._permit, self._pin, self._choose, self._deadline, self._quota = permit, pin, choose, deadline, quota
        self.dialled: set[Address] = set()
        self.needs = Workaround(0)
        self.is_connected = self._over_cap = False
        self._lines: list[bytes] = []
        self._head: Head | None = None
        self._limits: ResponseLimits | None = None
        self._drain_until = float("inf")
        self._body = bytearray()
        self._gzip: zlib._Decompress | None = None  # Unlike libcurl, it tells whether its stream was finished.
        self._stopped_by: BaseException | None = None

    def receive(self, handle: Handle) -> Response:
        failure = self._perform(handle)
        if self._stopped_by:
            raise self._stopped_by
        code, cause = failure or (None, "the connection closed in mid-headers")
        if self._head and (response := self._response(self._head, code, cause)):
            return response
        if code in _HTTP2_ERRORS:
            self.needs = Workaround.HTTP1
        elif code == pycurl.E_BAD_CONTENT_ENCODING and self._head and _has_stray_coding(self._head):
            self.needs = Workaround.NO_DECODING
        host = self._permit.url.host
        reason = self._blame(code, cause, handle.curl.getinfo(pycurl.HTTP_CONNECTCODE))
        hint = {"hint": _TRUST_HINT} if _UNKNOWN_ISSUER.search(cause) else {}
        raise reason.error({"host": host, "cause": cause, **hint}, host=host)

    def _response(self, head: Head, code: int | None, cause: str) -> Response | None:
        """None if the transfer failed."""
        limits = self._limits
        response = partial(Response, self._permit.url, self._permit.private, head, self._body, limits)
        if limits is None:
            return response(cut=code is not None or self._over_cap)
        if self._over_cap or code == pycurl.E_FILESIZE_EXCEEDED:
            if not limits.may_cut:
                raise Reason.TOO_LARGE.error(limit=limits.max_bytes)
            self.needs = Workaround(0) if self._body else Workaround.NO_LENGTH_CHECK
            return response(cut=True)
        if self._gzip and self._gzip.eof:
            return response()
        if code == pycurl.E_RECV_ERROR and "close_notify" in cause and not head.has_declared_length:
            self.needs = Workaround.NO_DECODING if head.compressions in _GZIP else Workaround(0)
            return response(may_be_cut=True)
        return response() if code is None and not self._gzip else None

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
        if (
            self._pin.tunnel
            and not self.is_connected
            and (400 <= tunnel_status < 500 or (is_tls and not tunnel_status))
        ):
            return Reason.PROXY
        if is_tls:
            return Reason.TLS
        if not self.is_connected or (code in _LINK_ERRORS and not (self._lines or self._head)):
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
        self.is_connected = False
        try:
            return socket.socket(target.family, target.socktype, target.protocol)
        except OSError:  # As on a machine without IPv6. libcurl goes on to the next address.
            return pycurl.SOCKET_BAD

    def _on_connected(self, peer: str, *_: object) -> int:
        self._checked_peer(peer)
        self.is_connected = True
        return pycurl.PREREQFUNC_OK

    def _on_header(self, line: bytes) -> None:
        if not self.is_connected or self._head:  # A proxy's reply, or a trailer.
            return
        if line not in (b"\r\n", b"\n"):
            self._lines.append(line)
            return
        head, self._lines = Head.parse(self._lines), []
        if head.status < 200:
            return
        self._head = head
        if len(head.compressions) > 1:  # Two layers can burn CPU without making a byte that a cap would count.
            raise Reason.MALFORMED.error({"cause": "stacked encodings"})
        if head.is_partial:
            raise Reason.MALFORMED.error({"cause": "a range that was not asked for"})
        if head.compressions and not self._is_decoded:
            self._gzip = zlib.decompressobj(wbits=31)
        self._limits = self._choose(head, self._permit.url)
        if self._limits is None:
            self._drain_until = time.monotonic() + (_ERROR_SECONDS if head.status >= 400 else _DRAIN_SECONDS)

    def _on_body(self, received: bytes) -> int:
        """Counts decompressed bytes. Taking less than all that was received stops the transfer."""
        before, limits = len(self._body), self._limits
        left = (limits.max_bytes if limits else _DRAIN_BYTES) - before
        try:
            chunk = self._gzip.decompress(received, left + 1) if self._gzip else received
        except zlib.error:
            raise Reason.MALFORMED.error({"cause": "not gzip"}) from None
        self._body += chunk[:left]
        self._over_cap = len(chunk) > left
        if limits and limits.on_bytes:
            limits.on_bytes(len(self._body) - before)
        if limits and limits.must_be_text and before < SNIFFED_BYTES and not is_text(self._body):
            raise Reason.TYPE.error(type=self._head and media_type(self._head.content_type))
        for _ in range(before // STEP, len(self._body) // STEP):
            # While this blocks, libcurl neither reads nor decompresses.
            self._quota.grow(self._permit.url.host, self._deadline)
        return 0 if self._over_cap or (self._gzip and self._gzip.unused_data) else len(received)


def _has_stray_coding(head: Head) -> bool:
    return head.codings != head.compressions and head.compressions in ([], *_GZIP)


class _DrainedEnoughError(Exception):
    pass
