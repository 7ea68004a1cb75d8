"""For Celery's own commands: `celery -A fetchward_worker.celery_app worker` is `fetchward worker`.

The Redis is $FETCHWARD_REDIS_URL, and the settings are $FETCHWARD_CONFIG.
"""

import signal
import sys
from typing import Any

import click
from celery import Celery
from celery.concurrency.thread import TaskPool
from click.core import ParameterSource

from fetchward import keys
from fetchward._redis.session import configured_url
from fetchward_worker.cli.worker import worker as worker_command
from fetchward_worker.errors import StartupError
from fetchward_worker.pool.app import celery_app
from fetchward_worker.settings import load

_OURS = {each.name: each for each in worker_command.params}
_METRICS = ("metrics_port", "metrics_host")
_OBEYED = {"concurrency", "hostname", "pool", "queues", "uid", "gid", *_METRICS}
# These ask for what a worker does anyway, or tune what it does not have.
_HARMLESS = {"loglevel", "task_events", "without_gossip", "without_mingle", "optimization", "prefetch_multiplier"}


class _Worker:
    """Stands in for Celery's, which would start unconfined."""

    def __init__(self, **options: Any) -> None:
        self._options, self.exitcode = options, 0
        context = click.get_current_context(silent=True)
        given = {name for name in options if context and context.get_parameter_source(name) not in _NOT_GIVEN}
        if refused := given - _OBEYED - _HARMLESS:
            raise click.UsageError(f"a fetchward worker does not take --{min(refused).replace('_', '-')}")
        pool = options.get("pool") if "pool" in given or not context else None
        if (pool or options.get("pool_cls")) not in (None, "threads", TaskPool):
            raise click.UsageError("a fetchward worker runs only on the pool `threads`")
        if set(options.get("queues") or ()) - {keys.QUEUE}:
            raise click.UsageError(f"a fetchward worker consumes only the queue `{keys.QUEUE}`")

    def start(self) -> None:
        from fetchward_worker.pool.worker import serve

        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until there is something to drain.
        options, limit = self._options, _OURS["concurrency"]
        concurrency = limit.type.convert(options.get("concurrency") or limit.default, limit, None)
        metrics = (options["metrics_host"], options["metrics_port"]) if options.get("metrics_port") else None
        context = click.get_current_context(silent=True)
        is_named = not context or context.get_parameter_source("hostname") not in _NOT_GIVEN
        try:
            self.exitcode = serve(load(), _URL, concurrency, metrics, options.get("hostname") if is_named else None)
        except StartupError as error:
            click.echo(f"Error: {error}", err=True)
            self.exitcode = 2


class _App(Celery):  # type: ignore[misc]
    Worker = _Worker


_NOT_GIVEN = (None, ParameterSource.DEFAULT)
try:
    _URL = configured_url(None)
except ValueError:
    raise click.UsageError("set FETCHWARD_REDIS_URL to the pool's Redis") from None
app = celery_app(_URL, _App)
app.user_options["worker"].update(_OURS[name] for name in _METRICS)
