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
from dataclasses import dataclass, field
from typing import Any, TypeVar

from redis import exceptions

from fetchward import wire
from fetchward.request import Request
from fetchward_policy import FetchError, Reason

PATIENCE = 7.0  # Seconds without Redis or a worker. With one socket timeout on top, a caller waits under 10.
CONNECTION: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 2, "protocol": 2, "retry": None}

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
class Ticket:
    """A job as a client knows it. One that another process submitted has only its id."""

    id: str = field(default_factory=lambda: secrets.token_hex(16))
    request: Request | None = None
    deadline: float | None = None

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
        self.redis_seen = self.worker_seen = self._pulse_taken = float("-inf")
        self._pulse: bytes | None = None
        self.spent: deque[str] = deque()  # Keys of results that nobody will read again. The next submit drops them.

    def take_pulse(self) -> Steps[None]:
        """Notes whether a worker has shown life. However many calls wait, this asks twice a second at most."""
        if time.monotonic() - self._pulse_taken < 0.5:
            return
        self._pulse_taken = time.monotonic()
        try:
            [pulse] = yield Send([("GET", wire.PULSE)])
        finally:
            self._pulse_taken = time.monotonic()
        self.redis_seen = time.monotonic()
        if pulse and pulse != self._pulse:
            self._pulse, self.worker_seen = pulse, self.redis_seen

    def enqueue(self, tickets: Sequence[Ticket], waiter: str | None = None) -> Steps[list[Ticket]]:
        """Queues jobs, and gives those for which there was no room."""
        commands: list[Command] = []
        for ticket in tickets:
            record = ("v", wire.VERSION, "deadline", ticket.deadline or "", *((waiter, "") if waiter else ()))
            commands += [("HSET", ticket.key, *record), ("EXPIRE", ticket.key, wire.JOB_TTL, "NX")]
        commands += [("UNLINK", key) for key in _drain(self.spent)]
        commands += [("LPUSH", wire.QUEUE, *(ticket.message for ticket in tickets))]
        commands += [("GET", wire.PARKED), ("HGET", wire.LIMITS, "max_queue")]
        try:
            *_, length, parked, limit = yield Send(commands, atomic=True)
        except exceptions.OutOfMemoryError:
            return list(tickets)
        # Pushing first and taking the excess back is exact under races, and needs no right to run scripts.
        if (excess := length + int(parked or 0) - int(limit or wire.MAX_QUEUE)) <= 0:
            return []
        removed = yield Send([("LREM", wire.QUEUE, 1, ticket.message) for ticket in tickets[-excess:]])
        refused = [ticket for ticket, was_waiting in zip(tickets[-excess:], removed, strict=True) if was_waiting]
        yield Send([("UNLINK", ticket.key) for ticket in refused])
        return refused

    def submit(self, request: Request) -> Steps[Ticket]:
        ticket, give_up, doubtful = (
            Ticket(request=request, deadline=request.deadline),
            time.monotonic() + PATIENCE,
            False,
        )
        while True:
            try:
                # A lost reply leaves it open whether Redis took the job.
                is_queued = doubtful and (yield Send([("EXISTS", ticket.key)]))[0]
                if not is_queued and (yield from self.enqueue([ticket])):
                    raise Reason.OVERLOADED.error()
                return ticket
            except exceptions.RedisError as error:
                if not is_passing(error) or time.monotonic() > give_up:
                    raise
            doubtful = True
            yield Sleep(0.2)

    def withdraw(self, tickets: Sequence[Ticket], reason: Reason) -> Steps[None]:
        """Ends jobs that have not ended. A worker that holds one sees its result, and drops it."""
        ttl, *records = yield Send([("HGET", wire.LIMITS, "result_ttl"), *(("HKEYS", each.key) for each in tickets)])
        commands: list[Command] = []
        for ticket, names in zip(tickets, records, strict=True):
            if not names or b"result" in names:
                continue
            commands += [("HSETNX", ticket.key, "result", json.dumps(wire.result(reason.error())))]
            commands += [("EXPIRE", ticket.key, ttl or wire.RESULT_TTL)]
            if ticket.request and b"taken" not in names:
                commands += [("LREM", wire.QUEUE, 1, ticket.message)]
            for _, inbox, call in (name.decode().split(":") for name in names if name.startswith(b"wake:")):
                commands += [("RPUSH", wire.INBOX + inbox, f"{call}:{ticket.id}")]
                commands += [("EXPIRE", wire.INBOX + inbox, wire.INBOX_TTL)]
        yield Send(commands, atomic=True)

    def status(self) -> Steps[Status]:
        asked = [("TIME",), ("ZRANGE", wire.WORKERS, 0, -1, "WITHSCORES"), ("LLEN", wire.QUEUE), ("GET", wire.PARKED)]
        (seconds, micros), leases, length, parked = yield Send(asked)
        ends = {name.decode(): float(end) for name, end in zip(leases[::2], leases[1::2], strict=True)}
        held = dict(zip(ends, (yield Send([("LLEN", wire.HELD + name) for name in ends])), strict=True))
        alive = tuple(name for name, end in ends.items() if end > int(seconds) + int(micros) / 1e6)
        running = sum(held[name] for name in alive)
        return Status(alive, length + int(parked or 0) + sum(held.values()) - running, running)


def _drain(shared: deque[T]) -> list[T]:
    taken = []
    try:
        while True:
            taken.append(shared.popleft())
    except IndexError:  # Testing for emptiness first would race with other threads.
        return taken
