"""A client's dealings with Redis, without the I/O.

Each operation is a generator that yields steps. `Client` and `AsyncClient` carry the steps out, send back what
Redis answered or throw in its error, and differ in nothing else.
"""

import json
import os
import secrets
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from redis import exceptions

from fetchward import wire
from fetchward.options import Request
from fetchward.versions import Versions
from fetchward_policy import FetchError, Reason

PATIENCE = 7.0  # Seconds without Redis or a worker. With one socket timeout on top, a caller waits under 10.
CONNECTION: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 2, "protocol": 2, "retry": None}

_DEPTH: list[tuple[str, str]] = [("LLEN", wire.QUEUE), ("LLEN", wire.ARRIVING), ("HLEN", wire.PARKED)]
_LIMIT = ("HGET", wire.LIMITS, "max_queue")
_MOST_SEARCHED = 5_000_000  # Messages that one step may have Redis look through: about a tenth of a second.

T = TypeVar("T")
Command = tuple[str | bytes | float, ...]


@dataclass(frozen=True)
class Send:
    """Run these commands in one round trip. Gives their replies."""

    commands: Sequence[Command]
    atomic: bool = False


@dataclass(frozen=True)
class Listen:
    """Wait this long at most for awaited jobs to end. Gives their ids."""

    seconds: float


@dataclass(frozen=True)
class Sleep:
    seconds: float


Steps = Generator[Send | Listen | Sleep, Any, T]


@dataclass(frozen=True)
class Status:
    workers: tuple[str, ...]  # The names of those alive.
    queued: int  # For a worker, or for their host.
    running: int


@dataclass
class JobRef:
    """A job as a client knows it. One that another process submitted has only its id."""

    id: str
    request: Request | None = None
    deadline: float | None = None

    @classmethod
    def new(cls, request: Request) -> Self:
        return cls(secrets.token_hex(16), request, request.options["deadline"])

    @property
    def key(self) -> str:
        return wire.JOB + self.id

    @property
    def message(self) -> str:
        return wire.encode_job(self.id, self.request) if self.request else ""


def configured_url(given: str | None) -> str:
    if url := given or os.environ.get("FETCHWARD_REDIS_URL"):
        return url
    raise ValueError("no Redis URL: pass one, or set FETCHWARD_REDIS_URL")


def is_passing(error: exceptions.RedisError) -> bool:
    """Whether a restart or a network fault explains an error, so that waiting may mend it."""
    passing = exceptions.ConnectionError | exceptions.TimeoutError | exceptions.ReadOnlyError
    return isinstance(error, passing) and not isinstance(error, exceptions.AuthenticationError)


def translate(error: exceptions.RedisError) -> FetchError:
    if isinstance(error, exceptions.OutOfMemoryError):
        return Reason.OVERLOADED.error()
    return (Reason.NO_REDIS if is_passing(error) else Reason.REDIS_REFUSED).error({"cause": str(error)})


class Session:
    """What the calls of one client share. Threads race on it harmlessly: each field is only a hint."""

    def __init__(self) -> None:
        self.faults = 0  # When this grows, a wake-up may have been lost.
        self.pulse: bytes | None = None  # When this changes, a worker lives.
        self.has_redis = True
        self.versions = Versions()
        self._pulse_taken = self._roomy_until = float("-inf")
        self.spent: deque[JobRef] = deque()  # Jobs whose results nobody will read again.
        self.orphans: deque[JobRef] = deque(maxlen=10_000)  # Jobs to cancel when Redis is back.

    def take_pulse(self) -> Steps[None]:
        """However many calls wait, this asks twice a second at most."""
        if time.monotonic() - self._pulse_taken < 0.5:
            return
        self._pulse_taken = time.monotonic()
        try:
            [pulse] = yield Send([("GET", wire.PULSE)])
            self.pulse, self.has_redis = pulse or self.pulse, True
        finally:
            self._pulse_taken = time.monotonic()

    def enqueue(self, refs: Sequence[JobRef], waiter: str | None = None) -> Steps[list[JobRef]]:
        """Queues jobs, and gives those for which there was no room. Clients may run no script, so it takes steps."""
        room = len(refs)
        if time.monotonic() > self._roomy_until:
            room = max(0, self._note_room((yield Send([*_DEPTH, _LIMIT], atomic=True))))
        sent, refused = refs[:room], list(refs[room:])
        if not sent:
            return refused
        commands: list[Command] = []
        for ref in sent:
            record = ("v", wire.VERSION, "deadline", ref.deadline or "", *((waiter, "") if waiter else ()))
            commands += [("HSET", ref.key, *record), ("EXPIRE", ref.key, wire.JOB_TTL, "NX")]
        commands += [("LPUSH", wire.QUEUE, *(ref.message for ref in sent)), *_DEPTH, _LIMIT]
        try:
            room = self._note_room((yield Send(commands, atomic=True))[-4:])
        except exceptions.OutOfMemoryError:
            return list(refs)
        if room < 0:  # Another client took the room meanwhile.
            yield Send(_erasure(sent[room:]), atomic=True)
            with suppress(exceptions.OutOfMemoryError):
                yield Send(_notice(sent[room:]))
            return [*sent[room:], *refused]
        return refused

    def submit(self, request: Request) -> Steps[JobRef]:
        ref, give_up = JobRef.new(self.versions.pin(request)), time.monotonic() + PATIENCE
        is_doubtful = False  # A lost reply leaves it open whether Redis took the job.
        while True:
            try:
                is_queued = is_doubtful and (yield Send([("EXISTS", ref.key)]))[0]
                if not is_queued and (yield from self.enqueue([ref])):
                    raise Reason.OVERLOADED.error()
                return ref
            except exceptions.RedisError as error:
                if not is_passing(error) or time.monotonic() > give_up:
                    self.orphans.append(ref)
                    raise
            is_doubtful = True
            yield Sleep(0.2)

    def withdraw(self, refs: Sequence[JobRef], reason: Reason) -> Steps[None]:
        """Ends jobs that have not ended. A worker that has one sees its result, and drops it."""
        asked = [("HGET", wire.LIMITS, "result_ttl"), ("LLEN", wire.QUEUE), *(("HKEYS", each.key) for each in refs)]
        ttl, length, *records = yield Send(asked)
        going = [(each, names) for each, names in zip(refs, records, strict=True) if names and b"result" not in names]
        if not going:
            return
        commands = _notice([ref for ref, _ in going])
        for ref, names in going:
            commands += [("HSETNX", ref.key, "result", json.dumps(wire.result(reason.error())))]
            commands += [("EXPIRE", ref.key, ttl or wire.RESULT_TTL)]
            if ref.request and b"taken" not in names and length * len(going) <= _MOST_SEARCHED:
                commands += [("LREM", wire.QUEUE, 1, ref.message)]
            for _, inbox, call in (name.decode().split(":") for name in names if name.startswith(b"wake:")):
                commands += [("RPUSH", wire.INBOX + inbox, f"{call}:{ref.id}")]
                commands += [("EXPIRE", wire.INBOX + inbox, wire.INBOX_TTL)]
        try:
            yield Send(commands, atomic=True)
        except exceptions.OutOfMemoryError:  # There is no room for a result, but a job without a record ends too.
            yield Send(_erasure([ref for ref, _ in going]))

    def tidy(self) -> Steps[None]:
        """Frees what earlier calls left in Redis. If Redis cannot be reached, results are left to expire."""
        spent, orphans = _drain(self.spent), _drain(self.orphans)
        try:
            if spent:
                yield Send([("UNLINK", *(ref.key for ref in spent))])
            if orphans:
                yield from self.withdraw(orphans, Reason.CANCELLED)
        except exceptions.RedisError:
            self.orphans.extend(orphans)
            raise

    def status(self) -> Steps[Status]:
        (seconds, micros), leases = yield Send([("TIME",), ("ZRANGE", wire.WORKERS, 0, -1, "WITHSCORES")])
        ends = {name.decode(): float(end) for name, end in zip(leases[::2], leases[1::2], strict=True)}
        counts = yield Send([*(("HLEN", wire.HELD + name) for name in ends), *_DEPTH], atomic=True)
        alive = tuple(name for name, end in ends.items() if end > int(seconds) + int(micros) / 1e6)
        running = sum(count for name, count in zip(ends, counts, strict=False) if name in alive)
        return Status(alive, sum(counts) - running, running)

    def _note_room(self, replies: list[Any]) -> int:
        """The room in the queue. While there is plenty, a submit need not ask first."""
        *depths, limit = replies
        room: int = int(limit or wire.MAX_QUEUE) - sum(depths)
        self._roomy_until = time.monotonic() + (1 if room > 10_000 else -1)
        return room


def _erasure(refs: Sequence[JobRef]) -> list[Command]:
    """Commands that a full Redis takes too."""
    removals: list[Command] = [("LREM", wire.QUEUE, 1, ref.message) for ref in refs if ref.request]
    return [*removals, ("UNLINK", *(ref.key for ref in refs))]


def _notice(refs: Sequence[JobRef]) -> list[Command]:
    """Has workers drop these jobs if they are parked."""
    key = wire.WITHDRAWN
    return [("RPUSH", key, *(each.id for each in refs)), ("LTRIM", key, -wire.MAX_QUEUE, -1), ("EXPIRE", key, 60)]


def _drain(shared: deque[T]) -> list[T]:
    taken = []
    try:
        while True:
            taken.append(shared.popleft())
    except IndexError:  # Testing for emptiness first would race with other threads.
        return taken
