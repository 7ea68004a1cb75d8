"""Celery's Redis result backend, on the worker's own connections."""

from typing import Any

from celery import Celery
from celery.backends.base import SyncBackendMixin
from celery.backends.redis import RedisBackend

from fetchward_worker.pool.connection import PatientRedis, any_error, patiently
from fetchward_worker.pool.job_store import JobStore


class Backend(SyncBackendMixin, RedisBackend):  # type: ignore[misc]
    """It waits out outages, stores results in a full Redis, and subscribes to nothing: a worker awaits no task."""

    def __init__(self, app: Celery, store: JobStore) -> None:
        super().__init__(app=app)
        self._store = store
        self.client = PatientRedis(connection_pool=store.redis.connection_pool)

    def set(self, key: bytes, value: str, **_: Any) -> None:
        patiently(lambda: self._store.store_result(key.decode(), value), any_error)

    def exception_to_python(self, exc: object) -> Exception | None:
        """Joining a chord raises what a part's result names. A producer can write that, and name `SystemExit`."""
        error = super().exception_to_python(exc)
        return error if isinstance(error, Exception | None) else RuntimeError(repr(error))

    def on_task_call(self, producer: object, task_id: str) -> None:
        pass


def install(app: Celery, store: JobStore) -> None:
    app.conf.result_backend_thread_safe = True  # Or each thread would make a stock one of its own.
    app._backend_cache = Backend(app, store)
