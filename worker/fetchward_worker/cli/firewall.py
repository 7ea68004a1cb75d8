"""`fetchward firewall`."""

from pathlib import Path

import click

from fetchward_worker.cli.options import config_option, redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@config_option
@redis_option
def firewall(config: Path | None, redis_url: str | None) -> None:
    """Print nftables rules that drop what the policy blocks, for `nft -f -`.

    They govern a whole network namespace. Load them in one that holds only workers, never on a shared machine.
    """
    settings = load(config)
    from fetchward_worker.sandbox.firewall import rules, services

    say(rules(settings.policy(), services(settings, redis_url)))
