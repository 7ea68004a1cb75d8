"""Calls that wait for jobs, as steps like those of `Session`.

A worker wakes a waiting call through its inbox. A wake-up can be lost, so a call also looks at its jobs now and
then, and at once after any fault.
"""

import secrets
import time
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from redis.exceptions import OutOfMemoryError, RedisError

from fetchward import wire
from fetchward.page import Outcome
from fetchward.request import Request
from fetchward.session import PATIENCE, Command, Listen, Send, Session, Sleep, Steps, Ticket, is_passing, translate
from fetchward_policy import FetchError, Reason

WINDOW = 512  # Jobs that one `fetch_many` keeps in flight.


def listen_command(inbox: str, seconds: float) -> Command:
    return "BLMPOP", max(seconds, 0.01), 1, wire.INBOX + inbox, "LEFT", "COUNT", 64  # 0 would mean for ever.


def wake_ups(reply: Any) -> list[tuple[str, str]]:
    """The (call, job id) pairs in a reply to `listen_command`."""
    return [tuple(note.decode().split(":")) for note in reply[1]] if reply else []


class Call:
    """Some jobs, and the wait for them."""

    def __init__(self, session: Session, inbox: str | None) -> None:
        self.name = secrets.token_hex(12)
        self.inbox = inbox or self.name
        self._session, self._faults = session, session.faults
        self._waiter = f"wake:{self.inbox}:{self.name}"
        self._pending: dict[str, Ticket] = {}
        self._interval = 2.0
        self._next_look = time.monotonic() + self._interval

    def _collect(self, seconds: float) -> Steps[list[tuple[Ticket, Outcome | None]]]:
        """Waits up to `seconds`. Gives the jobs that have ended, with None for one that Redis does not know."""
        deadlines = {ticket.id: ticket.deadline - time.time() for ticket in self._pending.values() if ticket.deadline}
        if late := [self._pending[job] for job, left in deadlines.items() if left <= 0]:
            yield from self._session.withdraw(late, Reason.LATE)
            return (yield from self._read(late))
        if self._faults != self._session.faults or time.monotonic() > self._next_look:
            self._interval = min(self._interval * 2, 30)
            self._faults, self._next_look = self._session.faults, time.monotonic() + self._interval
            return (yield from self._read(list(self._pending.values())))
        woken = yield Listen(min([seconds, *deadlines.values()]))
        return (yield from self._read([self._pending[job] for job in set(woken) if job in self._pending]))

    def _read(self, tickets: list[Ticket]) -> Steps[list[tuple[Ticket, Outcome | None]]]:
        records = yield Send([("HMGET", ticket.key, "v", "result") for ticket in tickets])
        return [
            (self._pending.pop(ticket.id), wire.decode_outcome(result) if result else None)
            for ticket, (known, result) in zip(tickets, records, strict=True)
            if result or not known
        ]

    def _ride_out(self, error: RedisError) -> Steps[None]:
        if not is_passing(error):
            raise error
        self._session.faults += 1
        yield Sleep(0.2)


class Result(Call):
    """The wait for one submitted job. It outlasts any outage, and leaves the job alone."""

    def wait(self, ticket: Ticket, timeout: float | None) -> Steps[Outcome]:
        if not wire.JOB_ID.fullmatch(ticket.id):
            return Reason.UNKNOWN_JOB.error()
        end = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            try:
                ended = yield from (
                    self._collect(min(0.5, end - time.monotonic())) if self._pending else self._watch(ticket)
                )
                if ended:
                    return ended[0][1] or Reason.UNKNOWN_JOB.error()
                if time.monotonic() >= end:
                    yield Send([("HDEL", ticket.key, self._waiter)])
            except RedisError as error:
                yield from self._ride_out(error)
            if time.monotonic() >= end:
                raise TimeoutError(f"job {ticket.id} has not ended yet")

    def _watch(self, ticket: Ticket) -> Steps[list[tuple[Ticket, Outcome | None]]]:
        [(known, result, deadline)] = yield Send([("HMGET", ticket.key, "v", "result", "deadline")])
        if result or not known:
            return [(ticket, wire.decode_outcome(result) if result else None)]
        ticket.deadline = float(deadline) if deadline else None
        with suppress(OutOfMemoryError):  # Then there is no wake-up, and the looks must do.
            yield Send([("HSET", ticket.key, self._waiter, ""), ("EXPIRE", ticket.key, wire.INBOX_TTL, "NX")], True)
        self._pending[ticket.id] = ticket
        return (yield from self._read([ticket]))


class Batch(Call):
    """The jobs of one `fetch` or `fetch_many`. Nobody else knows them, so they end with the call."""

    def __init__(self, session: Session, inbox: str | None, options: Mapping[str, Any]) -> None:
        super().__init__(session, inbox)
        self._options = options
        self._unsent: deque[Ticket] = deque()
        self._window = WINDOW  # Shrinks to what a full queue takes.
        self._started = time.monotonic()
        self._gave_up = False

    @property
    def room(self) -> int:
        return WINDOW - len(self._pending) - len(self._unsent)

    @property
    def is_empty(self) -> bool:
        return self.room == WINDOW

    def advance(self, urls: Iterable[str]) -> Steps[list[tuple[str, Outcome]]]:
        """Adds URLs, and waits until some have an outcome. Gives none only when no job is left."""
        ended: list[tuple[str, Outcome]] = []
        for url in urls:
            try:
                request = Request.checked(url, self._options)
                self._unsent.append(Ticket(request=request, deadline=request.deadline))
            except FetchError as error:
                ended.append((url, error))
        if not self._gave_up:  # The time that the caller spent elsewhere is no silence of the pool's.
            self._started = time.monotonic()
        while not ended and not self.is_empty:
            try:
                ended = yield from self._round()
            except RedisError as error:
                if is_passing(error):
                    yield from self._ride_out(error)
                else:
                    ended = yield from self._fail(translate(error))
        return ended

    def abandon(self) -> Steps[None]:
        """Cancels what is left, as far as Redis can be reached."""
        tickets, self._pending = list(self._pending.values()), {}
        self._unsent.clear()
        if tickets:
            with suppress(RedisError):
                yield from self._session.withdraw(tickets, Reason.CANCELLED)

    def _round(self) -> Steps[list[tuple[str, Outcome]]]:
        session = self._session
        if self._silence() > 0.5:
            try:
                yield from session.take_pulse()
            except RedisError:
                if self._silence() <= PATIENCE:
                    raise
        self._gave_up = self._silence() > PATIENCE
        if self._gave_up:
            has_redis = time.monotonic() - session.redis_seen < 1.5
            return (yield from self._fail((Reason.NO_WORKER if has_redis else Reason.NO_REDIS).error(), has_redis))
        if refused := (yield from self._send()):
            return refused
        ended = []
        for ticket, outcome in (yield from self._collect(0.5)):
            if outcome is None:  # It never arrived, or its result expired while the caller was busy.
                self._unsent.appendleft(ticket)
            else:
                ended.append((_url(ticket), outcome))
                session.spent.append(ticket.key)
        return ended

    def _silence(self) -> float:
        return time.monotonic() - max(self._started, self._session.worker_seen)

    def _send(self) -> Steps[list[tuple[str, Outcome]]]:
        """Queues what the window allows. A full queue is an outcome only if there is no job of ours to wait for."""
        tickets = [self._unsent.popleft() for _ in range(min(len(self._unsent), self._window - len(self._pending)))]
        if not tickets:
            return []
        self._pending |= {ticket.id: ticket for ticket in tickets}  # First, in case the reply is lost.
        refused = yield from self._session.enqueue(tickets, self._waiter)
        for ticket in refused:
            del self._pending[ticket.id]
        if not self._pending:
            return [(_url(ticket), Reason.OVERLOADED.error()) for ticket in refused]
        self._unsent.extendleft(reversed(refused))
        self._window = len(self._pending) if refused else min(self._window + 1, WINDOW)
        return []

    def _fail(self, error: FetchError, cancel: bool = True) -> Steps[list[tuple[str, Outcome]]]:
        ended: list[tuple[str, Outcome]] = [(_url(each), error) for each in [*self._pending.values(), *self._unsent]]
        if not cancel:
            self._pending.clear()
        yield from self.abandon()
        return ended


def _url(ticket: Ticket) -> str:
    return ticket.request.url if ticket.request else ""
