"""Calls that wait for jobs, as steps.

A worker wakes a waiting call through its inbox. A wake-up can be lost, so a call also looks at its jobs now and
then, and at once after any fault.
"""

import secrets
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from redis.exceptions import OutOfMemoryError, RedisError

from fetchward import keys, wire
from fetchward._redis.errors import is_passing, translate
from fetchward._redis.job_ref import JobRef
from fetchward._redis.session import PATIENCE, Session
from fetchward._redis.steps import Command, Listen, Send, Sleep, Steps
from fetchward.options import Request
from fetchward.page import Outcome
from fetchward_policy import ErrorCode, FetchError, Reason

WINDOW = 512  # Jobs that one `fetch_many` keeps in flight.


def listen_command(inbox: str, seconds: float) -> Command:
    return "BLMPOP", max(seconds, 0.01), 1, keys.INBOX + inbox, "LEFT", "COUNT", 64  # 0 would mean for ever.


def wake_ups(reply: Any) -> list[tuple[str, str]]:
    """The (call, job id) pairs in a reply to `listen_command`."""
    return [tuple(note.decode().split(":")) for note in reply[1]] if reply else []


class Call:
    """Some jobs, and the wait for them."""

    _is_only_reader = False

    def __init__(self, session: Session, inbox: str | None) -> None:
        self.name = secrets.token_hex(12)
        self.inbox = inbox or self.name
        self._session, self._faults = session, session.faults
        self._waiter = f"wake:{self.inbox}:{self.name}"
        self._pending: dict[str, JobRef] = {}
        self._interval = 2.0
        self._next_look = time.monotonic() + self._interval

    @property
    def needs_closing(self) -> bool:
        return bool(self._pending)

    def close(self) -> Steps[None]:
        """Takes back its wish to be woken, which would otherwise pile up in the record of a job that is polled."""
        refs, self._pending = self._pending.values(), {}
        with suppress(RedisError):
            yield Send([("HDEL", ref.key, self._waiter) for ref in refs])

    def _collect(self, seconds: float) -> Steps[list[tuple[JobRef, Outcome | None]]]:
        """Waits up to `seconds`. Gives the jobs that have ended, with None for one that Redis does not know."""
        deadlines = {ref.id: ref.deadline - time.time() for ref in self._pending.values() if ref.deadline}
        if late := [self._pending[job] for job, left in deadlines.items() if left <= 0]:
            yield from self._session.withdraw(late, Reason.LATE)
            return [(ref, outcome or Reason.LATE.error()) for ref, outcome in (yield from self._read(late))]
        if self._faults != self._session.faults or time.monotonic() > self._next_look:
            self._interval = min(self._interval * 2, 30)
            self._faults, self._next_look = self._session.faults, time.monotonic() + self._interval
            return (yield from self._read(list(self._pending.values())))
        woken = yield Listen(min([seconds, *deadlines.values()]))
        ended = [self._pending[job] for job in set(woken) if job in self._pending]
        return (yield from self._read(ended, delete=self._is_only_reader))

    def _read(self, refs: list[JobRef], delete: bool = False) -> Steps[list[tuple[JobRef, Outcome | None]]]:
        """`delete` frees the results in the same round trip."""
        deletion = [("UNLINK", *(ref.key for ref in refs))] if delete and refs else []
        records = (yield Send([*(("HMGET", ref.key, "v", "result") for ref in refs), *deletion]))[: len(refs)]
        if self._is_only_reader and not delete:
            self._session.spent.extend(ref for ref, (_, result) in zip(refs, records, strict=True) if result)
        return [
            (ref, wire.decode_outcome(result) if result else None)
            for ref, (known, result) in zip(refs, records, strict=True)
            if (result or not known) and self._pending.pop(ref.id, None)
        ]

    def _ride_out(self, error: RedisError) -> Steps[None]:
        if not is_passing(error):
            raise error
        self._session.faults += 1
        self._session.has_redis = False
        yield Sleep(0.2)


class Result(Call):
    """The wait for one submitted job. It outlasts any outage, and leaves the job alone."""

    def wait(self, ref: JobRef, timeout: float | None) -> Steps[Outcome]:
        if not wire.JOB_ID.fullmatch(ref.id):
            return Reason.UNKNOWN_JOB.error()
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            try:
                ended = yield from (
                    self._collect(min(0.5, end - time.monotonic())) if self._pending else self._watch(ref)
                )
                if ended:
                    if ref.request and ended[0][1]:
                        self._session.versions.remember(ref.request, ended[0][1])
                    return ended[0][1] or Reason.UNKNOWN_JOB.error()
                if time.monotonic() >= end:
                    yield from self.close()
            except RedisError as error:
                yield from self._ride_out(error)
            if time.monotonic() >= end:
                raise TimeoutError(f"job {ref.id} has not ended yet")

    def _watch(self, ref: JobRef) -> Steps[list[tuple[JobRef, Outcome | None]]]:
        [(known, result, deadline)] = yield Send([("HMGET", ref.key, "v", "result", "deadline")])
        if result or not known:
            return [(ref, wire.decode_outcome(result) if result else None)]
        ref.deadline = float(deadline) if deadline else None
        with suppress(OutOfMemoryError):  # Then there is no wake-up, and the looks must do.
            yield Send([("HSET", ref.key, self._waiter, ""), ("EXPIRE", ref.key, wire.INBOX_TTL, "NX")], True)
        self._pending[ref.id] = ref
        return (yield from self._read([ref]))


class Batch(Call):
    """The jobs of one `fetch` or `fetch_many`. Nobody else knows them, so they end with the call."""

    _is_only_reader = True

    def __init__(self, session: Session, inbox: str | None, options: Mapping[str, Any]) -> None:
        super().__init__(session, inbox)
        self._options = options
        self._unsent: deque[JobRef] = deque()
        self._ended: list[tuple[str, Outcome]] = []
        self._window = WINDOW  # Shrinks to what a full queue takes.
        self._silence, self._pulse = 0.0, session.pulse  # Seconds waited with no sign of a worker, and the last sign.
        self._is_fed = False
        self._source_error: Exception | None = None

    @property
    def room(self) -> int:
        return WINDOW - len(self._pending) - len(self._unsent) - len(self._ended)

    @property
    def needs_closing(self) -> bool:
        return bool(self._pending or self._unsent or not self._is_fed or self._session.spent or self._session.orphans)

    def is_open(self) -> bool:
        """Whether outcomes are still to come. After the last, raises what the source of URLs raised."""
        if not self._is_fed or self.room < WINDOW:
            return True
        if self._source_error:
            raise self._source_error
        return False

    def add(self, url: str) -> None:
        try:
            request = self._session.versions.pin(Request.checked(url, self._options))
            self._unsent.append(JobRef.new(request))
        except FetchError as error:
            self._ended.append((url, error))

    def add_job(self, request: Request, job_id: str) -> None:
        self._unsent.append(JobRef.new(request, job_id))

    def end_feed(self, error: Exception | None = None) -> None:
        self._is_fed, self._source_error = True, error

    def read(self, source: Iterator[str]) -> float:
        """Adds URLs while there is room and they come quickly. Gives how long `advance` may then wait."""
        end = time.monotonic() + 0.05
        while self.room and not self._is_fed:
            if time.monotonic() > end:
                return 0
            try:
                self.add(next(source))
            except Exception as error:
                self.end_feed(None if isinstance(error, StopIteration) else error)
        return 0.5

    def advance(self, seconds: float) -> Steps[list[tuple[str, Outcome]]]:
        """Sends what it can, waits for `seconds` at most, and gives the outcomes that there are."""
        start, is_waiting = time.monotonic(), bool(self._pending or self._unsent)
        try:
            if not self._ended:
                yield from self._exchange(seconds)
        except RedisError as error:
            if not is_passing(error):
                self._fail(translate(error))
            else:
                yield from self._ride_out(error)
                self._fail_overdue(translate(error))
        if self._pulse != self._session.pulse:
            self._silence, self._pulse = 0, self._session.pulse
        if is_waiting:  # No step takes longer than this. The rest was a stall of the caller's, not of the pool's.
            self._silence += min(time.monotonic() - start, 2.5)
        if self._silence > PATIENCE:
            self._fail((Reason.NO_WORKER if self._session.has_redis else Reason.NO_REDIS).error())
        ended, self._ended = self._ended, []
        return ended

    def close(self) -> Steps[None]:
        """Cancels what is left."""
        self.end_feed()
        self._fail(Reason.CANCELLED.error())
        session = self._session
        if session.has_redis and (session.orphans or session.spent):
            with suppress(RedisError):
                yield from session.clean_up()

    def _exchange(self, seconds: float) -> Steps[None]:
        if self._silence > 0.4:
            yield from self._session.take_pulse()
        if self._silence > PATIENCE:
            return
        yield from self._send()
        yield from self._session.clean_up()
        if self._ended:
            return
        for ref, outcome in (yield from self._collect(seconds)):
            if outcome is not None:
                self._silence = 0
                self._end(ref, outcome)
            else:  # It never arrived, or its result expired while the caller was busy.
                self._unsent.appendleft(ref.renewed())

    def _send(self) -> Steps[None]:
        """Queues what the window allows. A full queue is an outcome only if there is no job of ours to wait for."""
        refs = [self._unsent.popleft() for _ in range(min(len(self._unsent), self._window - len(self._pending)))]
        if not refs:
            return
        self._pending |= {ref.id: ref for ref in refs}  # First, in case the reply is lost.
        refused = yield from self._session.enqueue(refs, self._waiter)
        self._session.has_redis = True
        refused = [ref for ref in refused if self._pending.pop(ref.id, None)]  # Unless closed meanwhile.
        if self._pending:
            self._unsent.extendleft(ref.renewed() for ref in reversed(refused))
            self._window = len(self._pending) if refused else min(self._window + 1, WINDOW)
        else:
            for ref in refused:
                self._end(ref, Reason.OVERLOADED.error())

    def _fail(self, error: FetchError) -> None:
        self._session.orphans.extend(self._pending.values())
        for ref in [*self._pending.values(), *self._unsent]:
            self._end(ref, error)
        self._pending.clear()
        self._unsent.clear()

    def _fail_overdue(self, error: FetchError) -> None:
        """A deadline holds in an outage too."""
        for ref in [ref for ref in self._pending.values() if ref.deadline and ref.deadline <= time.time()]:
            self._session.orphans.append(self._pending.pop(ref.id))
            self._end(ref, error)

    def _end(self, ref: JobRef, outcome: Outcome) -> None:
        if ref.covers_queue and isinstance(outcome, FetchError) and outcome.code is ErrorCode.TIMEOUT:
            outcome = Reason.TIMEOUT.error()  # Its caller gave a timeout, and knows of no deadline.
        if ref.request:
            if not ref.keeps_id:
                self._session.versions.remember(ref.request, outcome)
            self._ended.append((ref.request.url, outcome))
