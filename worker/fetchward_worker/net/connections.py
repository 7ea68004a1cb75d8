"""libcurl handles, each pinned for life to one origin at one set of checked addresses.

A handle owns its connection, so a kept-alive connection serves a later hop only if that hop was permitted the very
same addresses. Nothing is shared between handles, so no pin can leak.
"""

import os
import resource
import select
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import pycurl

from fetchward_policy import Address, parse_url
from fetchward_worker.net.trust import trust_options
from fetchward_worker.settings import Settings

_PINNED_NAME = "pinned.invalid"
_MAX_IDLE, _MAX_IDLE_SECONDS = 128, 60
_DESCRIPTOR_SHARE = 16  # A handle has up to four descriptors, so idle ones keep a quarter of the limit at most.
_EVENTS = {
    pycurl.POLL_IN: select.POLLIN,
    pycurl.POLL_OUT: select.POLLOUT,
    pycurl.POLL_INOUT: select.POLLIN | select.POLLOUT,
}


@dataclass(frozen=True)
class Proxy:
    url: str
    host: str
    port: int

    @classmethod
    def parse(cls, setting: str) -> Self:
        url = parse_url(setting)
        return cls(url.href, url.hostname, int(url.port or (443 if url.protocol == "https:" else 80)))


class Pin(NamedTuple):
    origin: tuple[str, str, int]  # Scheme, host and port.
    peers: frozenset[Address]  # The only addresses that the handle may dial: the origin's, or the proxy's.
    tunnel: tuple[Proxy, Address] | None = None  # A proxy, and the checked address to ask it for.
    http1: bool = False  # It does not offer HTTP/2.


class Handle:
    """Runs its transfer in steps. `Curl.perform` could not be stopped while it connects, as it calls nothing back."""

    def __init__(self, options: dict[int, object]) -> None:
        self.curl, self._multi, self._sockets = pycurl.Curl(), pycurl.CurlMulti(), select.poll()
        for option, value in options.items():
            self.curl.setopt(option, value)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, partial(_watch, self._sockets))

    def perform(self, poll_interval: Callable[[], float]) -> tuple[int, str] | None:
        """Gives libcurl's error, if any. `poll_interval` says how long to wait for the next step, or raises to stop."""
        self._multi.add_handle(self.curl)
        try:
            ready = pycurl.SOCKET_TIMEOUT
            while self._multi.socket_action(ready, 0)[1]:
                most, due = poll_interval() * 1000, self._multi.timeout()
                events = self._sockets.poll(most if due < 0 else min(most, due))
                ready = events[0][0] if events else pycurl.SOCKET_TIMEOUT
            _, succeeded, failed = self._multi.info_read()
            return None if succeeded else failed[0][1:]
        finally:
            self._multi.remove_handle(self.curl)

    def close(self) -> None:
        self.curl.close()
        self._multi.close()


def _watch(sockets: "select.poll", wanted: int, descriptor: int, *_: object) -> None:
    sockets.register(descriptor, _EVENTS.get(wanted, 0))
    if wanted == pycurl.POLL_REMOVE:
        sockets.unregister(descriptor)


class _Idle(NamedTuple):
    pool: "ConnectionPool"
    pin: Pin
    handle: Handle
    since: float


class _IdleHandles:
    """Those of all the pools in a process, since descriptors are the process's."""

    def __init__(self) -> None:
        self._idle: list[_Idle] = []  # The oldest first.
        self._lock = threading.Lock()

    def take(self, pool: "ConnectionPool", pin: Pin) -> Handle | None:
        with self._lock:
            found = [index for index, each in enumerate(self._idle) if each.pool is pool and each.pin == pin]
            return self._idle.pop(found[-1]).handle if found else None

    def keep(self, idle: _Idle) -> None:
        most, stale = min(_MAX_IDLE, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _DESCRIPTOR_SHARE), []
        with self._lock:
            self._idle.append(idle)
            while self._idle and (len(self._idle) > most or self._idle[0].since < idle.since - _MAX_IDLE_SECONDS):
                stale.append(self._idle.pop(0))
        for each in stale:
            each.handle.close()

    def close(self, pool: "ConnectionPool") -> None:
        with self._lock:
            closing = [each for each in self._idle if each.pool is pool]
            self._idle = [each for each in self._idle if each.pool is not pool]
        for each in closing:
            each.handle.close()


# By process: a forked child must not close, or lock, what is its parent's.
_idle_handles: defaultdict[int, _IdleHandles] = defaultdict(_IdleHandles)


class ConnectionPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._roots = trust_options(settings.ca_file)
        self._idle = _idle_handles[os.getpid()]

    @contextmanager
    def pinned(self, pin: Pin) -> Iterator[Handle]:
        handle = self._idle.take(self, pin) or self._make(pin)
        try:
            yield handle
        finally:
            self._idle.keep(_Idle(self, pin, handle, time.monotonic()))

    def close(self) -> None:
        self._idle.close(self)

    def _make(self, pin: Pin) -> Handle:
        _, _, port = pin.origin
        peers = ",".join(map(_bracketed, sorted(pin.peers, key=str)))
        options: dict[int, object] = {
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,  # `file` and `gopher` are compiled in.
            pycurl.FOLLOWLOCATION: False,
            pycurl.PATH_AS_IS: True,
            pycurl.NETRC: pycurl.NETRC_IGNORED,
            pycurl.NOSIGNAL: True,
            pycurl.BUFFERSIZE: 2**16,
            pycurl.ACCEPT_ENCODING: "gzip, deflate, br",
            pycurl.USERAGENT: self._settings.user_agent,
            pycurl.CONNECTTIMEOUT_MS: int(self._settings.connect_timeout * 1000),
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1 if pin.http1 else pycurl.CURL_HTTP_VERSION_2TLS,
            **self._roots,
            pycurl.NOPROXY: "",
            pycurl.RESOLVER_START_FUNCTION: lambda *_: 1,  # If a pin is missed, fail rather than ask DNS.
        }
        if pin.tunnel:
            proxy, address = pin.tunnel
            options |= {
                pycurl.PROXY: proxy.url,
                pycurl.PROXYPORT: proxy.port,
                pycurl.HTTPPROXYTUNNEL: True,
                pycurl.CONNECT_TO: [f"::{_bracketed(address)}:{port}"],
                pycurl.RESOLVE: [f"*:{proxy.port}:{peers}"],
            }
        else:
            # Pinning the URL's own name would miss on a trailing dot. Host and the certificate check still use it.
            options |= {
                pycurl.PROXY: "",  # Or proxy variables would go round the pin.
                pycurl.CONNECT_TO: [f"::{_PINNED_NAME}:{port}"],
                pycurl.RESOLVE: [f"{_PINNED_NAME}:{port}:{peers}"],
            }
        return Handle(options)


def _bracketed(address: Address) -> str:
    return f"[{address}]" if address.version == 6 else str(address)
