"""Feeds Celery's consumer from the queues, inside kombu's event loop.

While a queue may have a backlog, a script takes messages in order of priority. An empty queue is watched with BLMOVE,
which can watch only one list, so each has a connection of its own. An error restarts the consumer, with a new poller.
"""

import time
from collections.abc import Callable
from typing import Any

import redis

from fetchward import keys
from fetchward_worker.pool.intake import ALL_STEPS, Intake
from fetchward_worker.pool.jobs import Job

_BLOCK, _SILENCE = 2, 7  # Seconds for which a BLMOVE waits, and after which its connection counts as dead.
_POLL_WHEN_FULL = 0.05  # A full Redis refuses BLMOVE.


class Poller:
    def __init__(self, intake: Intake, hub: Any, deliver: Callable[[Job], None]) -> None:
        self._intake, self._hub, self._deliver = intake, hub, deliver
        self._redis = intake.store.redis
        self._backlog = set(ALL_STEPS)  # The queues that may hold messages.
        self._arrived: list[tuple[int, bytes]] = []
        self._connections: dict[int, tuple[Any, int]] = {}  # With its descriptor, for each queue that has one.
        self._asked: dict[int, float] = {}  # When each unanswered BLMOVE was sent.
        self._full_until = 0.0
        hub.add_reader(intake.alarm, intake.alarm.clear)
        hub.on_tick.add(self._poll)
        hub.call_soon(intake.started.set)
        intake.alarm.ring()

    def close(self) -> None:
        self._hub.on_tick.discard(self._poll)
        self._hub.remove(self._intake.alarm)
        for step in list(self._connections):
            self._disconnect(step)

    def _poll(self) -> None:
        if self._intake.draining.is_set():
            self.close()
            self._intake.store.return_arrivals()
            return
        self._take()
        steps = self._intake.steps_with_room()
        self._backlog |= ALL_STEPS - steps  # Nothing watches those now.
        if self._backlog & steps:
            self._intake.alarm.ring()  # To come back at once, but after remote commands and timers.
        now = time.monotonic()
        if any(now - asked > _SILENCE for asked in self._asked.values()):
            self._fail(redis.TimeoutError("Redis has not answered BLMOVE"))
        if now > self._full_until:
            for step in steps - self._backlog - self._asked.keys():
                self._watch(step)

    def _take(self) -> None:
        messages, self._arrived = [message for _, message in sorted(self._arrived)], []
        if not messages and self._backlog & (steps := self._intake.steps_with_room()):
            self._backlog -= steps
            messages = self._intake.take()
        if messages:
            self._backlog = self._intake.begin(messages, self._deliver)

    def _watch(self, step: int) -> None:
        pool = self._redis.connection_pool
        try:
            if step not in self._connections:
                connection: Any = pool.connection_class(**pool.connection_kwargs)
                connection.connect()
                self._connections[step] = connection, connection._sock.fileno()
                self._hub.add_reader(connection._sock, self._read, step)
            self._connections[step][0].send_command("BLMOVE", keys.QUEUES[step], keys.ARRIVING, "RIGHT", "LEFT", _BLOCK)
        except redis.RedisError as error:
            self._fail(error)
        self._asked[step] = time.monotonic()

    def _read(self, step: int) -> None:
        if self._asked.pop(step, None) is None:  # Redis has closed a connection that was idle.
            self._disconnect(step)
            return
        try:
            if (message := self._connections[step][0].read_response()) is not None:
                self._arrived.append((step, message))
        except redis.OutOfMemoryError as error:
            self._redis.notice(error)
            self._full_until = time.monotonic() + _POLL_WHEN_FULL
            self._hub.call_later(_POLL_WHEN_FULL, self._backlog_anywhere)
        except redis.RedisError as error:
            self._fail(error)

    def _backlog_anywhere(self) -> None:
        self._backlog = set(ALL_STEPS)

    def _disconnect(self, step: int) -> None:
        connection, descriptor = self._connections.pop(step)
        self._hub.remove(descriptor)
        connection.disconnect()

    def _fail(self, error: redis.RedisError) -> None:
        self._redis.notice(error)
        raise error
