"""`fetchward extract`."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import click

from fetchward.options import Format
from fetchward_policy import HTML, FetchError, MediaFormat, Reason, format_of_name, parse_url
from fetchward_worker.cli.options import config_option, format_option, raw_option, unused_redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.settings import load

_LIBRARIES = {"pdf": "pypdfium2", "office": "anydoc"}
_TEXT_STARTS = (b"<", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)
_ZIP, _OPEN_DOCUMENT = b"PK\x03\x04", b"mimetypeapplication/vnd.oasis.opendocument."
# How a file starts, what it holds, and its suffix. An archive's names and its `mimetype` are never compressed.
_SIGNATURES = [
    (b"%PDF-", b"", "pdf"),
    (_ZIP, _OPEN_DOCUMENT + b"text", "odt"),
    (_ZIP, _OPEN_DOCUMENT + b"spreadsheet", "ods"),
    (_ZIP, _OPEN_DOCUMENT + b"presentation", "odp"),
    (_ZIP, b"META-INF/container.xml", "epub"),
    (_ZIP, b"ppt/presentation.xml", "pptx"),  # A chart's workbook may lie in it unpacked, so workbooks come last.
    (_ZIP, b"word/document", "docx"),
    (_ZIP, b"xl/workbook.xml", "xlsx"),
]


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--url", help="Where the page came from, to make its links absolute.")
@raw_option
@format_option
@click.option("--links/--no-links", default=True, help="Without them, a link is only its text.")
@config_option
@unused_redis_option
def extract(file: BinaryIO, url: str | None, raw: bool, format: Format, links: bool, config: Path | None) -> None:
    """Convert a saved page or a document, offline and in a confined parser.

    FILE is HTML, PDF, Word, Excel, PowerPoint, OpenDocument or EPUB; - is standard input. Prints the whole text.
    """
    from fetchward_worker.sandbox.parser_pool import ParserPool

    try:
        base = parse_url(url).href if url else ""
    except FetchError as error:
        raise click.BadParameter(str(error), param_hint="--url") from None
    settings = load(config)
    body = file.read(settings.max_bytes + 1)
    if len(body) > settings.max_bytes:
        raise Reason.TOO_LARGE.error({"cause": "the setting is max_bytes"}, limit=settings.max_bytes)
    media = _format_of(str(getattr(file, "name", "")), body)
    if media.extra and not find_spec(library := _LIBRARIES[media.extra]):
        raise ModuleNotFoundError(name=library)
    source = Source(media, "text/html" if media == HTML else "", base, raw, format, links)
    with closing(ParserPool(settings)) as parsers:
        say(parsers.convert(source, body, Deadline(settings.timeout)).text)


def _format_of(name: str, body: bytes) -> MediaFormat:
    """A document by its signature, or else by its name. Its reader then verifies it. Any other text is HTML."""
    signed = next((f".{kind}" for start, mark, kind in _SIGNATURES if body.startswith(start) and mark in body), "")
    if (media := format_of_name(signed or name)) and media.extra:
        return media
    if body.startswith(b"{\\rtf") or (b"\0" in body[:1024] and not body.lstrip().startswith(_TEXT_STARTS)):
        raise Reason.BINARY.error()
    return HTML
