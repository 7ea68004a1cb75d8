"""A bound on the bytes of all the bodies that are arriving, or waiting for a parser."""

import threading
from collections import Counter

from fetchward_worker.deadline import Deadline, FairSemaphore

STEP = 2**18  # Every body may grow to this size, and asks for each further step.
_SHARED_STEPS, _BEYOND = 48 * 2**20 // STEP, 8


class MemoryQuota:
    """Bodies share a number of bytes. When those run out, a few may still grow to the cap, so that some always end.

    One host gets half of each, so that its stalled bodies leave room for the others'.
    """

    def __init__(self) -> None:
        self._steps: Counter[str] = Counter()  # By host.
        self._lock = threading.Lock()
        self._beyond = FairSemaphore(_BEYOND, per_key=_BEYOND // 2)

    def grow(self, host: str, deadline: Deadline) -> None:
        """Blocks until the job's body may take one more step. The room is the job's until it ends."""
        if deadline.holds(self._beyond):
            return
        with self._lock:
            if self._steps.total() < _SHARED_STEPS and self._steps[host] < _SHARED_STEPS // 2:
                self._steps[host] += 1
                deadline.at_end(lambda: self._shrink(host))
                return
        deadline.hold(self._beyond, host)

    def _shrink(self, host: str) -> None:
        with self._lock:
            self._steps -= Counter([host])
