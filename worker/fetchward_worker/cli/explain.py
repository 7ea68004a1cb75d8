"""`fetchward explain`."""

import json
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import ada_url
import click

from fetchward_policy import Address, FetchError, Reason, parse_url
from fetchward_worker.cli.options import config_option, unused_redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.deadline import Deadline
from fetchward_worker.settings import Settings, load

# Admission's checks in their order, each with the reasons for which it refuses.
_CHECKS = {
    "syntax": {Reason.URL_UNPARSEABLE, Reason.URL_TOO_LONG},
    "scheme": {Reason.SCHEME, Reason.PLAIN_HTTP},
    "userinfo": {Reason.USERINFO},
    "port": {Reason.PORT},
    "ip literal": {Reason.IP_LITERAL},
    "host lists": {Reason.HOST_LISTED},
}


@click.command()
@click.argument("url")
@config_option
@unused_redis_option
def explain(url: str, config: Path | None) -> None:
    """Show each check's verdict on a URL, with addresses and ranges.

    For operators: a model is told less. Asks DNS, but sends no HTTP request. Exits 1 if the URL is refused.
    """
    try:
        _explain(url, load(config))
    except FetchError as error:
        say(f"refused as {error.code}. A model is told: {error}")
        sys.exit(1)
    say("allowed. Each redirect would be checked in the same way.")


def _explain(text: str, settings: Settings) -> None:
    from fetchward_worker.net.resolver import Resolver

    policy = settings.policy()
    try:
        url = policy.admit(text)
    except FetchError as error:
        _show_admission(error.reason)
        if (
            error.reason in (Reason.PLAIN_HTTP, Reason.PORT, Reason.IP_LITERAL) and error.detail["host"]
        ):  # An entry opens these too.
            with closing(Resolver(settings.dns_servers)) as resolver, suppress(FetchError):
                answers = resolver.resolve(str(error.detail["host"]), Deadline(settings.timeout))
                if answers:
                    _show_entry(text, answers)
        raise
    _show_admission(None)
    _row("url", url.href)
    with closing(Resolver(settings.dns_servers)) as resolver:
        answers = resolver.answers(url, Deadline(settings.timeout))
    if not answers:
        _row("dns", f"{url.host} has no address")
    for address in answers:
        refusal = policy.refusal(url, address)
        _row("address", f"{address} is {f'blocked: {refusal}' if refusal else 'permitted'}")
    if answers and all(policy.refusal(url, address) for address in answers):
        _show_entry(text, answers)
    policy.permit(url, answers)


def _show_entry(href: str, addresses: Sequence[Address]) -> None:
    url = parse_url(href)
    port = url.port or (443 if url.protocol == "https:" else 80)
    if url.host_type != ada_url.HostType.DEFAULT:
        say("\nA URL that names an address also needs `allow_ip_literals = true`, at the top of the settings file.")
    say("\nIf this host is yours and a model may read all of it, add this to the end of the settings file:\n")
    say(f'[[allow_exact]]\nhost = "{url.hostname.removesuffix(".")}"')
    say(f"address = {json.dumps(list(dict.fromkeys(map(str, addresses))))}\nports = [{port}]")
    say("http = true\n" if url.protocol == "http:" else "")


def _show_admission(refusal: Reason | None) -> None:
    for check, reasons in _CHECKS.items():
        _row(check, "refused" if refusal in reasons else "ok")
        if refusal in reasons:
            return


def _row(name: str, verdict: str) -> None:
    say(f"{name:<12}{verdict}")
