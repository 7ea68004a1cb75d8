"""What is settled about a body before its reader gets it: a gzip file is unpacked, and a doubtful end is judged."""

import gzip
import io
import json
import zlib

from lxml import etree
from msgspec.structs import replace

from fetchward_policy import HTML, JSON, TEXT, XML, Reason
from fetchward_worker.conversion import Source
from fetchward_worker.extract.decoding import decode
from fetchward_worker.sniffing import is_text


def unpacked(body: bytes, source: Source) -> tuple[bytes, Source]:
    """The body to read, with a `source` that says for certain whether it is cut."""
    if source.gunzip_up_to and body.startswith(b"\x1f\x8b"):  # If not, the server also called it a Content-Encoding.
        body, is_cut = _gunzip(body, source.gunzip_up_to, source)
        source = replace(source, cut=is_cut, may_be_cut=False)
    if source.gunzip_up_to and not (source.media.extra or is_text(body)):
        raise Reason.BINARY.error()
    if source.may_be_cut:
        source = replace(source, cut=not _is_finished(body, source))
    return body, source


def _gunzip(packed: bytes, limit: int, source: Source) -> tuple[bytes, bool]:
    body = bytearray()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as file:
            while len(body) <= limit and (piece := file.read1(2**18)):
                body += piece
    except EOFError:
        if source.media != TEXT or not body:
            raise Reason.BROKEN_GZIP.error() from None
        return bytes(body), True
    except (OSError, zlib.error):
        raise Reason.BROKEN_GZIP.error() from None
    if len(body) > limit and source.media != TEXT:
        raise Reason.UNPACKS_TOO_LARGE.error()
    return bytes(body[:limit]), source.cut or len(body) > limit


def _is_finished(body: bytes, source: Source) -> bool:
    """Half of some JSON or XML would mislead, so that is an error."""
    try:
        if source.media == JSON:
            json.loads(decode(body, source), parse_int=str)
        elif source.media == XML:
            etree.fromstring(body, etree.XMLParser(resolve_entities=False, huge_tree=True))
    except (ValueError, RecursionError, etree.XMLSyntaxError):
        raise Reason.CUT_SHORT.error() from None
    ending = body[-200:].rstrip().lower()
    if source.media in (HTML, TEXT):
        return ending.endswith(b"</html>")
    return ending.endswith(b"%%eof") or not body.startswith(b"%PDF-")  # A zip that is cut cannot be opened at all.
