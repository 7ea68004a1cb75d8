"""`fetchward up`."""

from pathlib import Path

import click

from fetchward_worker.cli.options import PORT, concurrency_option, config_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@click.option("--workers", type=click.IntRange(1, 256), default=1, show_default=True, metavar="N", help="Processes.")
@concurrency_option
@click.option("--redis-port", type=PORT, metavar="N", help="On loopback.  [default: any]")
@click.option("--flower-port", type=PORT, metavar="N", help="On loopback.  [default: any]")
@click.option("--serve-port", type=PORT, metavar="N", help="On loopback.  [default: any]")
@config_option
def up(workers: int, concurrency: int, config: Path | None, **ports: int | None) -> None:
    """Run a pool here, without Docker: a private Redis, workers, and the HTTP service and Flower if installed.

    Prints their URLs and a first key once it serves. Ctrl-C or SIGTERM lets running jobs end, then ends it all.
    """
    has_teams = bool(load(config).teams)
    from fetchward_worker.deploy.up import Plan, run_pool

    run_pool(Plan(config, has_teams, workers, concurrency, **{name: port or 0 for name, port in ports.items()}), say)
