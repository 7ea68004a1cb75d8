"""One job on a pool thread: the pipeline, then its outcome into Redis and its line into the log."""

import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress

import msgspec
from redis import OutOfMemoryError

from fetchward.options import Request
from fetchward.page import Outcome
from fetchward_policy import FetchError, Reason
from fetchward_worker import logs
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.redirects import Progress
from fetchward_worker.pipeline.pipeline import JobContext, Pipeline
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.cache import RedisCache
from fetchward_worker.pool.connection import any_error, patiently
from fetchward_worker.pool.host_limiter import MustWaitError, RedisHostLimiter
from fetchward_worker.pool.job_store import JobStore
from fetchward_worker.pool.jobs import Job, Verdict, Wait

_LEAST_TIMEOUT = 0.01


class _State(msgspec.Struct):
    """What a parked job resumes from."""

    progress: Progress
    seconds_spent: float = 0


class Runner:
    def __init__(self, pipeline: Pipeline, store: JobStore) -> None:
        self._pipeline, self._store = pipeline, store

    def run(self, job: Job) -> Outcome | None:
        """None if the job has not ended: it has a `wait`, or is no longer this worker's."""
        outcome: Outcome | None
        phases: Mapping[str, int] = {}
        cache = RedisCache(lambda _: [], ())
        with ExitStack() as held:  # A large body counts against its bound until its text has left the process.
            try:
                request, state = self._starting_point(job)
                deadline = held.enter_context(self._pipeline.deadline(request, job.cancelled))
                cache, phases = self._cache(job, deadline), deadline.spent
                outcome = self._fetch(job, request, state, deadline, cache)
            except FetchError as error:
                outcome = error
                error.__traceback__ = error.__context__ = None  # Its frames hold bodies, in a cycle that is freed late.
            except Exception as error:
                outcome = Reason.INTERNAL.error(logs.trace(error))
            job.has_run = True
            if outcome is None or not self._finish(job, outcome, cache):
                return None
        job.code = outcome.code.value if isinstance(outcome, FetchError) else "ok"
        telemetry.fetched(job, outcome, phases)
        return outcome

    def _starting_point(self, job: Job) -> tuple[Request, _State]:
        if isinstance(job.call, FetchError):
            raise job.call
        if job.verdict is Verdict.POISON:
            raise Reason.POISON.error()
        request = job.call[0]
        if job.state:
            with suppress(msgspec.ValidationError):  # Another release parked it. It can as well start again.
                state = msgspec.json.decode(job.state, type=_State)
                left = (request.options["timeout"] or self._pipeline.settings.timeout) - state.seconds_spent
                return request.changed(timeout=max(left, _LEAST_TIMEOUT)), state
        return request, _State(Progress(request.url))

    def _cache(self, job: Job, deadline: Deadline) -> RedisCache:
        return RedisCache(
            lambda wanted: patiently(lambda: self._store.read_cache(wanted), any_error, deadline.sleep), job.cached_keys
        )

    def _fetch(
        self, job: Job, request: Request, state: _State, deadline: Deadline, cache: RedisCache
    ) -> Outcome | None:
        context, start = (
            JobContext(deadline, cache, RedisHostLimiter(self._store, job), state.progress),
            time.monotonic(),
        )
        try:
            return self._pipeline.run(request, context)
        except MustWaitError as wait:
            state.seconds_spent += time.monotonic() - start
            job.wait = Wait(wait.host, wait.delay, msgspec.json.encode(state))
            return None

    def _finish(self, job: Job, outcome: Outcome, cache: RedisCache) -> bool:
        def attempt() -> bool:
            try:
                return self._store.finish(job, outcome, cache)
            except OutOfMemoryError:
                cache.give_up_storing()
                raise

        if not (stands := patiently(attempt, any_error)):
            logs.log("dropped", job=job.id, host=job.host)
        return stands
