"""The cache in Redis. A text lies there in chunks, so that a window costs only its own size."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from fetchward_worker.pipeline.cache import Entry
from fetchward_worker.pipeline.document import Document

PREFIX = "fetchward:cache:"
_CHUNK = 2**14  # Characters.
_DOCUMENTS = msgspec.json.Decoder(Document)

# From a key, a version and the first and last chunk (-1 for all): whether it is fresh, the document, and the chunks.
Read = Callable[[str, str | None, int, int], list[bytes]]


class RedisCache:
    """One job's view of the cache. What it writes goes to Redis with the job's result, in the same step."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self.dropped: list[str] = []
        self.stored: dict[str, object] | None = None
        self.fields: list[bytes] = []

    def get(self, key: str, version: str | None, span: range | None) -> Entry | None:
        first, last = (span.start // _CHUNK, (span.stop - 1) // _CHUNK) if span else (0, -1)
        if not (found := self._read(key, version, first, last)):
            return None
        is_fresh, stored, *chunks = found
        document = _DOCUMENTS.decode(stored)
        extraction = replace(document.extraction, text=b"".join(chunks).decode())
        return Entry(replace(document, extraction=extraction, offset=first * _CHUNK), bool(is_fresh))

    def put(self, key: str, document: Document, fresh_for: float | None) -> None:
        text, rest = document.text(), replace(document, extraction=replace(document.extraction, text=""))
        self.dropped.append(key)
        self.stored = {"key": key, "version": document.version, "fresh_for": False if fresh_for is None else fresh_for}
        self.fields = [
            msgspec.json.encode(rest),
            *(text[at : at + _CHUNK].encode() for at in range(0, len(text), _CHUNK)),
        ]

    def drop(self, key: str) -> None:
        self.dropped.append(key)
