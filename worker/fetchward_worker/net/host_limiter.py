"""The rate limit and the concurrency limit at each host: the interface, and its version for one process."""

import threading
import time
from collections import OrderedDict
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from typing import Protocol

from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.net.headers import Head
from fetchward_worker.settings import Settings

_MAX_IDLE_HOSTS = 10_000


class HostLimiter(Protocol):
    """One job's view of the limits. It holds one slot at most, which whoever runs the job releases at its end.

    If it `is_resumable`, `acquire` and `back_off` may raise to put the job aside, to go on from its `Progress`.
    """

    def acquire(self, host: str, deadline: Deadline, is_resumable: bool) -> None:
        """Gives up the last slot, and waits until a request to `host` may start."""

    def release(self, pause: float = 0) -> None:
        """Gives up the last slot, and keeps all jobs off its host for `pause` seconds."""

    def back_off(self, seconds: float, deadline: Deadline, is_resumable: bool) -> None:
        """Gives up the last slot, and waits before a retry."""

    def count(self, host: str) -> None:
        """Counts a request against a host's rate, without a slot or a wait. Any thread may call this."""


@dataclass
class _Host:
    slots: FairSemaphore
    due: float = 0  # When its requests so far would have ended at an even rate.
    paused_until: float = 0
    users: int = 0


class MemoryHosts:
    """What the jobs of one process share. Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._concurrency, self._interval = settings.host_concurrency, 1 / settings.host_rate
        self._burst = max(0, 1 - self._interval)  # Seconds: one second's worth of requests may start at once.
        self._hosts: OrderedDict[str, _Host] = OrderedDict()  # The longest unused first.
        self._lock = threading.Lock()

    def enter(self, name: str) -> _Host:
        with self._lock:
            host = self._hosts.get(name) or self._hosts.setdefault(name, _Host(FairSemaphore(self._concurrency)))
            host.users += 1
            self._hosts.move_to_end(name)
            while len(self._hosts) > _MAX_IDLE_HOSTS and not next(iter(self._hosts.values())).users:
                self._hosts.popitem(last=False)
            return host

    def leave(self, host: _Host) -> None:
        with self._lock:
            host.users -= 1

    def reserve(self, host: _Host) -> float:
        """Counts a request, and gives the seconds until it may start."""
        with self._lock:
            start = max(host.due, now := time.monotonic())
            host.due = start + self._interval
            return start - self._burst - now


class MemoryHostLimiter:
    """A bulk job's wait counts as time in the queue. Any other job has a caller who waits, so its timeout runs on."""

    def __init__(self, hosts: MemoryHosts) -> None:
        self._hosts = hosts
        self._host: _Host | None = None
        self._held = ExitStack()

    def acquire(self, host: str, deadline: Deadline, is_resumable: bool) -> None:
        self.release()
        self._host = state = self._hosts.enter(host)
        self._held.callback(self._hosts.leave, state)
        with deadline.paused() if deadline.is_bulk else nullcontext():
            self._held.enter_context(state.slots.slot(deadline))
            while (pause := state.paused_until - time.monotonic()) > 0:
                if pause > deadline.left():
                    raise Head(429, {"retry-after": [str(int(pause) + 1)]}).failure()
                deadline.sleep(pause)
            if (delay := self._hosts.reserve(state)) > 0:
                deadline.sleep(delay)

    def release(self, pause: float = 0) -> None:
        if self._host and pause:
            self._host.paused_until = max(self._host.paused_until, time.monotonic() + pause)
        self._host = None
        self._held.close()

    def back_off(self, seconds: float, deadline: Deadline, is_resumable: bool) -> None:
        self.release()
        deadline.sleep(seconds)

    def count(self, host: str) -> None:
        self._hosts.reserve(state := self._hosts.enter(host))
        self._hosts.leave(state)
