"""`fetchward mcp`."""

import signal
from pathlib import Path

import click

from fetchward import FetchError
from fetchward.options import Request
from fetchward_worker.cli.options import config_option, redis_option
from fetchward_worker.settings import load


@click.command()
@click.option(
    "--allow-hosts", multiple=True, metavar="HOSTS", help="Only these hosts and their subdomains; commas or repeats."
)
@config_option
@redis_option
def mcp(allow_hosts: tuple[str, ...], config: Path | None, redis_url: str | None) -> None:
    """Serve web_fetch to an MCP host, on standard input and output.

    Runs here unless Redis is configured. Ends when standard input closes.
    """
    hosts = [host.strip() for listed in allow_hosts for host in listed.split(",")] or None
    try:
        Request.checked("", {"allow_hosts": hosts})
    except FetchError as error:
        raise click.UsageError(str(error)) from None
    load(config)
    import asyncio

    from fetchward_worker.servers.mcp import serve

    # The SDK reads standard input in a thread that nothing interrupts, so a KeyboardInterrupt would hang.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(config, redis_url, hosts))
