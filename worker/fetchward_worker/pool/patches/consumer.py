"""Celery's worker: its consumer, its thread pool, its remote commands, and what its events tell."""

import time
from concurrent.futures import Future
from typing import Any

from celery import Celery, bootsteps
from celery.app import trace
from celery.concurrency import thread
from celery.utils.functional import maybe_list
from celery.worker import WorkController, consumer, control, request, state

from fetchward import keys, wire
from fetchward_worker.pool import telemetry
from fetchward_worker.pool.callbacks import is_id
from fetchward_worker.pool.connection import RETRY_INTERVAL
from fetchward_worker.pool.intake import Intake
from fetchward_worker.pool.jobs import Job, Verdict
from fetchward_worker.pool.patches import backend, transport

# The other remote commands stop workers, add queues or show the settings.
_COMMANDS = {"ping", "stats", "active", "reserved", "scheduled", "revoked", "registered", "active_queues", "query_task"}
_COMMANDS |= {"enable_events", "heartbeat", "clock", "revoke", "terminate"}
_EVENTS_EVERY, _MOST_BUFFERED = 0.25, 1000
_REVOKED_AT_ONCE = 50


class Request(request.Request):  # type: ignore[misc]
    @property
    def job(self) -> Job:
        return self.message.delivery_tag  # type: ignore[no-any-return]

    def revoked(self) -> bool:
        if self.job.verdict is Verdict.REVOKED:  # Perhaps before this worker started.
            state.revoked.add(self.id)
        return not self.job.is_native and bool(super().revoked())  # Those are `cancelled` in Redis instead.

    def terminate(self, pool: object, signal: object = None) -> None:
        """No signal can end a thread. The task sees this, and stores REVOKED."""
        self.job.is_terminated = True
        self.job.cancelled.set()
        self.send_event("task-revoked", terminated=True, signum=signal, expired=False)

    def acknowledge(self) -> None:
        if self.job.wait and not self.acknowledged:
            self.send_event("task-retried", exception="waits for its host")
        super().acknowledge()

    def send_event(self, kind: str, **fields: Any) -> None:
        """Celery would tell the start of the result. Here a fetch shows as `ok`, or as failed with its code."""
        if kind == "task-succeeded" and self.job.code == "ok":
            fields["result"] = "ok"
        elif kind == "task-succeeded":
            kind, fields = "task-failed", {"exception": self.job.code}
        elif kind == "task-failed":
            fields = {"exception": "internal"}
        super().send_event(kind, **fields)


class _Pool(thread.TaskPool):  # type: ignore[misc]
    def on_apply(self, *args: Any, **kwargs: Any) -> Any:
        result = super().on_apply(*args, **kwargs)
        result.f.add_done_callback(_crash_if_raised)
        return result


def _crash_if_raised(future: Future[None]) -> None:
    """The job of such a thread would be neither acknowledged nor given up."""
    if not future.cancelled() and (error := future.exception()):
        telemetry.crash(error)


class _Consumer(consumer.Consumer):  # type: ignore[misc]
    """It restarts after any error. Jobs in flight go on meanwhile."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.connection_errors += (Exception,)

    def ensure_connected(self, connection: Any) -> Any:
        """Celery would back off to 30 s between tries, and give up after 100."""
        if self.restart_count:
            time.sleep(RETRY_INTERVAL)
        self.first_connection_attempt = False
        return connection.ensure_connection(None, None, RETRY_INTERVAL, 0, 1, callback=state.maybe_shutdown)

    def call_soon_ack(self, acknowledge: Any, *args: Any) -> None:
        """On the job's own thread. The event loop would be woken for each, and drops them when it stops."""
        acknowledge(*args)

    def on_send_event_buffered(self) -> None:
        """A timer sends events in batches. Waking the main thread for each costs more than the rest of Celery."""


class _EventBatches(bootsteps.StartStopStep):  # type: ignore[misc]
    requires = (consumer.Events,)
    _timer: Any = None

    def start(self, parent: Any) -> None:
        parent.event_dispatcher.buffer_limit = _MOST_BUFFERED
        self._timer = parent.timer.call_repeatedly(_EVENTS_EVERY, parent._flush_events)

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()
        parent._flush_events()


def run_worker(app: Celery, name: str, intake: Intake) -> int:
    """Runs Celery's worker until `stop`, and gives its exit status."""
    transport.install()
    backend.install(app, intake.store)
    _restrict_commands(intake)
    app.conf.broker_transport_options |= {"intake": intake}
    app.steps["consumer"].add(_EventBatches)
    trace.setup_worker_optimizations(app, name)
    app.use_fast_trace_task = False  # The fast one lets an error in a callback's error handling escape.
    for task in app.tasks.keys() - {wire.TASK}:
        del app.tasks[task]  # Celery runs an errback that it knows, such as `celery.starmap`, inside the worker.
    app.tasks[wire.TASK].Request = Request
    worker = WorkController(
        app,
        hostname=name,
        queues=[keys.QUEUE],
        pool_cls=_Pool,
        consumer_cls=_Consumer,
        concurrency=intake.concurrency,
        task_events=True,
        without_mingle=True,
        without_gossip=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def stop() -> None:
    """Any thread may call this."""
    state.should_stop = 0


def _revoke_in_celery(panel: Any, ids: list[str], terminate: bool) -> Any:
    """Celery takes two round trips for each, so a large group is done in parts, and jobs are taken between them."""
    reply = control.revoke(panel, ids[:_REVOKED_AT_ONCE], terminate)
    if rest := ids[_REVOKED_AT_ONCE:]:
        panel.consumer.hub.call_later(0.01, _revoke_in_celery, panel, rest, terminate)
    return reply


def _restrict_commands(intake: Intake) -> None:
    commands = control.Panel.data
    for name in commands.keys() - _COMMANDS:
        del commands[name]

    def revoke(panel: Any, task_id: Any, terminate: bool = False, **_: Any) -> Any:
        ids = list(filter(is_id, maybe_list(task_id) or []))
        # Celery would store REVOKED for a job that runs elsewhere, and its page would then come as a second result.
        ours = set(ids) - (intake.store.revoke(ids) - state.requests.keys())
        return _revoke_in_celery(panel, sorted(ours, key=lambda each: each not in state.requests), terminate)

    commands["revoke"] = revoke
    commands["terminate"] = lambda panel, task_id, **_: revoke(panel, task_id, terminate=True)
    consumer.Connection.info = lambda *_: {"broker": {}}  # `stats` would show the password in a Unix socket's URL.
