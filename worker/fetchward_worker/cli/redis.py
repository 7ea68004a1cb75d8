"""`fetchward redis`."""

import click

from fetchward_worker.cli.terminal import say
from fetchward_worker.deploy.passwords import redis_passwords


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@click.option("--print", "only_print", is_flag=True, help="Print the redis.conf instead, for a Redis of your own.")
def redis(options: tuple[str, ...], only_print: bool) -> None:
    """Run Redis for a pool, with a user for each kind of caller. OPTIONS are redis-server's.

    The passwords come from $REDIS_CLIENT_PASSWORD, $REDIS_WORKER_PASSWORD and $REDIS_FLOWER_PASSWORD. With
    $REDIS_PRODUCER_PASSWORD there is a user for Celery producers too.
    """
    from fetchward_worker.deploy import redis as redis_server

    passwords = redis_passwords()
    if only_print:
        say(redis_server.configuration(passwords))
    else:
        redis_server.become_server(passwords, options)
