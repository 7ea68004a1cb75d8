"""`fetchward serve`."""

import os
import signal
import sys
from pathlib import Path

import click

from fetchward_worker.cli.backend import narrowing
from fetchward_worker.cli.options import PORT, config_option, redis_option
from fetchward_worker.deploy.passwords import SERVE_KEY, password
from fetchward_worker.servers import keys
from fetchward_worker.settings import Team, load


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where to listen.")
@click.option("--port", type=PORT, default=8750, show_default=True, metavar="N", help="The port to listen on.")
@click.option("--metrics-port", type=PORT, metavar="N", help="Serve all teams' Prometheus metrics on this port.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="Where metrics listen.")
@config_option
@redis_option
def serve(
    host: str, port: int, metrics_port: int | None, metrics_host: str, config: Path | None, redis_url: str | None
) -> None:
    """Serve fetches over HTTP, as JSON and as MCP. SIGTERM lets calls end first.

    Runs here unless Redis is configured. With no teams in the settings, the key is $SERVE_KEY, or else a new one,
    which it prints.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Until there is something to drain.
    settings, local = load(config), narrowing(config, redis_url)
    import asyncio

    from fetchward_worker.servers import http
    from fetchward_worker.servers.teams import Teams

    exact_hosts = {entry.host for entry in settings.policy().allow_exact}
    only_workers_know = redis_url and not exact_hosts
    with http.listen((host, port)) as listener:
        teams = Teams(settings.teams or [_only_team()], local, None if only_workers_know else exact_hosts)
        metrics = (metrics_host, metrics_port) if metrics_port else None
        asyncio.run(http.serve(settings, teams, redis_url, listener, metrics))


def _only_team() -> Team:
    key = password(SERVE_KEY, default=keys.new_key())
    if not os.environ.get(SERVE_KEY):
        click.echo(f"{SERVE_KEY}={key}")
    return Team("default", keys.digest(key.strip()))
