"""`fetchward up`, and the two commands that it and compose run beside the workers."""

from pathlib import Path

import click

from fetchward_worker.cli.options import concurrency_option, config_option, redis_option, required
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load
from fetchward_worker.stack.logins import FLOWER_PASSWORD, FLOWER_USER, REDIS_PASSWORDS, password

_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--workers", type=click.IntRange(1, 256), default=1, show_default=True, metavar="N", help="Processes.")
@concurrency_option
@click.option("--redis-port", type=_PORT, metavar="N", help="On loopback.  [default: any]")
@click.option("--flower-port", type=_PORT, metavar="N", help="On loopback.  [default: any]")
@config_option
def up(workers: int, concurrency: int, redis_port: int | None, flower_port: int | None, config: Path | None) -> None:
    """Run a pool here, without Docker: a private Redis, workers, and Flower if it is installed.

    Prints the client's URL and Flower's once it serves. Ctrl-C or SIGTERM lets running jobs end, then ends it all.
    """
    load(config)
    from fetchward_worker.stack.local import Plan, run_pool

    run_pool(Plan(config, workers, concurrency, redis_port or 0, flower_port or 0), say)


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@click.option("--print", "only_print", is_flag=True, help="Print the redis.conf instead, for a Redis of your own.")
def redis(options: tuple[str, ...], only_print: bool) -> None:
    """Run Redis for a pool, with the users client, worker and flower. OPTIONS are redis-server's.

    The passwords come from $REDIS_CLIENT_PASSWORD, $REDIS_WORKER_PASSWORD and $REDIS_FLOWER_PASSWORD.
    """
    from fetchward_worker.stack import store

    passwords = {user: password(variable) for user, variable in REDIS_PASSWORDS.items()}
    if only_print:
        say(store.configuration(passwords))
    else:
        store.become_server(passwords, options)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where it listens.")
@click.option("--port", type=_PORT, default=5555, show_default=True, metavar="N")
@redis_option
def flower(host: str, port: int, redis_url: str | None) -> None:
    """Run Flower, read-only. Log in as fetchward, with $FLOWER_PASSWORD."""
    redis_url, login = required(redis_url), f"{FLOWER_USER}:{password(FLOWER_PASSWORD)}"
    from fetchward_worker.stack.dashboard import serve

    serve(redis_url, host, port, login)
