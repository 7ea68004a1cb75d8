"""What a worker tells its operator: JSON lines on standard error, and Prometheus metrics.

No path, query string or page text is ever passed in here. That rules out exceptions' messages too.
"""

import json
import logging
import os
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from prometheus_client import Counter, Gauge, Histogram

from fetchward.page import Outcome, Page
from fetchward_policy import ErrorCode, Reason
from fetchward_worker.pool.jobs import Job, Verdict

_FETCHES = Counter("fetchward_fetches", "Jobs that ended, by `ok` or their error code.", ["code"])
_CACHE_HITS = Counter("fetchward_cache_hits", "Jobs that the cache answered.")
_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120]
_SECONDS = Histogram("fetchward_fetch_seconds", "From a job's start to its stored result.", buckets=_BUCKETS)
_DEPTH = Gauge("fetchward_queue_depth", "Jobs of the whole pool that wait, for a worker or for their host.")
_RUNNING = Gauge("fetchward_running", "Jobs that this worker runs.")
_CONTACT = Gauge("fetchward_redis_contact_timestamp_seconds", "When this worker last renewed its lease.")
_COUNTS = {code: _FETCHES.labels(code) for code in ["ok", *(code.value for code in ErrorCode)]}


def log(event: str, **fields: object) -> None:
    with suppress(OSError):  # One write, so that lines never mix. A lost log does not stop the work.
        os.write(2, json.dumps({"event": event, "time": round(time.time(), 3), **fields}).encode() + b"\n")


def fetched(job: Job, outcome: Outcome, phases: Mapping[str, int]) -> None:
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


def withdrawn(job: Job, verdict: Verdict) -> None:
    """A job that its client ended while it waited."""
    fetched(job, Reason[verdict.name].error(), {})


def levels(depth: int, running: int) -> None:
    _DEPTH.set(depth)
    _RUNNING.set(running)
    _CONTACT.set_to_current_time()


def trace(error: BaseException) -> dict[str, object]:
    frames = traceback.walk_tb(error.__traceback__)
    return {
        "cause": type(error).__name__,
        "at": [f"{Path(frame.f_code.co_filename).name}:{line}" for frame, line in frames],
    }


class LibraryLog(logging.Handler):
    """Celery's and kombu's warnings, as lines like ours. They never see a URL."""

    def emit(self, record: logging.LogRecord) -> None:
        log("library", name=record.name, message=record.getMessage()[:500])
