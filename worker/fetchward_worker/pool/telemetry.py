"""What a worker tells its operator: lines in the log, and Prometheus metrics."""

import logging
import os
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, NoReturn

from prometheus_client import Counter, Gauge, Histogram

from fetchward.page import Outcome, Page
from fetchward_policy import ErrorCode, Reason
from fetchward_worker import logs
from fetchward_worker.logs import log

if TYPE_CHECKING:
    from fetchward_worker.pool.jobs import Job, Verdict

_FETCHES = Counter("fetchward_fetches", "Jobs that ended, by `ok` or their error code.", ["code"])
_CACHE_HITS = Counter("fetchward_cache_hits", "Jobs that the cache answered.")
_REDIS_ERRORS = Counter("fetchward_redis_errors", "Errors that Redis gave, or on the way to it.")
Gauge("fetchward_log_lines_dropped", "Lines that nobody was reading.").set_function(lambda: logs.lines["dropped"])
_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120]
_SECONDS = Histogram("fetchward_fetch_seconds", "From a job's last start to its outcome.", buckets=_BUCKETS)
_DEPTH = Gauge("fetchward_queue_depth", "Jobs of the whole pool that wait: for a worker, their host or their time.")
_RUNNING = Gauge("fetchward_running", "Jobs that this worker runs.")
_CONTACT = Gauge("fetchward_redis_contact_timestamp_seconds", "When this worker last renewed its lease.")
_COUNTS = {code: _FETCHES.labels(code) for code in ["ok", *(code.value for code in ErrorCode)]}

_REPEAT_AFTER = 5  # Seconds before the same error of Redis's is logged again.
_last_logged: dict[str, float] = {}
# These quote callbacks, and what a chord's other tasks raised, where a URL or a page may be. So they get no values.
_QUOTING_LOGGERS = ("celery.backends", "celery.app", "celery.canvas", "celery.worker.request")


def fetched(job: "Job", outcome: Outcome, phases: Mapping[str, int]) -> None:
    seconds = time.monotonic() - job.taken_at
    if isinstance(outcome, Page):
        facts: dict[str, object] = {"code": "ok", "cached": outcome.cached, "chars": outcome.total_chars}
        _CACHE_HITS.inc(outcome.cached)
    else:
        facts = outcome.for_log()
    if "host" in facts and (failed_host := facts.pop("host")) != job.host:
        facts["redirected_to"] = failed_host
    _COUNTS[str(facts["code"])].inc()
    _SECONDS.observe(seconds)
    timings = {"total": round(seconds * 1000), **phases}
    log("fetch", job=job.id, host=job.host, **facts, status=outcome.status, ms=timings)


def withdrawn(job: "Job", verdict: "Verdict") -> None:
    """A job that its client ended while it waited."""
    fetched(job, Reason[verdict.name].error(), {})


def redis_error(cause: str) -> None:
    """In an outage every thread meets the same one several times a second."""
    _REDIS_ERRORS.inc()
    now = time.monotonic()
    if now - _last_logged.get(cause, -_REPEAT_AFTER) >= _REPEAT_AFTER:
        if len(_last_logged) > 100:
            _last_logged.clear()
        _last_logged[cause] = now
        log("redis_error", cause=cause[:500])


def levels(depth: int, running: int) -> None:
    _DEPTH.set(depth)
    _RUNNING.set(running)
    _CONTACT.set_to_current_time()


def crash(error: BaseException) -> NoReturn:
    """Ends the process, so that the worker is replaced rather than left half alive."""
    log("crashed", **logs.trace(error))
    logs.flush()
    os._exit(1)


class LibraryLog(logging.Handler):
    """Celery's and kombu's warnings, as lines like ours."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(_QUOTING_LOGGERS):
            error = record.exc_info and record.exc_info[1]
            log("library", name=record.name, message=str(record.msg)[:500], **(logs.trace(error) if error else {}))
        else:
            log("library", name=record.name, message=record.getMessage()[:500])
