"""The cache in Redis. A text lies there in chunks, so that a window costs only its own size."""

from collections.abc import Callable, Container
from typing import Literal

import msgspec
from msgspec.structs import replace

from fetchward_worker.pipeline.cache import Entry
from fetchward_worker.pipeline.document import Document

CHUNK = 16_300  # Characters. In ASCII that just fits one of the sizes of Redis's allocator.
_DOCUMENTS = msgspec.json.Decoder(Document)


class RedisCache:
    """One job's view of the cache. What it writes goes to Redis in the step that ends the fetch.

    `present` has the keys that Redis knew when the job began, so that a miss costs no round trip.
    """

    def __init__(self, read: Callable[[dict[str, object]], list[bytes]], present: Container[str]) -> None:
        self._read, self._present = read, present
        self.dropped: list[str] = []
        self.stored: dict[str, object] | Literal[False] = False
        self.payloads: list[bytes] = []

    def get(self, key: str, version: str | None, span: range | None) -> Entry | None:
        if key not in self._present:
            return None
        first, last = (span.start // CHUNK, (span.stop - 1) // CHUNK) if span else (0, False)
        if not (found := self._read({"key": key, "version": version or False, "first": first, "last": last})):
            return None
        is_fresh, stored, *chunks = found
        document = _DOCUMENTS.decode(stored)
        extraction = replace(document.extraction, text=b"".join(chunks).decode())
        return Entry(replace(document, extraction=extraction, offset=first * CHUNK), bool(is_fresh))

    def put(self, key: str, document: Document, fresh_for: float | None) -> None:
        text, rest = document.text(), replace(document, extraction=replace(document.extraction, text=""))
        self.drop(key)
        self.stored = {"key": key, "version": document.version, "fresh_for": False if fresh_for is None else fresh_for}
        chunks = (text[start : start + CHUNK].encode() for start in range(0, len(text), CHUNK))
        self.payloads = [msgspec.json.encode(rest), *chunks]

    def drop(self, key: str) -> None:
        self.dropped.append(key)

    def give_up_storing(self) -> None:
        self.stored, self.payloads = False, []
