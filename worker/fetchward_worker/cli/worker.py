"""`fetchward worker`."""

import signal
import sys
from pathlib import Path

import click

from fetchward_worker.cli.options import PORT, concurrency_option, config_option, redis_option, required
from fetchward_worker.settings import load


@click.command()
@concurrency_option
@click.option("--metrics-port", type=PORT, metavar="N", help="Serve Prometheus metrics on this port.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where metrics listen.")
@config_option
@redis_option
def worker(
    concurrency: int, metrics_port: int | None, metrics_host: str, config: Path | None, redis_url: str | None
) -> None:
    """Run one worker, under seccomp. SIGTERM lets its jobs end first."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until there is something to drain.
    settings, redis_url = load(config), required(redis_url)
    from fetchward_worker.pool.worker import serve

    sys.exit(serve(settings, redis_url, concurrency, (metrics_host, metrics_port) if metrics_port else None))
