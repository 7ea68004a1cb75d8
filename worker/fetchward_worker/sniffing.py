"""Whether bytes are text, by the MIME Sniffing standard (section 7). It tells nothing else, and least of all HTML."""

import re

SNIFFED_BYTES = 1445

_BYTE_ORDER_MARKS = (b"\xfe\xff", b"\xff\xfe", b"\xef\xbb\xbf")
_BINARY = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]|\A%PDF-")


def is_text(body: bytes | bytearray) -> bool:
    return body.startswith(_BYTE_ORDER_MARKS) or not _BINARY.search(body, 0, SNIFFED_BYTES)
