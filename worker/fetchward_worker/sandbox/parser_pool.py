"""The worker's side of its parsers: starts them, lends them to jobs, distrusts them and ends them."""

import itertools
import math
import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from fetchward_policy import FetchError, Reason, parse_url
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.errors import StartupError
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.launcher import USUAL_READERS, ForkServer, socket_pair, take_fork_server
from fetchward_worker.sandbox.parser_handle import ParserHandle, Role
from fetchward_worker.settings import Settings

R = TypeVar("R", Extraction, protocol.Allowed, protocol.Probed)

_USUAL = Role()
_REPLIES: msgspec.json.Decoder[protocol.Reply] = msgspec.json.Decoder(protocol.Reply)
_NOT_LINUX = (
    "fetching needs Linux, whose seccomp confines the parser. On this system run the pool in Docker "
    "(scripts/compose-up), and use it through FETCHWARD_REDIS_URL."
)


class ParserPool:
    def __init__(self, settings: Settings) -> None:
        require_linux()
        size = max(settings.max_bytes, 8 * 2**20)
        self._max_reply, self._memory = 4 * size, 128 * size
        self._width = usable_cpus() + 1  # One more, to work while another's reply is on its way.
        self._gate = FairSemaphore(self._width)
        self._idle: list[ParserHandle] = []  # The last used is last.
        self._names = itertools.count()
        self._lock = threading.Lock()
        self._closed = False
        self._fork_servers: dict[str | None, ForkServer] = {}
        self._idle.append(self._spawn(_USUAL))

    def convert(self, source: Source, body: bytes | bytearray, deadline: Deadline, private: bool = False) -> Extraction:
        """`private` says that the body came from an `allow_exact` address."""
        reader = _USUAL.reader if source.media.reader in USUAL_READERS else source.media.reader
        role = Role(reader, source.media.extra, _host(source.url) if private else None)
        found, text = self._ask(source, body, Extraction, deadline, role)
        return msgspec.structs.replace(found, text=text)

    def robots_allow(
        self, task: protocol.AskRobots, rules: bytes | bytearray, deadline: Deadline, private: bool
    ) -> bool:
        role = Role(private_host=_host(task.url) if private else None)
        return self._ask(task, rules, protocol.Allowed, deadline, role)[0].allowed

    def _ask(
        self,
        task: protocol.Task,
        body: bytes | bytearray,
        kind: type[R],
        deadline: Deadline,
        role: Role = _USUAL,
    ) -> tuple[R, str]:
        """A parser's reply and its text. The parser is killed unless it answers well, and in time."""
        with self._gate.slot(deadline):
            parser, is_sound = self._lend(role), False
            try:
                head, text = parser.exchange(task, body, self._max_reply, deadline)
                reply = _REPLIES.decode(head)
                if isinstance(reply, protocol.Failed):
                    raise _failure(Reason[reply.reason], role, reply.cause)
                if not isinstance(reply, kind):
                    raise ValueError("the reply is of the wrong kind")
                answer, is_sound = (reply, text.decode()), True
            except (OSError, ValueError, RecursionError) as error:
                reason = Reason.PARSER_DIED if parser.is_confined else Reason.NO_SANDBOX
                raise _failure(reason, role, type(error).__name__) from None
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
            for fork_server in self._fork_servers.values():
                fork_server.close()
            for parser in self._idle:
                parser.socket.close()
            self._idle.clear()

    def _lend(self, role: Role) -> ParserHandle:
        with self._lock:
            if self._closed:
                raise Reason.CANCELLED.error()
            for parser in [parser for parser in reversed(self._idle) if parser.role == role]:
                self._idle.remove(parser)
                if not parser.is_lost():
                    return parser
                parser.kill()
            return self._spawn(role)

    def _take_back(self, parser: ParserHandle, is_sound: bool) -> None:
        with self._lock:
            if is_sound and not parser.is_worn() and not self._closed:
                self._idle.append(parser)
            else:
                parser.kill()
                if parser.role == _USUAL and not self._closed:
                    self._idle.insert(0, self._spawn(_USUAL))
            for spare in [parser for parser in self._idle if parser.role != _USUAL][: -self._width]:
                self._idle.remove(spare)
                spare.kill()

    def _spawn(self, role: Role) -> ParserHandle:
        name, (ours, theirs) = next(self._names), socket_pair(socket.SOCK_STREAM)
        with theirs:
            try:
                self._fork_server(role).spawn(name, role.reader, self._memory, theirs)
            except ConnectionError:
                self._fork_servers.pop(role.extra).close()
                self._fork_server(role).spawn(name, role.reader, self._memory, theirs)
        return ParserHandle(name, ours, role, self._fork_server(role))

    def _fork_server(self, role: Role) -> ForkServer:
        """Each extra has its own, so that no page waits for a document library or inherits its memory."""
        if role.extra not in self._fork_servers:
            self._fork_servers[role.extra] = ForkServer() if role.extra else take_fork_server()
        return self._fork_servers[role.extra]


def _failure(reason: Reason, role: Role, cause: str) -> FetchError:
    if role.extra and reason in (Reason.PARSER_DIED, Reason.TOO_COMPLEX):  # These advise format=html.
        return Reason.DOCUMENT_FAILED.error({"cause": cause or reason.name.lower()})
    return reason.error({"cause": cause})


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
