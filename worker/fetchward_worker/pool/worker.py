"""A worker process, from its start to its end."""

import ctypes
import gc
import logging
import os
import resource
import signal
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import prometheus_client

from fetchward_worker import logs
from fetchward_worker.errors import StartupError
from fetchward_worker.pipeline.pipeline import Pipeline
from fetchward_worker.pool import task, telemetry
from fetchward_worker.pool.app import celery_app
from fetchward_worker.pool.connection import WatchedRedis
from fetchward_worker.pool.heartbeat import Heartbeat
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.job_store import JobStore
from fetchward_worker.pool.messages import read_job
from fetchward_worker.pool.patches import consumer
from fetchward_worker.pool.redis_check import wait_until_fit
from fetchward_worker.pool.runner import Runner
from fetchward_worker.sandbox.parser_pool import require_linux
from fetchward_worker.sandbox.seccomp import Filter
from fetchward_worker.settings import Settings

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_CHORD_TTL = 24 * 3600  # Celery's own default. A chord's parts may end far apart.
_STOP_PATIENCE = 3  # Seconds that Celery gets to stop. A thread that waits for Redis would keep it for ever.


def serve(
    settings: Settings, redis_url: str, concurrency: int, metrics: tuple[str, int] | None, name: str | None = None
) -> int:
    """Works until SIGTERM or SIGINT, and gives the exit status. `name` is the Celery node's."""
    require_linux()
    _make_room()
    _confine()
    logging.basicConfig(level=logging.WARNING, handlers=[telemetry.LibraryLog()], force=True)
    warnings.simplefilter("ignore")
    try:
        if metrics:
            _serve_metrics(*metrics)
        with closing(Pipeline(settings)) as pipeline:
            store = JobStore(WatchedRedis.at(redis_url), settings, concurrency)
            wait_until_fit(store.redis)
            pipeline.parsers.prove_confinement()
            return _work(pipeline, store, redis_url, name or f"fetchward@{store.worker}")
    finally:
        logs.flush()  # Before any error's own words.


def _work(pipeline: Pipeline, store: JobStore, redis_url: str, name: str) -> int:
    app = celery_app(redis_url)
    app.conf.result_chord_expires = _CHORD_TTL
    task.register(app, Runner(pipeline, store))
    cache_rules = pipeline.cache_rules if pipeline.settings.cache_ttl else None
    intake = Intake(store, partial(read_job, policy=pipeline.policy, cache_rules=cache_rules))
    heartbeat = Heartbeat(intake)

    def stop_when_drained() -> None:
        intake.wait_until_drained()
        heartbeat.retire()
        consumer.stop()
        time.sleep(_STOP_PATIENCE)
        logs.flush()
        os._exit(0)

    _start_vital(heartbeat.run)
    _start_vital(stop_when_drained)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: intake.draining.set())
    gc.freeze()
    return consumer.run_worker(app, name, intake)


def _start_vital(work: Callable[[], None]) -> None:
    def guarded() -> None:
        try:
            work()
        except BaseException as error:
            telemetry.crash(error)

    threading.Thread(target=guarded, daemon=True).start()


def _serve_metrics(host: str, port: int) -> None:
    try:
        prometheus_client.start_http_server(port, host)
    except OSError as error:
        raise StartupError(f"cannot listen for metrics on {host} port {port}: {error.strerror}") from None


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
