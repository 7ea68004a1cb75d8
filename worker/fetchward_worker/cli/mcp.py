"""`fetchward mcp`."""

import signal
from pathlib import Path

import click

from fetchward_worker.cli.backend import narrowing
from fetchward_worker.cli.options import checked, config_option, option_flags, redis_option
from fetchward_worker.settings import load


@click.command()
@option_flags("allow_hosts")
@config_option
@redis_option
def mcp(allow_hosts: list[str] | None, config: Path | None, redis_url: str | None) -> None:
    """Serve web_fetch to an MCP host, on standard input and output.

    Runs here unless Redis is configured. Ends when standard input closes.
    """
    checked({"allow_hosts": allow_hosts})
    settings, local = load(config), narrowing(config, redis_url)
    import asyncio

    from fetchward_worker.servers.stdio import serve

    # The SDK reads standard input in a thread that nothing interrupts, so a KeyboardInterrupt would hang.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(settings, redis_url, local, allow_hosts))
