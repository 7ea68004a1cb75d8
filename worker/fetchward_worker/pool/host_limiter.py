"""The limits at each host, shared by all workers through Redis."""

import time
from contextlib import suppress

from redis import RedisError

from fetchward_worker.deadline import Deadline
from fetchward_worker.pool.connection import any_error, patiently
from fetchward_worker.pool.job_store import JobStore
from fetchward_worker.pool.jobs import Job

_LONGEST_SLEEP = 1  # Seconds for which a job may keep its thread before a retry.


class MustWaitError(Exception):
    """The job is to be parked: for `delay` seconds, or with none until `host` has room."""

    def __init__(self, host: str, delay: float = 0) -> None:
        self.host, self.delay = host, delay


class RedisHostLimiter:
    """A job begins with its first slot, and keeps each until its next hop or its end, which saves round trips."""

    def __init__(self, store: JobStore, job: Job) -> None:
        self._store, self._job = store, job
        self._unused, self._host = job.slot, ""

    def acquire(self, host: str, deadline: Deadline, is_resumable: bool) -> None:
        unused, self._unused, self._host = self._unused, None, host
        if host == unused and time.monotonic() < self._job.taken_at + 1:  # Saved-up slots would make a burst.
            return
        while delay := patiently(lambda: self._store.acquire(self._job, host, is_resumable), any_error, deadline.sleep):
            if is_resumable:
                raise MustWaitError(host)
            deadline.sleep(delay)

    def release(self, pause: float = 0) -> None:
        self._unused = None
        with suppress(RedisError):  # The slot then ends with the next hop, or with the job.
            self._store.release(self._job, pause)

    def back_off(self, seconds: float, deadline: Deadline, is_resumable: bool) -> None:
        if is_resumable and seconds > _LONGEST_SLEEP:
            raise MustWaitError(self._host, seconds)
        self.release()
        deadline.sleep(seconds)

    def count(self, host: str) -> None:
        with suppress(RedisError):
            self._store.count(host)
