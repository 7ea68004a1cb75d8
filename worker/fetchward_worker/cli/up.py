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
@config_option
def up(workers: int, concurrency: int, redis_port: int | None, flower_port: int | None, config: Path | None) -> None:
    """Run a pool here, without Docker: a private Redis, workers, and Flower if it is installed.

    Prints the client's URL and Flower's once it serves. Ctrl-C or SIGTERM lets running jobs end, then ends it all.
    """
    load(config)
    from fetchward_worker.deploy.up import Plan, run_pool

    run_pool(Plan(config, workers, concurrency, redis_port or 0, flower_port or 0), say)
