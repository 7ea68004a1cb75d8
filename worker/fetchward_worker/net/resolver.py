"""Names to addresses, with c-ares: unlike getaddrinfo it keeps to a deadline and skips search domains."""

import os
import socket
import threading
from collections.abc import Sequence
from ipaddress import ip_address

import pycares
from pycares import errno

from fetchward_policy import Address, AdmittedUrl, Reason
from fetchward_worker.deadline import Deadline

_FLAGS = pycares.ARES_FLAG_NOSEARCH | pycares.ARES_FLAG_NOALIASES | pycares.ARES_FLAG_EDNS
_NO_SORTING = 1 << 7  # ARES_AI_NOSORT. To sort answers, c-ares would connect() a socket to each, blocked or not.
_NO_SUCH_NAME = {errno.ARES_ENOTFOUND, errno.ARES_ENODATA, errno.ARES_ENONAME, errno.ARES_EBADNAME}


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
        answered = threading.Event()
        answers: list[Address] = []
        failures: list[int] = []

        def receive(result: pycares.AddrInfoResult | None, failure: int | None) -> None:
            if result:
                answers.extend(ip_address(os.fsdecode(node.addr[0])) for node in result.nodes)
            elif failure is not None and failure not in _NO_SUCH_NAME:
                failures.append(failure)
            answered.set()

        self._channel.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM, flags=_NO_SORTING, callback=receive)
        deadline.wait(answered)
        if failures:
            raise Reason.DNS.error({"host": host, "cause": errno.strerror(failures[0])}, host=host)
        return answers

    def close(self) -> None:
        self._channel.close()
