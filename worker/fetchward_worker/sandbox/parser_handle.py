"""The worker's end of one parser: its socket, and how much it has read."""

import select
import socket
from collections.abc import Callable
from typing import NamedTuple

from fetchward_policy import HTML
from fetchward_worker.deadline import Deadline
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.launcher import ForkServer

# An exploited parser could see or alter the pages that follow, so it serves only so many, and so many bytes.
_MAX_PAGES, _MAX_BYTES = 128, 64 * 2**20
LARGE_PAGE = 2 * 2**20  # The heap that such a page leaves behind is worth more than the fork that replaces it.


class Role(NamedTuple):
    """What a parser is for. It is lent only for the same again."""

    reader: str = HTML.reader
    extra: str | None = None  # That of a document's format.
    private_host: str | None = None  # The `allow_exact` host that it alone serves, or None for public pages.


class ParserHandle:
    def __init__(self, name: int, connection: socket.socket, role: Role, fork_server: ForkServer) -> None:
        self.name, self.socket, self.role, self.fork_server = name, connection, role, fork_server
        self.is_confined = False
        self._pages = self._bytes = 0
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)

    def kill(self) -> None:
        self.socket.close()
        self.fork_server.kill(self.name)

    def is_worn(self) -> bool:
        """Document libraries are large and written for trusted files, so such a parser ends with its first."""
        return self.role.extra is not None or self._pages >= _MAX_PAGES or self._bytes >= _MAX_BYTES

    def is_lost(self) -> bool:
        """Whether it has died while idle, or spoken out of turn."""
        poll = select.poll()
        poll.register(self.socket, select.POLLIN if self.is_confined else select.POLLHUP)
        return bool(poll.poll(0))

    def exchange(
        self, task: protocol.Task, body: bytes | bytearray, max_reply: int, deadline: Deadline
    ) -> tuple[bytearray, bytearray]:
        self._pages, self._bytes = self._pages + 1, self._bytes + (len(body) if len(body) < LARGE_PAGE else _MAX_BYTES)
        if not self.is_confined:
            self.is_confined = self._read(1, deadline) == protocol.READY
        for part in (protocol.frame_start(task, len(body)), body):
            self._pump(lambda rest: self.socket.send(rest, socket.MSG_NOSIGNAL), memoryview(part), deadline)
        return protocol.read_frame(lambda size: self._read(size, deadline), max_reply)

    def _read(self, size: int, deadline: Deadline) -> bytearray:
        buffer = bytearray(size)
        self._pump(self.socket.recv_into, memoryview(buffer), deadline)
        return buffer

    def _pump(self, move: Callable[[memoryview], int], rest: memoryview, deadline: Deadline) -> None:
        while rest:
            self.socket.settimeout(deadline.poll_interval())
            try:
                moved = move(rest)
            except TimeoutError:
                if self.fork_server.process.poll() is None:
                    continue
                moved = 0  # gVisor keeps a socket open that was on its way to a process that died.
            if not moved:
                raise ConnectionResetError
            rest = rest[moved:]
