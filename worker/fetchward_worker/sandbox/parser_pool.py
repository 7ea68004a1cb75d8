"""The worker's side of its parsers: starts them, lends them to jobs, distrusts them and ends them."""

import itertools
import socket
import sys
import threading
from contextlib import nullcontext, suppress
from typing import TypeVar

import msgspec

from fetchward_policy import HTML, FetchError, Reason, parse_url
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.errors import StartupError
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.cpus import usable_cpus
from fetchward_worker.sandbox.launcher import USUAL_READERS, ForkServer, socket_pair, take_fork_server
from fetchward_worker.sandbox.parser_handle import ParserHandle, Role
from fetchward_worker.settings import Settings

R = TypeVar("R", Extraction, protocol.Allowed, protocol.Probed)

# A dense page takes about 70 times its size while it is parsed, so large bodies share a quota of bytes.
_SMALL_BODY = 2**19
_BYTES_FOR_A_CPU = 4 * 2**20  # Of one host's bodies.
_SPARE_BYTES = 3 * 2**20  # For other hosts. A document counts as at least this, since it is compressed.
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
        cpus = usable_cpus()
        # A host may have one more than there are CPUs, to work while a reply is on its way, but never the last.
        self._width = cpus + 2
        self._slots = FairSemaphore(self._width, per_key=self._width - 1)
        hosts_bytes = max(size, cpus * _BYTES_FOR_A_CPU)
        self._bytes = FairSemaphore(hosts_bytes + _SPARE_BYTES, per_key=hosts_bytes)
        self._idle: list[ParserHandle] = []  # The last used is last.
        self._names = itertools.count()
        self._lock = threading.Lock()
        self._closed = False
        self._fork_servers: dict[str | None, ForkServer] = {}
        self._idle.append(self._spawn(_USUAL))

    def convert(self, source: Source, body: bytes | bytearray, deadline: Deadline, private: bool = False) -> Extraction:
        """`private` says that the body came from an `allow_exact` address."""
        reader = _USUAL.reader if source.reader in USUAL_READERS else source.reader
        host, weight = _host(source.url), max(len(body), _SPARE_BYTES if source.media.extra else 0)
        role = Role(reader, source.media.extra, host if private else None)
        with self._bytes.slot(deadline, host, weight) if weight > _SMALL_BODY else nullcontext():
            found, text = self._ask(source, body, Extraction, deadline, host, role)
        return msgspec.structs.replace(found, text=text)

    def robots_allow(
        self, task: protocol.AskRobots, rules: bytes | bytearray, deadline: Deadline, private: bool
    ) -> bool:
        host = _host(task.url)
        role = Role(private_host=host if private else None)
        return self._ask(task, rules, protocol.Allowed, deadline, host, role)[0].allowed

    def _ask(
        self,
        task: protocol.Task,
        body: bytes | bytearray,
        kind: type[R],
        deadline: Deadline,
        host: str = "",
        role: Role = _USUAL,
    ) -> tuple[R, str]:
        """A parser's reply and its text. The parser is killed unless it answers well, and in time."""
        with self._slots.slot(deadline, host):
            parser, is_sound = self._lend(role), False
            try:
                head, text = parser.exchange(task, body, self._max_reply, deadline)
                reply = _REPLIES.decode(head)
                if isinstance(reply, protocol.Failed):
                    raise _failure(Reason[reply.reason], task, reply.cause)
                if not isinstance(reply, kind):
                    raise ValueError("the reply is of the wrong kind")
                answer, is_sound = (reply, text.decode()), True
            except (OSError, ValueError, RecursionError) as error:
                if not parser.is_confined:
                    raise Reason.NO_SANDBOX.error({"cause": parser.fork_server.failure()}) from None
                raise _failure(Reason.PARSER_DIED, task, type(error).__name__) from None
            finally:
                self._take_back(parser, is_sound)
        return answer

    def prove_confinement(self) -> None:
        """Has a parser try to get out, and raises `StartupError` unless seccomp stops it."""
        try:
            probed, _ = self._ask(protocol.Probe(), b"", protocol.Probed, Deadline(30))
        except FetchError as error:
            raise StartupError(
                f"no confined parser could be started: {error.detail.get('cause', error.code)}"
            ) from None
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
                with suppress(ConnectionError):  # If this one dies too, the parser's first job learns why.
                    self._fork_server(role).spawn(name, role.reader, self._memory, theirs)
        return ParserHandle(name, ours, role, self._fork_server(role))

    def _fork_server(self, role: Role) -> ForkServer:
        """Each extra has its own, so that no page waits for a document library or inherits its memory."""
        if role.extra not in self._fork_servers:
            self._fork_servers[role.extra] = ForkServer() if role.extra else take_fork_server()
        return self._fork_servers[role.extra]


def _failure(reason: Reason, task: protocol.Task, cause: str) -> FetchError:
    html_could_help = isinstance(task, Source) and task.media.name == HTML.name and task.format != "html"
    if reason in (Reason.PARSER_DIED, Reason.TOO_COMPLEX) and not html_could_help:  # These advise format=html.
        return Reason.DOCUMENT_FAILED.error({"cause": cause or reason.name.lower()})
    return reason.error({"cause": cause})


def _host(url: str) -> str:
    return parse_url(url).hostname if url else ""


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise StartupError(_NOT_LINUX)
