"""`fetchward doctor`."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from fetchward_worker.cli.options import config_option, redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@config_option
@redis_option
def doctor(config: Path | None, redis_url: str | None) -> None:
    """Prove this installation, offline: a fetch, a refusal, and the confinement of parser and browser.

    With --redis, also check that a worker could use that server. Give the URL that a worker would have.
    """
    settings = load(config)
    from fetchward_worker.deploy.doctor import check_browser, run_checks

    say("ok      the settings are valid")
    findings = dict(run_checks())
    notes: list[str] = []
    # $FETCHWARD_REDIS_URL is usually a client's, which may not look.
    if redis_url and click.get_current_context().get_parameter_source("redis_url") is ParameterSource.COMMANDLINE:
        from fetchward_worker.pool.redis_check import examine

        of_redis, notes = examine(redis_url)
        findings |= of_redis
    for claim, fault in findings.items():
        say(f"FAILED  {claim}: {fault}" if fault else f"ok      {claim}")
    verdict, line = check_browser(settings)
    say(f"{verdict:8}{line}")
    for note in notes:
        say(f"note    {note}")
    sys.exit(1 if any(findings.values()) or verdict == "FAILED" else 0)
