"""`fetchward extract`."""

from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import click

from fetchward.options import Format
from fetchward_policy import HTML, FetchError, Reason, format_of_type, parse_url
from fetchward_worker.cli.options import config_option, format_option, raw_option, unused_redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.settings import load


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--url", help="Where the page came from, to make its links absolute.")
@raw_option
@format_option
@config_option
@unused_redis_option
def extract(file: BinaryIO, url: str | None, raw: bool, format: Format, config: Path | None) -> None:
    """Convert a saved page, offline and in a confined parser.

    FILE is HTML, or a PDF if its name ends in .pdf; - is standard input. Prints the whole text.
    """
    from msgspec.structs import replace

    from fetchward_worker.sandbox.parser_pool import ParserPool

    try:
        base = parse_url(url).href if url else ""
    except FetchError as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    is_pdf = file.name.lower().endswith(".pdf")
    if is_pdf and not find_spec("pypdfium2"):
        raise ModuleNotFoundError(name="pypdfium2")
    settings = replace(load(config), pdf=is_pdf)
    body = file.read(settings.max_bytes + 1)
    if len(body) > settings.max_bytes:
        raise Reason.TOO_LARGE.error({"cause": "the setting is max_bytes"}, limit=settings.max_bytes)
    content_type = "application/pdf" if is_pdf else "text/html"
    source = Source(format_of_type(content_type) or HTML, content_type, base, raw, format)
    with closing(ParserPool(settings)) as parsers:
        say(parsers.convert(source, body, Deadline(settings.timeout)).text)
