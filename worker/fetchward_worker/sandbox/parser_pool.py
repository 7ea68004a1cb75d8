"""The worker's side of its parsers: starts them, lends them to jobs, distrusts them and ends them."""

import itertools
import math
import os
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from fetchward_policy import FetchError, Reason, parse_url
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.errors import StartupError
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.launcher import socket_pair, take_fork_server
from fetchward_worker.settings import Settings

R = TypeVar("R", Extraction, protocol.Allowed, protocol.Probed)

# An exploited parser could see or alter the pages that follow, so it serves only so many, and so many bytes.
_MAX_PAGES, _MAX_BYTES = 128, 64 * 2**20
_LARGE_PAGE = 2 * 2**20  # The heap that such a page leaves behind is worth more than the fork that replaces it.
_REPLIES: msgspec.json.Decoder[protocol.Reply] = msgspec.json.Decoder(protocol.Reply)
_NOT_LINUX = (
    "fetching needs Linux, whose seccomp confines the parser. On this system run the pool in Docker "
    "(scripts/compose-up), and use it through FETCHWARD_REDIS_URL."
)


class ParserPool:
    def __init__(self, settings: Settings) -> None:
        require_linux()
        size = max(settings.max_bytes, 8 * 2**20)
        self._pdf, self._max_reply, self._memory = settings.pdf, 4 * size, 128 * size
        self._width = usable_cpus() + 1  # One more, to work while another's reply is on its way.
        self._gate = FairSemaphore(self._width)
        self._idle: list[_Parser] = []  # The last used is last.
        self._names = itertools.count()
        self._lock = threading.Lock()
        self._closed = False
        self._fork_server = take_fork_server()
        self._idle.append(self._spawn(None))

    def convert(self, source: Source, body: bytes | bytearray, deadline: Deadline, private: bool = False) -> Extraction:
        """`private` says that the body came from an `allow_exact` address."""
        found, text = self._ask(source, body, Extraction, deadline, _host(source.url) if private else None)
        return msgspec.structs.replace(found, text=text)

    def robots_allow(
        self, task: protocol.AskRobots, rules: bytes | bytearray, deadline: Deadline, private: bool
    ) -> bool:
        return self._ask(task, rules, protocol.Allowed, deadline, _host(task.url) if private else None)[0].allowed

    def _ask(
        self,
        task: protocol.Task,
        body: bytes | bytearray,
        kind: type[R],
        deadline: Deadline,
        private_host: str | None = None,
    ) -> tuple[R, str]:
        """A parser's reply and its text. The parser is killed unless it answers well, and in time."""
        with self._gate.slot(deadline):
            parser, is_sound = self._lend(private_host), False
            try:
                head, text = parser.exchange(task, body, self._max_reply, deadline)
                reply = _REPLIES.decode(head)
                if isinstance(reply, protocol.Failed):
                    raise Reason[reply.reason].error({"cause": reply.cause})
                if not isinstance(reply, kind):
                    raise ValueError("the reply is of the wrong kind")
                answer, is_sound = (reply, text.decode()), True
            except (OSError, ValueError, RecursionError) as error:
                reason = Reason.PARSER_DIED if parser.is_confined else Reason.NO_SANDBOX
                raise reason.error({"cause": type(error).__name__}) from None
            finally:
                self._take_back(parser, is_sound)
        return answer

    def prove_confinement(self) -> None:
        """Has a parser try to get out, and raises `StartupError` unless seccomp stops it."""
        try:
            probed, _ = self._ask(protocol.Probe(), b"", protocol.Probed, Deadline(30))
        except FetchError:
            raise StartupError("no confined parser could be started. Are libseccomp and seccomp there?") from None
        if probed.escapes:
            raise StartupError(f"seccomp does not confine the parser, which could {', '.join(probed.escapes)}")

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._fork_server.close()
            for parser in self._idle:
                parser.socket.close()
            self._idle.clear()

    def _lend(self, host: str | None) -> "_Parser":
        with self._lock:
            if self._closed:
                raise Reason.CANCELLED.error()
            for parser in [parser for parser in reversed(self._idle) if parser.host == host]:
                self._idle.remove(parser)
                if not parser.is_lost():
                    return parser
                self._kill(parser)
            return self._spawn(host)

    def _take_back(self, parser: "_Parser", is_sound: bool) -> None:
        with self._lock:
            if is_sound and not parser.is_worn() and not self._closed:
                self._idle.append(parser)
            else:
                self._kill(parser)
                if parser.host is None and not self._closed:
                    self._idle.insert(0, self._spawn(None))
            for spare in [parser for parser in self._idle if parser.host is not None][: -self._width]:
                self._idle.remove(spare)
                self._kill(spare)

    def _spawn(self, host: str | None) -> "_Parser":
        name, (ours, theirs) = next(self._names), socket_pair(socket.SOCK_STREAM)
        with theirs:
            try:
                self._fork_server.spawn(name, self._pdf, self._memory, theirs)
            except ConnectionError:
                self._fork_server.close()
                self._fork_server = take_fork_server()
                self._fork_server.spawn(name, self._pdf, self._memory, theirs)
        return _Parser(name, ours, host)

    def _kill(self, parser: "_Parser") -> None:
        parser.socket.close()
        self._fork_server.kill(parser.name)


class _Parser:
    def __init__(self, name: int, connection: socket.socket, host: str | None) -> None:
        self.name, self.socket = name, connection
        self.host = host  # The private host that it alone serves, or None for public pages.
        self.is_confined = False
        self._pages = self._bytes = 0
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)

    def is_worn(self) -> bool:
        return self._pages >= _MAX_PAGES or self._bytes >= _MAX_BYTES

    def is_lost(self) -> bool:
        """Whether it has died while idle, or spoken out of turn."""
        poll = select.poll()
        poll.register(self.socket, select.POLLIN if self.is_confined else select.POLLHUP)
        return bool(poll.poll(0))

    def exchange(
        self, task: protocol.Task, body: bytes | bytearray, max_reply: int, deadline: Deadline
    ) -> tuple[bytearray, bytearray]:
        self._pages, self._bytes = self._pages + 1, self._bytes + (len(body) if len(body) < _LARGE_PAGE else _MAX_BYTES)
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
            with suppress(TimeoutError):
                if not (moved := move(rest)):
                    raise ConnectionResetError
                rest = rest[moved:]


def _host(url: str) -> str:
    return parse_url(url).hostname


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise StartupError(_NOT_LINUX)


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The CPUs that this process may run on, within its container's quota."""
    count = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # There is no such file, or the quota is "max".
        quota, period = map(int, (cgroup / "cpu.max").read_text().split())
        count = min(count, math.ceil(quota / period))
    return count
