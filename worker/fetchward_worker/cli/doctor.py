"""`fetchward doctor`."""

import sys
from pathlib import Path

import click

from fetchward_worker.cli.options import config_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.settings import load


@click.command()
@config_option
def doctor(config: Path | None) -> None:
    """Prove this installation, offline: a fetch, a refusal, and the parser's confinement."""
    load(config)
    from fetchward_worker.deploy.doctor import run_checks

    say("ok      the settings are valid")
    findings = run_checks()
    for claim, fault in findings.items():
        say(f"FAILED  {claim}: {fault}" if fault else f"ok      {claim}")
    sys.exit(1 if any(findings.values()) else 0)
