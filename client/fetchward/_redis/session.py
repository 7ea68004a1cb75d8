"""A client's dealings with Redis, as steps."""

import json
import logging
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redis import exceptions

from fetchward import keys, wire
from fetchward._redis.errors import cause, is_passing
from fetchward._redis.job_ref import JobRef
from fetchward._redis.steps import Command, Send, Sleep, Steps, T
from fetchward.options import Request
from fetchward.versions import Versions
from fetchward_policy import Reason

PATIENCE = 7.0  # Seconds without Redis or a worker. With one socket timeout on top, a caller waits under 10.
CONNECTION: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 2, "protocol": 2, "retry": None}

_DEPTH: list[Command] = [*(("LLEN", key) for key in (*keys.QUEUES, keys.ARRIVING)), ("HLEN", keys.PARKED)]
_LIMIT = ("HGET", keys.LIMITS, "max_queue")
_MOST_SEARCHED = 5_000_000  # Messages that one step may have Redis look through: about a tenth of a second.
_REMEMBER = 5  # Seconds for which the pool's timeout is not asked again, and the same error not logged again.

_log = logging.getLogger("fetchward")
_log.addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Status:
    workers: tuple[str, ...]  # The names of those alive.
    queued: int  # For a worker, or for their host.
    running: int


def configured_url(given: str | None) -> str:
    if url := given or os.environ.get("FETCHWARD_REDIS_URL"):
        return url
    raise ValueError("no Redis URL: pass one, or set FETCHWARD_REDIS_URL")


class Session:
    """What the calls of one client share. Threads race on it harmlessly: each field is only a hint."""

    def __init__(self) -> None:
        self.faults = 0  # When this grows, a wake-up may have been lost.
        self.pulse: bytes | None = None  # When this changes, a worker lives.
        self.has_redis = True
        self.versions = Versions()
        self._pulse_taken = self._roomy_until = float("-inf")
        self._timeout, self._clock_offset, self._timing_until = float(wire.TIMEOUT), 0.0, float("-inf")
        self._logged = "", float("-inf")
        self.spent: deque[JobRef] = deque()  # Jobs whose results nobody will read again.
        self.orphans: deque[JobRef] = deque(maxlen=10_000)  # Jobs to cancel when Redis is back.

    def log(self, error: exceptions.RedisError) -> None:
        """Most errors are waited out, and no caller hears of them."""
        words, now = cause(error), time.monotonic()
        if words != self._logged[0] or now > self._logged[1] + _REMEMBER:
            self._logged = words, now
            _log.warning("Redis: %s", words)

    def take_pulse(self) -> Steps[None]:
        """However many calls wait, this asks twice a second at most."""
        if time.monotonic() - self._pulse_taken < 0.5:
            return
        self._pulse_taken = time.monotonic()
        try:
            [pulse] = yield Send([("GET", keys.PULSE)])
            self.pulse, self.has_redis = pulse or self.pulse, True
        finally:
            self._pulse_taken = time.monotonic()

    def enqueue(self, refs: Sequence[JobRef], waiter: str | None = None) -> Steps[list[JobRef]]:
        """Queues jobs, and gives those for which there was no room. Clients may run no script, so it takes steps."""
        if any(ref.lacks_deadline for ref in refs):
            yield from self._set_deadlines(refs)
        room = len(refs)
        if time.monotonic() > self._roomy_until:
            room = max(0, self._note_room((yield Send([*_DEPTH, _LIMIT], atomic=True))))
        sent, refused = refs[:room], list(refs[room:])
        if not sent:
            return refused
        commands: list[Command] = []
        messages = defaultdict(list)
        for ref in sent:
            record = ("v", wire.VERSION, "deadline", ref.shared_deadline or "", *((waiter, "") if waiter else ()))
            commands += [("HSET", ref.key, *record), ("EXPIRE", ref.key, wire.JOB_TTL, "NX")]
            messages[ref.queue].append(ref.message)
        commands += [("LPUSH", queue, *listed) for queue, listed in messages.items()]
        try:
            room = self._note_room((yield Send([*commands, *_DEPTH, _LIMIT], atomic=True))[len(commands) :])
        except exceptions.OutOfMemoryError:
            return list(refs)
        if room < 0:  # Another client took the room meanwhile.
            yield Send(_erasure(sent[room:]), atomic=True)
            with suppress(exceptions.OutOfMemoryError):
                yield Send(_notice(sent[room:]))
            return [*sent[room:], *refused]
        return refused

    def submit(self, request: Request, job_id: str | None = None) -> Steps[JobRef]:
        ref, is_doubtful = JobRef.new(request if job_id else self.versions.pin(request), job_id), False

        def attempt() -> Steps[None]:
            nonlocal is_doubtful  # A lost reply leaves it open whether Redis took the job.
            is_queued = is_doubtful and (yield Send([("EXISTS", ref.key)]))[0]
            is_doubtful = True
            if not is_queued and (yield from self.enqueue([ref])):
                raise Reason.OVERLOADED.error()

        try:
            yield from _patiently(attempt)
        except exceptions.RedisError:
            self.orphans.append(ref)
            raise
        return ref

    def cancel(self, ref: JobRef) -> Steps[None]:
        yield from _patiently(lambda: self.withdraw([ref], Reason.CANCELLED))

    def withdraw(self, refs: Sequence[JobRef], reason: Reason) -> Steps[list[JobRef]]:
        """Ends jobs, and gives those that had ended before. A worker that has one sees its result, and drops it."""
        asked = [("HGET", keys.LIMITS, "result_ttl"), *(("LLEN", queue) for queue in keys.QUEUES)]
        replies = yield Send([*asked, *(("HKEYS", ref.key) for ref in refs)])
        (ttl, *lengths), records = replies[: len(asked)], list(zip(refs, replies[len(asked) :], strict=True))
        going = [(ref, names) for ref, names in records if names and b"result" not in names]
        ended = [ref for ref, names in records if b"result" in names]
        if not going:
            return ended
        commands = _notice([ref for ref, _ in going])
        for ref, names in going:
            commands += [("HSETNX", ref.key, "result", json.dumps(wire.result(reason.error())))]
            commands += [("EXPIRE", ref.key, ttl or wire.RESULT_TTL)]
            if ref.request and b"taken" not in names and max(lengths) * len(going) <= _MOST_SEARCHED:
                commands += [("LREM", ref.queue, 1, ref.message)]
            for _, inbox, call in (name.decode().split(":") for name in names if name.startswith(b"wake:")):
                commands += [("RPUSH", keys.INBOX + inbox, f"{call}:{ref.id}")]
                commands += [("EXPIRE", keys.INBOX + inbox, wire.INBOX_TTL)]
        try:
            yield Send(commands, atomic=True)
        except exceptions.OutOfMemoryError:  # There is no room for a result, but a job without a record ends too.
            yield Send(_erasure([ref for ref, _ in going]))
        return ended

    def clean_up(self) -> Steps[None]:
        """Frees what earlier calls left in Redis. If Redis cannot be reached, results are left to expire."""
        spent, orphans = _drain(self.spent), _drain(self.orphans)
        try:
            if orphans:
                spent += yield from self.withdraw(orphans, Reason.CANCELLED)
            if spent:
                yield Send([("UNLINK", *(ref.key for ref in spent))])
        except exceptions.RedisError:
            self.orphans.extend(orphans)
            raise

    def status(self) -> Steps[Status]:
        (seconds, micros), leases = yield Send([("TIME",), ("ZRANGE", keys.WORKERS, 0, -1, "WITHSCORES")])
        ends = {name.decode(): float(end) for name, end in zip(leases[::2], leases[1::2], strict=True)}
        counts = yield Send([*(("HLEN", keys.HELD + name) for name in ends), *_DEPTH], atomic=True)
        alive = tuple(name for name, end in ends.items() if end > int(seconds) + int(micros) / 1e6)
        running = sum(count for name, count in zip(ends, counts, strict=False) if name in alive)
        return Status(alive, sum(counts) - running, running)

    def restrictions(self) -> Steps[list[bytes | None]]:
        """What each live worker has published. Like a fetch, this waits a while for Redis and for a worker."""

        def attempt() -> Steps[list[bytes | None]]:
            workers = (yield from self.status()).workers
            return (yield Send([("GET", keys.RESTRICTIONS + worker) for worker in workers]))  # type: ignore[no-any-return]

        give_up = time.monotonic() + PATIENCE
        while not (published := (yield from _patiently(attempt))):
            if time.monotonic() > give_up:
                raise Reason.NO_WORKER.error()
            yield Sleep(0.2)
        return published

    def _set_deadlines(self, refs: Sequence[JobRef]) -> Steps[None]:
        if time.monotonic() > self._timing_until:
            timeout, (seconds, micros) = yield Send([("HGET", keys.LIMITS, "timeout"), ("TIME",)])
            # A reply that is read late makes Redis's clock look slow. So a small difference counts as none.
            offset = int(seconds) + int(micros) / 1e6 - time.time()
            self._timeout, self._clock_offset = float(timeout or wire.TIMEOUT), offset if abs(offset) > 1 else 0
            self._timing_until = time.monotonic() + _REMEMBER
        for ref in refs:
            ref.cover_queue(self._timeout, self._clock_offset)

    def _note_room(self, replies: list[Any]) -> int:
        """The room in the queue. While there is plenty, a submit need not ask first."""
        *depths, limit = replies
        room: int = int(limit or wire.MAX_QUEUE) - sum(depths)
        self._roomy_until = time.monotonic() + (1 if room > 10_000 else -1)
        return room


def _patiently(attempt: Callable[[], Steps[T]]) -> Steps[T]:
    """Rides out a restart or a failover."""
    give_up = time.monotonic() + PATIENCE
    while True:
        try:
            return (yield from attempt())
        except exceptions.RedisError as error:
            if not is_passing(error) or time.monotonic() > give_up:
                raise
        yield Sleep(0.2)


def _erasure(refs: Sequence[JobRef]) -> list[Command]:
    """Commands that a full Redis takes too."""
    removals: list[Command] = [("LREM", ref.queue, 1, ref.message) for ref in refs if ref.request]
    return [*removals, ("UNLINK", *(ref.key for ref in refs))]


def _notice(refs: Sequence[JobRef]) -> list[Command]:
    """Has workers drop these jobs if they are parked."""
    key = keys.WITHDRAWN
    return [("RPUSH", key, *(each.id for each in refs)), ("LTRIM", key, -wire.MAX_QUEUE, -1), ("EXPIRE", key, 60)]


def _drain(shared: deque[T]) -> list[T]:
    taken = []
    try:
        while True:
            taken.append(shared.popleft())
    except IndexError:  # Testing for emptiness first would race with other threads.
        return taken
