"""`fetchward get`."""

import json
import os
import stat
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from fetchward import FetchError, wire
from fetchward.page import Outcome
from fetchward.tools import error_text
from fetchward_worker.cli.backend import narrowing
from fetchward_worker.cli.options import checked, config_option, option_flags, redis_option
from fetchward_worker.cli.terminal import Failure, say

if TYPE_CHECKING:
    from fetchward import Client
    from fetchward_worker import Fetcher


@click.command()
@click.argument("urls", nargs=-1, metavar="[URL]...")
@click.option(
    "--input", "listing", type=click.File("rb"), metavar="FILE", help="More URLs, one a line; - for standard input."
)
@click.option("--json", "as_json", is_flag=True, help="One JSON line for each URL, failures too.")
@click.option("--verbose", "-v", is_flag=True, help="With a failure, show its cause. A pool keeps that in its log.")
@option_flags()
@config_option
@redis_option
def get(
    urls: tuple[str, ...],
    listing: BinaryIO | None,
    as_json: bool,
    verbose: bool,
    config: Path | None,
    redis_url: str | None,
    **flags: object,
) -> None:
    """Fetch pages, and print each as a model would read it.

    Runs here unless Redis is configured. Several pages are printed as they arrive.
    """
    options = checked(flags)
    if not urls and not listing:
        raise click.UsageError("give a URL, or a list of them with --input FILE")
    wanted = [*urls, *(_read_list(listing) if listing else ())]
    if len(wanted) == 1:  # Someone waits for it, so it is no bulk job.
        options["priority"] = options["priority"] or 0
    options = narrowing(config, redis_url).apply(options)

    failures: Counter[str] = Counter()
    with (
        _fetcher(config, redis_url) as fetcher,
        _progress(len(wanted)) as step,
        closing(fetcher.fetch_many(wanted, **options)) as outcomes,  # Leaving early cancels the rest.
    ):
        for url, outcome in outcomes:
            with step():
                _print(url, outcome, as_json, is_batch=len(wanted) > 1)
                if verbose and isinstance(outcome, FetchError):
                    say("\n".join(f"{name}: {value}" for name, value in outcome.for_log().items()), err=True)
            failures.update([outcome.code] if isinstance(outcome, FetchError) else [])
    if len(wanted) != 1:
        counts = ", ".join(f"{count} {code}" for code, count in failures.most_common())
        say(f"{len(wanted) - failures.total()} fetched, {failures.total()} failed{counts and ': '}{counts}", err=True)
    sys.exit(1 if failures else 0)


def _read_list(listing: BinaryIO) -> list[str]:
    """Reads it whole, so that a bad file is refused before any request."""
    from fetchward_worker.cli.url_list import read_urls

    try:
        return read_urls(listing.read(), lambda doubt: say(f"{listing.name}: {doubt}", err=True))
    except ValueError as error:
        raise Failure(f"{listing.name}: {error}", exit_code=2) from None


def _fetcher(config: Path | None, redis_url: str | None) -> "Client | Fetcher":
    if not redis_url:
        from fetchward_worker import Fetcher

        return Fetcher(config)
    from fetchward import Client

    return Client(redis_url)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[], AbstractContextManager[object]]]:
    """Gives a context in which to print one outcome, clear of the bar."""
    # Whatever reads a pipe may write to this terminal at any moment, through the bar.
    if total < 2 or not sys.stderr.isatty() or stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        yield nullcontext
        return
    from tqdm import tqdm

    with tqdm(total=total, unit="page", leave=False) as bar:

        def step() -> AbstractContextManager[object]:
            bar.update()
            return bar.external_write_mode()

        yield step


def _print(url: str, outcome: Outcome, as_json: bool, is_batch: bool) -> None:
    if as_json:
        line = json.dumps({"request": url, **wire.outcome_fields(outcome)})
        say(line.replace("\x7f", "\\u007f"))  # The one control character that JSON leaves bare.
    elif isinstance(outcome, FetchError):
        say(f"{url[:200]}: {error_text(outcome)}", err=True)
    else:
        say(outcome.text(show_version=True) + ("\n" if is_batch else ""))
