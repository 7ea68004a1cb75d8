"""One job's time, and its slots in what jobs share. Every wait in the pipeline goes through here."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from fetchward_policy import Reason

_POLL_INTERVAL = 0.25  # Seconds between looks at whether the job was cancelled.


class Deadline:
    """The time that a job has left. Any thread may cancel it.

    `seconds` is the job's timeout, and `latest` its caller's deadline in Unix time, which nothing postpones.
    """

    def __init__(
        self,
        seconds: float,
        cancelled: threading.Event | None = None,
        latest: float | None = None,
        is_bulk: bool = False,
    ) -> None:
        self.is_bulk = is_bulk
        now = time.monotonic()
        self._end = now + seconds
        self._latest = math.inf if latest is None else now + latest - time.time()
        self._cancelled = cancelled or threading.Event()
        self._held = ExitStack()
        self._semaphores: set[FairSemaphore] = set()
        self.spent: Counter[str] = Counter()  # Milliseconds in each phase, for the log.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def left(self) -> float:
        """Seconds left. Raises if there are none, or if the job was cancelled."""
        if self._cancelled.is_set():
            raise Reason.CANCELLED.error()
        if (left := min(self._end, self._latest) - time.monotonic()) <= 0:
            raise (Reason.LATE if self._latest < self._end else Reason.TIMEOUT).error()
        return left

    def poll_interval(self) -> float:
        """How long to block before asking again."""
        return min(self.left(), _POLL_INTERVAL)

    def wait(self, event: threading.Event, seconds: float = math.inf) -> bool:
        """Whether the event came within `seconds`."""
        end = time.monotonic() + seconds
        while not event.wait(min(self.poll_interval(), end - time.monotonic())):
            if time.monotonic() >= end:
                return False
        return True

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(min(seconds, self.left()))
        self.left()

    def hold(self, semaphore: "FairSemaphore", key: Hashable = None) -> None:
        """Takes a slot, and keeps it until the job ends."""
        self._held.enter_context(semaphore.slot(self, key))
        self._semaphores.add(semaphore)

    def holds(self, semaphore: "FairSemaphore") -> bool:
        return semaphore in self._semaphores

    def at_end(self, give_back: Callable[[], None]) -> None:
        self._held.callback(give_back)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A wait that counts as time in the queue, and so not against the timeout."""
        left, self._end = self._end - time.monotonic(), math.inf
        try:
            yield
        finally:
            self._end = time.monotonic() + left

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.spent[name] += round((time.monotonic() - start) * 1000)


class FairSemaphore:
    """`width` slots, given in the order of asking, but to bulk jobs last.

    Jobs with one key, such as a host, hold at most `per_key`.
    """

    def __init__(self, width: int, per_key: int | None = None) -> None:
        self._free, self._per_key = width, per_key or width
        self._held: Counter[Hashable] = Counter()
        self._lines: dict[bool, dict[threading.Event, tuple[Hashable, int]]] = {False: {}, True: {}}  # By `is_bulk`.
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, deadline: Deadline, key: Hashable = None, count: int = 1) -> Iterator[None]:
        """`count` takes several at once, and at most `per_key`."""
        granted, count = threading.Event(), min(count, self._per_key)
        try:
            with self._lock:
                self._lines[deadline.is_bulk][granted] = key, count
                self._grant()
            deadline.wait(granted)
            yield
        finally:
            with self._lock:
                self._lines[deadline.is_bulk].pop(granted, None)
                if granted.is_set():
                    self._free += count
                    self._held -= Counter({key: count})  # This also drops a key that holds nothing.
                self._grant()

    def _grant(self) -> None:
        passed_over = set()
        for line in self._lines.values():
            for granted, (key, count) in list(line.items()):
                if key in passed_over or self._held[key] + count > self._per_key:
                    passed_over.add(key)
                elif count > self._free:
                    return  # Or jobs that ask for less could keep it waiting for ever.
                else:
                    del line[granted]
                    self._free -= count
                    self._held[key] += count
                    granted.set()
