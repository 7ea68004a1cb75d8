"""`fetchward extract`."""

import re
from codecs import BOM_UTF8
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO

import click

from fetchward_policy import HTML, TEXT, FetchError, MediaFormat, Reason, format_of_name, parse_url
from fetchward_worker.cli.options import config_option, option_flags, unused_redis_option
from fetchward_worker.cli.terminal import say
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.errors import StartupError
from fetchward_worker.extras import is_installed, missing_extra
from fetchward_worker.settings import load
from fetchward_worker.sniffing import is_text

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
_PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".xht", ".shtml")
_TEXT_SUFFIXES = (".txt", ".md", ".markdown")  # Even if they start as a page does.
_PAGE_START = re.compile(rb"(?is)\s*+(?:<\?xml[^>]*+>\s*+|<!--.*?-->\s*+)*+<(?:!doctype html|html|head|body)\b")
_TAG = re.compile(rb"(?is)\s*+(?:<|[^{[].*</[a-z])")  # JSON may quote HTML.


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--url", help="Where the page came from, to make its links absolute.")
@option_flags("raw", "format", "links")
@config_option
@unused_redis_option
def extract(file: BinaryIO, url: str | None, config: Path | None, **flags: Any) -> None:
    """Convert a saved page or a document, offline and in a confined parser.

    FILE is HTML, PDF, Word, Excel, PowerPoint, OpenDocument or EPUB; - is standard input. Prints the whole text.
    Other text, such as JSON or source code, is printed as it is.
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
    if media.extra and not is_installed(media.extra):
        raise StartupError(missing_extra(media.extra))
    options = {name: value for name, value in flags.items() if value is not None}
    source = Source(media, "text/html" if media == HTML else "", base, extractor=settings.extractor, **options)
    with closing(ParserPool(settings)) as parsers:
        say(parsers.convert(source, body, Deadline(settings.timeout)).text)


def _format_of(name: str, body: bytes) -> MediaFormat:
    """A document by its signature, or else by its name. Its reader then verifies it."""
    head = body[:1024].removeprefix(BOM_UTF8).lstrip()
    signed = next((f".{kind}" for start, mark, kind in _SIGNATURES if head.startswith(start) and mark in body), "")
    if (media := format_of_name(signed or name)) and media.extra:
        return media
    if body.startswith(b"{\\rtf") or not (is_text(body) or head.startswith(b"<")):
        raise Reason.BINARY.error()
    return HTML if _is_page(Path(name).suffix.lower(), body) else media or TEXT


def _is_page(suffix: str, body: bytes) -> bool:
    """A saved page may be called index.php or example.com, and then only its start tells it from source code."""
    start = body[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")  # In UTF-16 too.
    if suffix in _PAGE_SUFFIXES + _TEXT_SUFFIXES:
        return suffix in _PAGE_SUFFIXES
    return bool((_PAGE_START if suffix else _TAG).match(start))
