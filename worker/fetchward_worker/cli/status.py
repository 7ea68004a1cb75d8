"""`fetchward status`."""

import json
import socket
import sys
from pathlib import Path

import click

from fetchward_worker.cli.options import config_option, redis_option, required
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@click.option("--local", is_flag=True, help="Count only workers with this machine's host name, as a health check.")
@config_option
@redis_option
def status(as_json: bool, local: bool, config: Path | None, redis_url: str | None) -> None:
    """Count the pool's workers, and its queued and running jobs. Exits 1 if no worker is alive."""
    from fetchward import Client

    load(config)
    with Client(required(redis_url)) as client:
        found = client.status()
    workers = [name for name in found.workers if not local or name.rpartition(".")[0] == socket.gethostname()]
    counts = {"workers": len(workers), "queued": found.queued, "running": found.running}
    say(json.dumps(counts) if as_json else "\n".join(f"{name}: {count}" for name, count in counts.items()))
    sys.exit(0 if workers else 1)
