"""`fetchward flower`."""

import click

from fetchward_worker.cli.options import PORT, redis_option, required
from fetchward_worker.deploy.passwords import FLOWER_PASSWORD, FLOWER_USER, password


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where it listens.")
@click.option("--port", type=PORT, default=5555, show_default=True, metavar="N")
@redis_option
def flower(host: str, port: int, redis_url: str | None) -> None:
    """Run Flower, which can revoke a job and change nothing else. Log in as fetchward, with $FLOWER_PASSWORD."""
    redis_url, login = required(redis_url), f"{FLOWER_USER}:{password(FLOWER_PASSWORD)}"
    from fetchward_worker.deploy.flower import serve

    serve(redis_url, host, port, login)
