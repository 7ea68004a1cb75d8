"""How a document lies in the cache: under which key, and in chunks, so that a window costs only its own size."""

import hashlib
from pathlib import Path

import msgspec

from fetchward import __version__
from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import AdmittedUrl, Policy
from fetchward_worker.pipeline.document import Document, Provenance
from fetchward_worker.settings import Settings

PREFIX = "fetchward:cache:"
_CHUNK = 2**14  # Characters.


class Keys:
    """Workers share entries only if their release and all their settings are the same."""

    def __init__(self, settings: Settings) -> None:
        roots = Path(settings.ca_file).read_bytes() if settings.ca_file else b""
        self._salt = hashlib.sha256(msgspec.json.encode([__version__, settings, roots])).digest()
        self._is_on = settings.cache_ttl > 0

    def of(self, request: Request, url: AdmittedUrl) -> str | None:
        subject = f"{request.raw} {request.format} {url.href}".encode()
        return hashlib.sha256(self._salt + subject).hexdigest() if self._is_on else None


def entry(document: Document) -> list[bytes]:
    chunks = (document.text[start : start + _CHUNK].encode() for start in range(0, len(document.text), _CHUNK))
    return [msgspec.json.encode(document.provenance), *chunks]


def window_fields(start: int, size: int) -> list[str]:
    return ["provenance", *map(str, range(start // _CHUNK, (start + size - 1) // _CHUNK + 1))]


def window(fields: list[bytes | None], request: Request, size: int, policy: Policy) -> Page | None:
    """The page in the values of `window_fields`, or None if the entry has gone. Every hop is admitted again."""
    stored, *chunks = fields
    if stored is None:
        return None
    provenance = msgspec.json.decode(stored, type=Provenance)
    for hop in (*provenance.redirects, provenance.url):
        policy.admit(hop, request.allow_hosts)
    offset = request.start % _CHUNK
    content = b"".join(filter(None, chunks)).decode()[offset : offset + size]
    return provenance.page(request.start, content, cached=True)
