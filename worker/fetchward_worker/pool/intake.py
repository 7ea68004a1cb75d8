"""The jobs that a worker has: how they come in while it has threads for them, and how they leave."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from fetchward import keys, wire
from fetchward_policy import Reason
from fetchward_worker import logs
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.connection import any_error, patiently
from fetchward_worker.pool.job_store import JobStore
from fetchward_worker.pool.jobs import Job, Verdict

ALL_STEPS = frozenset(range(len(keys.QUEUES)))
_URGENT_STEPS = frozenset(range(wire.BULK_STEP))
_BATCH = 32
_DRAIN_PATIENCE = 10  # Seconds that a stopping worker gives Redis to take its results. The jobs are still held there.


class Alarm:
    """Wakes an event loop from any thread."""

    def __init__(self) -> None:
        self._descriptor = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)

    def fileno(self) -> int:
        return self._descriptor

    def ring(self) -> None:
        os.eventfd_write(self._descriptor, 1)

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.eventfd_read(self._descriptor)


class Intake:
    """The event loop calls `take` and `begin`. Every job that it delivers comes back to `acknowledge` or `forget`."""

    def __init__(self, store: JobStore, read_job: Callable[[bytes], Job | None]) -> None:
        self.store, self.read_job, self.concurrency = store, read_job, store.concurrency
        self.started, self.draining = threading.Event(), threading.Event()
        self.alarm = Alarm()  # Rings when jobs that had no thread may have one.
        self._running: set[Job] = set()
        self._lock, self._beginning = threading.Lock(), threading.Lock()

    def running(self) -> list[Job]:
        with self._lock:
            return list(self._running)

    def steps_with_room(self) -> frozenset[int]:
        free = self._free_threads()
        if free > self.store.reserved_threads:
            return ALL_STEPS
        return _URGENT_STEPS if free else frozenset()

    def take(self) -> list[bytes]:
        return self.store.take(self._free_threads(), _BATCH)

    def begin(self, messages: list[bytes], deliver: Callable[[Job], None]) -> set[int]:
        """Starts, parks or drops each message. Gives the steps whose queues hold more."""
        jobs = []
        for message in messages:
            if job := self.read_job(message):
                jobs.append(job)
            else:
                self.store.discard(message)
                logs.log("discarded", bytes=len(message))
        with self._beginning:
            backlog = self.store.begin(jobs, 0 if self.draining.is_set() else self._free_threads())
            for job in jobs:
                if job.verdict in (Verdict.CANCELLED, Verdict.LATE):
                    telemetry.withdrawn(job, job.verdict)
                elif job.verdict not in (Verdict.WAITS, Verdict.GONE):
                    self._start(job, deliver)
        return backlog

    def acknowledge(self, job: Job) -> None:
        try:
            if wait := job.wait:
                patiently(lambda: self.store.park(job, wait), any_error)
            elif job.is_held and not job.is_native:  # Only its result ends a job of our own client's.
                patiently(lambda: self.store.acknowledge(job), any_error)
                if not job.has_run:  # Celery found it revoked or expired.
                    telemetry.fetched(job, Reason.CANCELLED.error(), {})
        finally:
            self.forget(job)

    def forget(self, job: Job) -> None:
        with self._lock:
            was_short = self._free_threads() <= self.store.reserved_threads
            self._running.discard(job)
        if was_short:
            self.alarm.ring()

    def wait_until_drained(self) -> None:
        """Returns when the last job has ended, or has waited too long for Redis."""
        self.draining.wait()
        self.alarm.ring()
        with self._beginning:
            pass
        while not all(job.has_run for job in self.running()):
            time.sleep(0.05)
        give_up = time.monotonic() + _DRAIN_PATIENCE
        while self.running() and time.monotonic() < give_up:
            time.sleep(0.02)

    def _start(self, job: Job, deliver: Callable[[Job], None]) -> None:
        if job.verdict is Verdict.FORBIDDEN:
            job.refuse_callbacks(
                Reason.BAD_OPTION.error(
                    problem="Redis does not let workers send to a callback's queue. With `fetchward redis`, give "
                    "each callback a queue whose name starts with `callbacks.`"
                )
            )
        with self._lock:
            self._running.add(job)
        try:
            deliver(job)
        except BaseException:
            self.forget(job)
            raise

    def _free_threads(self) -> int:
        return self.concurrency - len(self._running)
