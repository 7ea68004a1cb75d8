"""Every use of Celery's private parts. `pyproject.toml` pins the minor version for this file's sake.

kombu's Redis consumer pops a message before it records it, restores the wrong ones when Redis restarts, and hands
Celery whatever a message asks for. So here it consumes nothing. `Intake` takes and checks each message, and Celery
gets a new one that holds only the job's id and host: no URL can reach an event, and no other task can be named.
"""

import logging
import signal
from typing import Any

from celery import Celery, bootsteps
from celery.app import trace
from celery.worker import WorkController, consumer, control, state
from kombu.message import Message

from fetchward import wire
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.jobs import Job

# What Flower asks. The other remote commands stop workers, revoke jobs, add queues or show the settings.
_HARMLESS_COMMANDS = {"ping", "stats", "active", "reserved", "scheduled", "revoked", "registered", "active_queues"}
_HARMLESS_COMMANDS |= {"enable_events", "heartbeat", "clock"}
_EVENTS_EVERY = 0.25


class _Consumer(consumer.Consumer):  # type: ignore[misc]
    """Keeps events, heartbeats and remote inspection going. Jobs never pass through it, so it may restart freely."""

    first_connection_attempt: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.connection_errors += (Exception,)  # Or a malformed remote command would end the worker.

    def ensure_connected(self, connection: Any) -> Any:
        """Celery would back off to 30 s between tries, and a new worker takes no job before this has succeeded."""

        def warn_once(error: Exception, _delay: float) -> None:
            if self.first_connection_attempt:
                logging.getLogger("celery").warning("waiting for Redis: %s", error)
            self.first_connection_attempt = False

        return connection.ensure_connection(warn_once, None, 1, 0, 1, callback=state.maybe_shutdown)

    def on_send_event_buffered(self) -> None:
        """A timer sends events in batches. Waking the main thread for each costs more than the rest of Celery."""


def run_worker(app: Celery, name: str, concurrency: int, intake: Intake) -> int:
    """Runs a Celery worker on the threads pool until SIGTERM or SIGINT, and gives its exit status."""

    class Feed(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = (consumer.Tasks,)

        def start(self, parent: Any) -> None:
            parent.event_dispatcher.buffer_limit = 1000
            parent.timer.call_repeatedly(_EVENTS_EVERY, parent._flush_events)
            intake.start(lambda job: parent.strategies[wire.TASK](_message(job), None, _ignore, _ignore, ()))

    class Drain(bootsteps.StartStopStep):  # type: ignore[misc]
        requires = ("celery.worker.components:Pool",)  # So that it stops before the pool does.

        def stop(self, parent: Any) -> None:
            intake.drain()
            parent.pool.executor.shutdown()
            parent.consumer._flush_events()

    def stop(*_: object) -> None:
        intake.draining.set()
        state.should_stop = 0

    for command in control.Panel.data.keys() - _HARMLESS_COMMANDS:
        del control.Panel.data[command]
    consumer.Connection.info = lambda *_: {"broker": {}}  # `stats` would show the password in a Unix socket's URL.
    app.amqp.TaskConsumer = lambda connection, **_: app.amqp.Consumer(connection, queues=[])
    consumer.Control.requires += (Feed,)  # It cannot start on a full Redis, which only the jobs can empty.
    app.steps["consumer"].add(Feed)
    app.steps["worker"].add(Drain)
    trace.setup_worker_optimizations(app, name)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    worker = WorkController(
        app,
        hostname=name,
        pool_cls="threads",
        consumer_cls=_Consumer,
        concurrency=concurrency,
        task_events=True,
        without_mingle=True,
        without_gossip=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def _message(job: Job) -> Any:
    shown = repr({"host": job.host})
    headers = {"task": wire.TASK, "id": job.id, "argsrepr": "()", "kwargsrepr": shown}
    return Message(b"[[],{},{}]", content_type="application/json", content_encoding="utf-8", headers=headers)  # type: ignore[no-untyped-call]


def _ignore(*_: object) -> None:
    """Storing a job's result is its acknowledgement, in the same step."""
