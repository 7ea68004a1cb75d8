"""A worker process, from its start to its end."""

import ctypes
import gc
import logging
import os
import resource
import warnings
from contextlib import closing, suppress
from typing import Any

import prometheus_client

from fetchward import wire
from fetchward_policy import FetchError
from fetchward_worker.errors import StartupError
from fetchward_worker.pipeline.pipeline import Pipeline
from fetchward_worker.pool import mends, report
from fetchward_worker.pool.app import celery_app
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.ledger import Ledger
from fetchward_worker.pool.runner import Runner
from fetchward_worker.sandbox.parser_pool import require_linux
from fetchward_worker.sandbox.seccomp import Filter
from fetchward_worker.settings import Settings

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


class FetchFailedError(Exception):
    """What Celery and Flower see of a fetch that failed: its code alone."""


def serve(settings: Settings, redis_url: str, concurrency: int, metrics: tuple[str, int] | None) -> int:
    require_linux()
    _make_room()
    _confine()
    logging.basicConfig(level=logging.WARNING, handlers=[report.LibraryLog()])
    warnings.simplefilter("ignore")
    if metrics:
        try:
            prometheus_client.start_http_server(metrics[1], metrics[0])
        except OSError as error:
            raise StartupError(
                f"cannot listen for metrics on {metrics[0]} port {metrics[1]}: {error.strerror}"
            ) from None

    with closing(Pipeline(settings)) as pipeline:
        ledger = Ledger(redis_url, settings)
        ledger.check_login()
        intake = Intake(ledger, pipeline.policy, pipeline.cache_rules if settings.cache_ttl else None, concurrency)
        runner = Runner(pipeline, ledger, intake.draining)

        def fetch(task: Any) -> str:
            job = intake.running[task.request.id]
            try:
                outcome = runner.run(job)
            finally:
                intake.release(job)
            if isinstance(outcome, FetchError):
                raise FetchFailedError(outcome.code.value)
            return "ok"

        app = celery_app(redis_url)
        app.task(fetch, name=wire.TASK, bind=True, throws=(FetchFailedError,))
        pipeline.parsers.prove_confinement()
        gc.freeze()
        return mends.run_worker(app, f"fetchward@{ledger.worker}", concurrency, intake)


def _make_room() -> None:
    """For hundreds of threads, each with several descriptors and a body."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 2**16), most))
    # By default glibc keeps freed bodies in many arenas, which adds a third to the worker's size.
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    mallopt(_M_ARENA_MAX, 2)
    mallopt(_M_MMAP_THRESHOLD, 2**18)
    with suppress(OSError):  # A thread that wakes then waits its turn, and parsers are interrupted less.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _confine() -> None:
    """Comes before any connection, so nothing from outside is ever read without it."""
    try:
        Filter("worker").load()
    except (OSError, RuntimeError) as error:
        raise StartupError(f"cannot load the worker's seccomp profile: {error}. Is libseccomp installed?") from None
