"""`fetchward key`."""

import click

from fetchward_worker.cli.options import unused_redis_option
from fetchward_worker.servers import keys


@click.command()
@unused_redis_option
def key() -> None:
    """Print a new key for a team of `serve`, and then its line for the settings file.

    The key is stored nowhere: give it to the team.
    """
    new = keys.new_key()
    click.echo(f'{new}\nkey_sha256 = "{keys.digest(new)}"')
