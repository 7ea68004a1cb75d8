"""The thread that keeps a worker's lease, does its share of the pool's maintenance, and learns of cancelled jobs."""

import threading
from contextlib import suppress

from redis import RedisError

from fetchward_worker import logs
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.redis_check import eviction_fault

_INTERVAL = 0.2


class Heartbeat:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._store = intake, intake.store
        self._stopped, self._beating = threading.Event(), threading.Lock()

    def run(self) -> None:
        """Starts once Celery consumes, so that a worker which counts as alive also hears remote commands."""
        self._intake.started.wait()
        is_connected = False
        with self._beating:
            while not self._stopped.is_set():
                try:
                    self._beat(is_first=not is_connected)
                except RedisError:
                    if is_connected:
                        logs.log("redis_lost")
                    is_connected = False
                else:
                    if not is_connected:
                        logs.log("ready", worker=self._store.worker, concurrency=self._intake.concurrency)
                    is_connected = True
                self._stopped.wait(_INTERVAL)

    def retire(self) -> None:
        """Leaves the pool."""
        self._stopped.set()
        with self._beating, suppress(RedisError):  # Then the lease runs out, to the same effect.
            self._store.retire()

    def _beat(self, is_first: bool) -> None:
        running = self._intake.running()
        news = self._store.heartbeat([job.id for job in running], is_first)
        telemetry.levels(news.waiting, len(running))
        for job in running:
            if job.id in news.cancelled:
                job.cancelled.set()
        for message, verdict in news.withdrawn:
            if withdrawn := self._intake.read_job(message):
                telemetry.withdrawn(withdrawn, verdict)
        if fault := eviction_fault(news.eviction):  # It was changed, or came with a failover.
            telemetry.redis_error(fault)
        self._store.publish_again()
