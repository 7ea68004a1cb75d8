"""Names to addresses, with c-ares: unlike getaddrinfo it keeps to a deadline and skips search domains."""

import os
import socket
import threading
import time
from collections.abc import Sequence
from ipaddress import ip_address

import pycares
from pycares import errno

from fetchward_policy import Address, AdmittedUrl, Reason
from fetchward_worker.deadline import Deadline

_FLAGS = pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_NOALIASES | pycares.ARES_FLAG_EDNS
_NO_SORTING = 1 << 7  # ARES_AI_NOSORT. To sort answers, c-ares would connect() a socket to each, blocked or not.
_NO_SUCH_NAME = {errno.ARES_ENOTFOUND, errno.ARES_ENODATA, errno.ARES_ENONAME, errno.ARES_EBADNAME}
_TOGETHER, _IN_ALL = 3, 10  # Seconds. Left to itself, c-ares would wait for a silent server for over a minute.


class _Lookup:
    def __init__(self, channel: pycares.Channel, host: str, family: socket.AddressFamily) -> None:
        self.ended = threading.Event()
        self.addresses: list[Address] = []
        self.failure: str | None = "no answer in time"
        channel.getaddrinfo(
            host.strip("[]"), None, family=family, type=socket.SOCK_STREAM, flags=_NO_SORTING, callback=self._receive
        )

    def _receive(self, result: pycares.AddrInfoResult | None, failure: int | None) -> None:
        self.addresses = [ip_address(os.fsdecode(node.addr[0])) for node in result.nodes] if result else []
        self.failure = None if failure is None or failure in _NO_SUCH_NAME else str(errno.strerror(failure))
        self.ended.set()


class Resolver:
    """Thread-safe. c-ares keeps an answer for its TTL, which is harmless: each use of one is judged afresh."""

    def __init__(self, servers: Sequence[str] = ()) -> None:
        # c-ares shortens its first wait to 250 ms once a server has been quick, and doubles it with each try.
        self._channel = pycares.Channel(flags=_FLAGS, timeout=1, tries=6, servers=list(servers))

    @property
    def servers(self) -> list[str]:
        return self._channel.servers

    def answers(self, url: AdmittedUrl, deadline: Deadline) -> list[Address]:
        return self.resolve(url.host, deadline) if url.literal is None else [url.literal]

    def resolve(self, host: str, deadline: Deadline) -> list[Address]:
        """All of a host's addresses, unjudged. A name that does not exist has none."""
        start, together = time.monotonic(), _Lookup(self._channel, host, socket.AF_UNSPEC)
        if deadline.wait(together.ended, _TOGETHER) and together.addresses:
            return together.addresses
        # Asked for both families, c-ares waits for both, and reports SERVFAIL for one as the other's "no data".
        singles = [_Lookup(self._channel, host, family) for family in (socket.AF_INET, socket.AF_INET6)]
        for single in singles:
            deadline.wait(single.ended, start + _IN_ALL - time.monotonic())
            if addresses := together.addresses or single.addresses:
                return addresses
        if failure := singles[0].failure or singles[1].failure:
            raise Reason.DNS.error({"host": host, "cause": failure}, host=host)
        return []

    def close(self) -> None:
        self._channel.close()
