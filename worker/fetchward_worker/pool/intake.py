"""The two threads that keep a worker in the pool: one takes jobs while there is room, one keeps the lease."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from fetchward_policy import FetchError, Policy
from fetchward_worker.pool import cache, report
from fetchward_worker.pool.jobs import Job, read_job
from fetchward_worker.pool.ledger import LEASE, Ledger

_TICK, _RECOUNT, _BATCH = 0.2, 5, 32
_GRACE = 3  # After an outage every lease looks expired. Live workers get this long to renew theirs.
_TO_RUN = {"turn", "cached", "run", "poison"}


class Intake:
    def __init__(self, ledger: Ledger, policy: Policy, keys: cache.Keys, concurrency: int) -> None:
        self._ledger, self._policy, self._keys, self._concurrency = ledger, policy, keys, concurrency
        self.running: dict[str, Job] = {}
        self.draining, self._retired = threading.Event(), threading.Event()
        self._changed = threading.Condition()
        self._renewed = float("-inf")
        self._threads: list[threading.Thread] = []

    def start(self, run: Callable[[Job], None]) -> None:
        """`run` must hand a job to a free thread, which calls `release` at its end."""
        if not self._threads:
            self._threads = [_vital(lambda: self._take_jobs(run)), _vital(self._keep_lease)]

    def release(self, job: Job) -> None:
        with self._changed:
            del self.running[job.id]
            self._changed.notify_all()

    def drain(self) -> None:
        """Takes no more jobs, waits for those that run, and leaves the pool."""
        self.draining.set()
        if not self._threads:
            return
        self._threads[0].join()
        with self._changed:
            self._changed.wait_for(lambda: not self.running)
        self._retired.set()
        self._threads[1].join()
        with suppress(RedisError):  # Then the lease runs out, to the same effect.
            self._ledger.retire()

    def _take_jobs(self, run: Callable[[Job], None]) -> None:
        backlog, recount_at = 0, time.monotonic() + _RECOUNT
        while not self.draining.is_set():
            with self._changed:
                if not self._changed.wait_for(self._has_room, _TICK):
                    continue
            room = min(self._concurrency - len(self.running), _BATCH)
            try:
                if time.monotonic() > recount_at:  # A lost reply leaves messages in our list that we know nothing of.
                    known = {job.message for job in list(self.running.values())}
                    messages = [message for message in self._ledger.held() if message not in known][:room]
                    recount_at = time.monotonic() + (_TICK if messages else _RECOUNT)
                else:
                    messages = self._ledger.take(room) if backlog else self._ledger.await_message(0.5)
                backlog = 0 if self.draining.is_set() else self._begin(messages, run)
            except RedisError:
                recount_at = 0
                self.draining.wait(_TICK)

    def _has_room(self) -> bool:
        """Without a lease, nobody would look for the jobs that this worker dies with."""
        return len(self.running) < self._concurrency and time.monotonic() - self._renewed < LEASE / 2

    def _begin(self, messages: list[bytes], run: Callable[[Job], None]) -> int:
        jobs: dict[str, Job] = {}
        for message in messages:
            if (job := read_job(message, self._policy)) is None:
                self._ledger.discard(message)
                report.log("discarded", bytes=len(message))
            elif job.id not in self.running:  # A second copy stays held until the first has ended.
                job.cache_key = None if isinstance(job.call, FetchError) else self._keys.of(*job.call)
                jobs[job.id] = job
        backlog = self._ledger.begin(list(jobs.values())) if jobs else 0
        for job in jobs.values():
            if job.verdict in _TO_RUN:
                self.running[job.id] = job
                run(job)
            elif job.verdict not in ("parked", "gone"):
                report.withdrawn(job)
        return backlog

    def _keep_lease(self) -> None:
        failed_at, is_linked = float("-inf"), False
        while True:
            try:
                asked_at = time.monotonic()
                depth, ended = self._ledger.tick(list(self.running), may_sweep=asked_at - failed_at > _GRACE)
            except RedisError as error:
                if is_linked or failed_at < 0:
                    report.log("redis_lost", cause=str(error))
                failed_at, is_linked = time.monotonic(), False
            else:
                with self._changed:
                    self._renewed = asked_at
                    self._changed.notify_all()
                if not is_linked:
                    report.log("ready", worker=self._ledger.worker, concurrency=self._concurrency)
                is_linked = True
                report.levels(depth, len(self.running))
                for job in filter(None, map(self.running.get, ended)):
                    job.cancelled.set()
            if self._retired.wait(_TICK):
                return


def _vital(work: Callable[[], None]) -> threading.Thread:
    """A thread whose crash ends the process, so that the worker is replaced rather than left half alive."""

    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            report.log("crashed", **report.trace(error))
            os._exit(1)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    return thread
