"""One job's time, and its turns at what jobs share. Every wait in the pipeline goes through here."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from fetchward_policy import Reason

_POLL_INTERVAL = 0.25  # Seconds between looks at whether the job was cancelled.


class Deadline:
    """The time that a job has left. Any thread may cancel it."""

    def __init__(self, seconds: float, cancelled: threading.Event | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._cancelled = cancelled or threading.Event()
        self._passages = ExitStack()
        self._gates: set[FairSemaphore] = set()
        self.spent: Counter[str] = Counter()  # Milliseconds in each phase, for the log.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._passages.close()

    def left(self) -> float:
        """Seconds left. Raises if there are none, or if the job was cancelled."""
        if self._cancelled.is_set():
            raise Reason.CANCELLED.error()
        if (left := self._end - time.monotonic()) <= 0:
            raise Reason.TIMEOUT.error()
        return left

    def poll_interval(self) -> float:
        """How long to block before asking again."""
        return min(self.left(), _POLL_INTERVAL)

    def wait(self, event: threading.Event) -> None:
        while not event.wait(self.poll_interval()):
            pass

    def sleep(self, seconds: float) -> None:
        self._cancelled.wait(min(seconds, self.left()))
        self.left()

    def hold(self, gate: "FairSemaphore") -> None:
        """Passes a gate, and stays through it until the job ends."""
        self._passages.enter_context(gate.slot(self))
        self._gates.add(gate)

    def holds(self, gate: "FairSemaphore") -> bool:
        return gate in self._gates

    def at_end(self, give_back: Callable[[], None]) -> None:
        self._passages.callback(give_back)

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.spent[name] += round((time.monotonic() - start) * 1000)


class FairSemaphore:
    """Lets a number of jobs through at a time, in the order of their coming, which a semaphore would not keep."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._line: deque[threading.Event] = deque()  # The first `width` of them are through.
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, deadline: Deadline) -> Iterator[None]:
        turn = threading.Event()
        try:
            with self._lock:
                self._line.append(turn)
                if len(self._line) <= self._width:
                    turn.set()
            deadline.wait(turn)
            yield
        finally:
            with self._lock:
                self._line.remove(turn)
                if len(self._line) >= self._width:
                    self._line[self._width - 1].set()
