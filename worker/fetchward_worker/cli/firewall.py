"""`fetchward firewall`."""

from pathlib import Path

import click

from fetchward_policy import Policy
from fetchward_worker.cli.options import config_option, redis_option, required
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@click.option(
    "--format",
    type=click.Choice(["nftables", "networkpolicy"]),
    default="nftables",
    show_default=True,
    help="For `nft -f -`, or for `kubectl apply -f -`.",
)
@click.option("--redis-only", is_flag=True, help="Let out nothing but Redis: the rules for `serve`.")
@config_option
@redis_option
def firewall(format: str, redis_only: bool, config: Path | None, redis_url: str | None) -> None:
    """Print firewall rules that drop what the policy blocks.

    nftables rules govern a whole network namespace. Load them in one that holds only workers, never on a shared
    machine.
    """
    settings = load(config)
    from fetchward_worker.sandbox.firewall import fetch_services, redis_services, rules
    from fetchward_worker.sandbox.network_policy import network_policy

    is_local = format == "nftables"  # A cluster does not ask this machine's DNS servers.
    if redis_only:
        policy, services = Policy(allowed_ports=frozenset()), redis_services(required(redis_url), system_dns=is_local)
    else:
        policy, services = settings.policy(), fetch_services(settings, system_dns=is_local)
        services += redis_services(redis_url, system_dns=is_local) if redis_url else []
    say(rules(policy, services) if is_local else network_policy(policy, services, "serve" if redis_only else "worker"))
