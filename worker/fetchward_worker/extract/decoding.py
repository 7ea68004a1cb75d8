"""Bytes to characters, as a browser does it."""

import codecs
import encodings
import pkgutil
import re
from contextlib import suppress

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from fetchward_policy import HTML, JSON, XML
from fetchward_worker.conversion import Source

_XML_DECLARATION = re.compile(rb"<\?xml\s[^<>]{0,200}\?>")


def decode(body: bytes, source: Source) -> str:
    """The body's text. Bytes that make no character become U+FFFD, unless they are what a cut left at the end."""
    return _without_cut(_decode(body, source)[1], source)


def transcode(body: bytes, source: Source) -> tuple[str, bytes]:
    """The body's text, and the same in UTF-8, which most bodies already are."""
    encoding, text = _decode(body, source)
    if encoding == "utf-8" and "\ufffd" not in text:
        return text, body.removeprefix(codecs.BOM_UTF8)
    text = _without_cut(text, source)
    return text, text.encode()


def _decode(body: bytes, source: Source) -> tuple[str, str]:
    content_type = source.content_type
    # JSON and XML have a default, and a <meta> that flat text quotes is not its own, though w3lib would obey it.
    has_default = source.media in (JSON, XML) or (source.media != HTML and html_body_declared_encoding(body))
    if has_default and not http_content_type_encoding(content_type):
        content_type = f"text/plain; charset={_xml_encoding(body, source) or 'utf-8'}"
    return html_to_unicode(content_type, body, url=source.url)


def _without_cut(text: str, source: Source) -> str:
    return text.removesuffix("\ufffd") if source.cut else text


def load_codecs() -> None:
    """w3lib asks Python what an unusual label means, and Python imports a codec to answer."""
    for codec in pkgutil.iter_modules(encodings.__path__):
        with suppress(LookupError):  # Some exist only on Windows.
            codecs.lookup(codec.name)


def _xml_encoding(body: bytes, source: Source) -> str | None:
    declaration = _XML_DECLARATION.match(body) if source.media != JSON else None
    return html_body_declared_encoding(declaration[0]) if declaration else None
