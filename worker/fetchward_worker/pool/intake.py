"""The two threads that keep a worker in the pool: one takes jobs while there is room, one keeps the lease."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from redis import RedisError

from fetchward_policy import FetchError, Policy
from fetchward_worker.pipeline.cache import CacheRules
from fetchward_worker.pool import report
from fetchward_worker.pool.jobs import Job, Verdict, read_job
from fetchward_worker.pool.ledger import Ledger

_TICK, _BATCH = 0.2, 32
_TO_RUN = {Verdict.TURN, Verdict.CACHED, Verdict.RUN, Verdict.POISON}


class Intake:
    def __init__(self, ledger: Ledger, policy: Policy, rules: CacheRules | None, concurrency: int) -> None:
        self._ledger, self._policy, self._rules, self._concurrency = ledger, policy, rules, concurrency
        self.running: dict[str, Job] = {}
        self.draining, self._retired = threading.Event(), threading.Event()
        self._changed = threading.Condition()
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
        backlog = 0
        while not self.draining.is_set():
            with self._changed:
                room = self._changed.wait_for(lambda: self._concurrency - len(self.running), _TICK)
            if not room:
                continue
            try:
                messages = self._ledger.take(min(room, _BATCH)) if backlog else self._ledger.await_message(0.5)
                if self.draining.is_set():
                    self._ledger.return_arrivals()
                else:
                    backlog = self._begin(messages, run)
            except RedisError:
                self.draining.wait(_TICK)

    def _begin(self, messages: list[bytes], run: Callable[[Job], None]) -> int:
        jobs = []
        for message in messages:
            if (job := read_job(message, self._policy)) is None:
                self._ledger.discard(message)
                report.log("discarded", bytes=len(message))
            else:
                if self._rules and not isinstance(job.call, FetchError):
                    job.cache_keys = self._rules.keys(*job.call)
                jobs.append(job)
        backlog = self._ledger.begin(jobs) if jobs else 0
        for job in jobs:
            # A worker that was taken for dead may be given a job that it still runs.
            if job.verdict in _TO_RUN and self.running.setdefault(job.id, job) is job:
                run(job)
            elif job.verdict in (Verdict.CANCELLED, Verdict.LATE):
                report.withdrawn(job, job.verdict)
        return backlog

    def _keep_lease(self) -> None:
        is_linked = None
        while True:
            running = dict(self.running)
            try:
                tick = self._ledger.tick(list(running), is_first=not is_linked)
            except RedisError as error:
                if is_linked is not False:
                    report.log("redis_lost", cause=str(error))
                is_linked = False
            else:
                if not is_linked:
                    report.log("ready", worker=self._ledger.worker, concurrency=self._concurrency)
                is_linked = True
                report.levels(tick.depth, len(running))
                for job_id in tick.cancelled:
                    running[job_id].cancelled.set()
                for message, verdict in tick.withdrawn:
                    if job := read_job(message, self._policy):
                        report.withdrawn(job, verdict)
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
