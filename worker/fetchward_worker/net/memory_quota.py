"""A bound on the bytes of all the bodies that are arriving, or waiting for a parser."""

import threading

from fetchward_worker.deadline import Deadline, FairSemaphore

STEP = 2**18  # Every body may grow to this size, and asks for each further step.
_SHARED_BYTES, _BEYOND = 48 * 2**20, 8


class MemoryQuota:
    """Bodies share a number of bytes. When those run out, a few may still grow to the cap, so that some always end."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(_SHARED_BYTES // STEP)
        self._beyond = FairSemaphore(_BEYOND)

    def grow(self, deadline: Deadline) -> None:
        """Blocks until the job's body may take one more step. The room is the job's until it ends."""
        if deadline.holds(self._beyond):
            return
        if self._free.acquire(blocking=False):
            deadline.at_end(self._free.release)
        else:
            deadline.hold(self._beyond)
