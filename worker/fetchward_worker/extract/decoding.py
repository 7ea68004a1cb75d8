"""Bytes to characters, as a browser does it."""

import codecs
import encodings
import pkgutil
import re
from collections import deque
from contextlib import suppress

from w3lib.encoding import html_body_declared_encoding, html_to_unicode, http_content_type_encoding

from fetchward_policy import media_type

_PIECE = 16_384
_XML_DECLARATION = re.compile(rb"<\?xml\s[^<>]{0,200}\?>")


def decode(body: bytes, content_type: str, url: str, *, cut: bool) -> str:
    """The text of a body that is not HTML."""
    if not http_content_type_encoding(content_type):
        # Left to itself, w3lib would obey a <meta> inside a JSON string.
        content_type = f"text/plain; charset={_xml_encoding(body, content_type) or 'utf-8'}"
    return _decode(body, content_type, url, cut)


def to_utf8(body: bytes, content_type: str, url: str, *, cut: bool) -> bytes:
    """A page as valid UTF-8, which is what the parser reads. Most pages are that already."""
    if http_content_type_encoding(content_type) == "utf-8" and _is_utf8(body):
        return body.removeprefix(codecs.BOM_UTF8)
    return _decode(body, content_type, url, cut).encode()


def _is_utf8(body: bytes) -> bool:
    """In pieces, since one wide character slows Python's decoding of all the ASCII that follows it."""
    try:
        deque(codecs.iterdecode((body[at : at + _PIECE] for at in range(0, len(body), _PIECE)), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _decode(body: bytes, content_type: str, url: str, cut: bool) -> str:
    """Bytes that make no character become U+FFFD, unless a cut left them at the end."""
    text = html_to_unicode(content_type, body, url=url)[1]
    return text.removesuffix("\ufffd") if cut else text


def load_codecs() -> None:
    """w3lib asks Python what an unusual label means, and Python imports a codec to answer."""
    for codec in pkgutil.iter_modules(encodings.__path__):
        with suppress(LookupError):  # Some exist only on Windows.
            codecs.lookup(codec.name)


def _xml_encoding(body: bytes, content_type: str) -> str | None:
    declaration = (media_type(content_type) or "").endswith("xml") and _XML_DECLARATION.match(body)
    return html_body_declared_encoding(declaration[0]) if declaration else None
