"""One job on a pool thread: the cache or the pipeline, then its result into Redis and its line into the log."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

from redis import RedisError

from fetchward.page import Outcome
from fetchward_policy import FetchError, Reason
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.redirects import Progress
from fetchward_worker.pipeline.pipeline import JobContext, Pipeline
from fetchward_worker.pool import report
from fetchward_worker.pool.cache import RedisCache
from fetchward_worker.pool.jobs import Job, Verdict
from fetchward_worker.pool.ledger import Ledger

T = TypeVar("T")
_RETRY = 0.2
_DRAIN_PATIENCE = 10  # Seconds that a stopping worker gives Redis to take a result. The job is still held there.


class Runner:
    def __init__(self, pipeline: Pipeline, ledger: Ledger, draining: threading.Event) -> None:
        self._pipeline, self._ledger, self._draining = pipeline, ledger, draining

    def run(self, job: Job) -> Outcome:
        outcome: Outcome
        cache, deadline = RedisCache(lambda *_: []), None
        with ExitStack() as held:  # A large body counts against its bound until its text has left the process.
            try:
                if isinstance(job.call, FetchError):
                    raise job.call
                if job.verdict is Verdict.POISON:
                    raise Reason.POISON.error()
                request, url = job.call
                job.turn = url.host if job.verdict is Verdict.TURN else None
                deadline = held.enter_context(self._pipeline.deadline(request, job.cancelled))
                cache = RedisCache(partial(self._read_cache, deadline))
                context = JobContext(deadline, cache, _Turns(self._ledger, job), Progress(request.url))
                outcome = self._pipeline.run(request, context)
            except FetchError as error:
                outcome = error
            except Exception as error:
                outcome = Reason.INTERNAL.error(report.trace(error))
            if isinstance(outcome, FetchError):  # Its frames hold bodies, in a cycle that is freed only late.
                outcome.__traceback__ = outcome.__context__ = None
            if self._finish(job, outcome, cache):
                report.fetched(job, outcome, deadline.spent if deadline else {})
        return outcome

    def _read_cache(self, deadline: Deadline, key: str, version: str | None, first: int, last: int) -> list[bytes]:
        return _persist(lambda: self._ledger.cached(key, version, first, last), deadline)

    def _finish(self, job: Job, outcome: Outcome, cache: RedisCache) -> bool:
        give_up = math.inf
        while time.monotonic() < give_up:
            with suppress(RedisError):
                if self._ledger.finish(job, outcome, cache):
                    return True
                cache.stored, cache.fields = None, []  # Redis is full.
            if self._draining.is_set():
                give_up = min(give_up, time.monotonic() + _DRAIN_PATIENCE)
            time.sleep(_RETRY)
        return False


class _Turns:
    """A job keeps its turn until its next hop or its end, which saves a round trip to Redis on each."""

    def __init__(self, ledger: Ledger, job: Job) -> None:
        self._ledger, self._job = ledger, job
        self._unused = job.turn

    def acquire(self, host: str, deadline: Deadline, is_resumable: bool) -> None:
        unused, self._unused = self._unused, None
        if host != unused or time.monotonic() > self._job.taken_at + 1:  # Saved-up turns would make a burst.
            while delay := _persist(lambda: self._ledger.enter(self._job, host), deadline):
                deadline.sleep(delay)

    def release(self, pause: float = 0) -> None:
        with suppress(RedisError):  # The turn then ends with the next hop, or with the job.
            self._ledger.leave(self._job, pause)

    def back_off(self, seconds: float, deadline: Deadline, is_resumable: bool) -> None:
        self.release()
        deadline.sleep(seconds)

    def count(self, host: str) -> None:
        with suppress(RedisError):
            self._ledger.count(host)


def _persist(ask: Callable[[], T], deadline: Deadline) -> T:
    while True:
        with suppress(RedisError):
            return ask()
        deadline.sleep(_RETRY)
