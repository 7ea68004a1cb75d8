"""The cache of a process that fetches for itself."""

import sys
import threading
import time
from collections import OrderedDict
from typing import NamedTuple

import msgspec

from fetchward_worker.pipeline.cache import Entry
from fetchward_worker.pipeline.document import Document
from fetchward_worker.settings import Settings

_MAX_BYTES = 64 * 2**20  # The memory is the host program's.
_ENTRY_BYTES, _OBJECT_FACTOR = 2000, 5  # Small objects take several times the size of their JSON.


class _Kept(NamedTuple):
    document: Document
    size: int
    expiry: float


class _Latest(NamedTuple):
    version: str
    fresh_until: float
    expiry: float


class MemoryCache:
    """Thread-safe. The documents that were used longest ago go first."""

    def __init__(self, settings: Settings) -> None:
        self._ttl, self._max_bytes = settings.cache_ttl, min(settings.cache_bytes, _MAX_BYTES)
        self._documents: OrderedDict[tuple[str, str], _Kept] = OrderedDict()  # By key and version.
        self._latest: dict[str, _Latest] = {}
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: str, version: str | None, span: range | None) -> Entry | None:
        with self._lock:
            now = self._trim()
            is_fresh = False
            if version is None:
                if (latest := self._latest.get(key)) is None or latest.expiry <= now:
                    return None
                version, is_fresh = latest.version, latest.fresh_until > now
            if (kept := self._documents.pop((key, version), None)) is None:
                return None
            self._documents[key, version] = kept._replace(expiry=now + self._ttl)
            return Entry(kept.document, is_fresh)

    def put(self, key: str, document: Document, fresh_for: float | None) -> None:
        rest = msgspec.structs.replace(document, extraction=msgspec.structs.replace(document.extraction, text=""))
        size = _ENTRY_BYTES + sys.getsizeof(document.text()) + _OBJECT_FACTOR * len(msgspec.json.encode(rest))
        with self._lock:
            self._forget(key, document.version)
            self._latest.pop(key, None)
            if size <= self._max_bytes:
                now = time.monotonic()
                self._documents[key, document.version] = _Kept(document, size, now + self._ttl)
                self._bytes += size
                if fresh_for is not None:
                    self._latest[key] = _Latest(document.version, now + fresh_for, now + self._ttl)
            self._trim()

    def drop(self, key: str) -> None:
        with self._lock:
            self._latest.pop(key, None)

    def _trim(self) -> float:
        now = time.monotonic()
        while self._documents:
            name, oldest = next(iter(self._documents.items()))
            if oldest.expiry > now and self._bytes <= self._max_bytes:
                break
            self._forget(*name)
        return now

    def _forget(self, key: str, version: str) -> None:
        if kept := self._documents.pop((key, version), None):
            self._bytes -= kept.size
        if key in self._latest and self._latest[key].version == version:
            del self._latest[key]
