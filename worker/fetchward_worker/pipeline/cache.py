"""The cache: the interface of its store, and the rules that hold for every store."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from fetchward import __version__
from fetchward.options import Request
from fetchward_policy import AdmittedUrl, FetchError, Policy, fragment_of
from fetchward_worker.pipeline.document import Document
from fetchward_worker.settings import Settings


class Entry(NamedTuple):
    document: Document
    is_fresh: bool


class Cache(Protocol):
    """Documents by key and version, and each key's latest version. It keeps each for `cache_ttl`, if it has room."""

    def get(self, key: str, version: str | None, span: range | None) -> Entry | None:
        """That version, or the latest. A document that is read is kept for another `cache_ttl`.

        Of its text only `span` is needed, if that is given. Only the latest can be fresh.
        """

    def put(self, key: str, document: Document, fresh_for: float | None) -> None:
        """Keeps a document as the key's latest. With `fresh_for` None the key has none, and only a version reads it."""

    def drop(self, key: str) -> None:
        """The key has no latest version any more."""


class Keys(NamedTuple):
    static: str
    rendered: str  # Scripts see the fragment, and get only what the call's host lists allow.


@dataclass(frozen=True)
class Lookup:
    hit: Document | None = None
    stale: Document | None = None  # It answers if the origin says that it has not changed.


class CacheRules:
    def __init__(self, settings: Settings) -> None:
        # Workers share entries only if their release, their settings and their trusted authorities are the same.
        roots = [Path(path).read_bytes() for path in (settings.ca_file, os.environ.get("SSL_CERT_FILE")) if path]
        unrelated = {"teams": ()}
        self._salt = _digest(b"", [__version__, msgspec.structs.asdict(settings) | unrelated, roots]).encode()
        self._ttl = settings.cache_ttl

    def keys(self, request: Request, url: AdmittedUrl) -> Keys:
        static, options = _digest(self._salt, [url.href, request.variant]), request.options
        host_lists = options["allow_hosts"], options["deny_hosts"] or None, options["private_hosts"]
        return Keys(static, _digest(static.encode(), [fragment_of(request.url), host_lists]))

    def look_up(self, cache: Cache, keys: Keys, request: Request, policy: Policy, span: range | None) -> Lookup:
        version = request.options["version"]
        if not self._ttl or (request.options["fresh"] and not version):
            return Lookup()
        for key in keys:
            entry = cache.get(key, version, span)
            if entry is None or not _is_admitted(entry.document, policy):
                continue
            document = entry.document
            # A later window must fit the earlier ones, which matters more than its age.
            goes_on = request.options["start"] and (document.lifetime or document.is_paged)
            if entry.is_fresh or version or goes_on:
                return Lookup(hit=document)
            if document.validators:
                whole = entry if span is None else cache.get(key, document.version, None)
                return Lookup(stale=whole.document if whole and _is_admitted(whole.document, policy) else None)
        return Lookup()

    def store(self, cache: Cache, keys: Keys, document: Document, is_shown_whole: bool) -> None:
        """A text that was shown in part is kept for its later windows, whatever its origin says."""
        if not self._ttl:
            return
        ran_scripts = any(hop.ran_scripts for hop in document.hops)
        key, other = (keys.rendered, keys.static) if ran_scripts else (keys.static, keys.rendered)
        cache.drop(other)
        fresh_for = None if document.lifetime is None else min(document.lifetime, self._ttl)
        is_reusable = fresh_for is not None and (fresh_for > 0 or document.validators)
        if is_reusable or not is_shown_whole:
            cache.put(key, msgspec.structs.replace(document, is_paged=not is_shown_whole), fresh_for)
        else:
            cache.drop(key)

    def version(self, text: str) -> str:
        """The same for the same text on every worker, and not to be guessed by anyone who lacks that text."""
        return hashlib.sha256(b"fetchward version " + text.encode()).hexdigest()[:24]


def _is_admitted(document: Document, policy: Policy) -> bool:
    """Whether this call could have made every hop. If not it is a miss, so its error tells nothing of the cache."""
    try:
        return all(policy.opens(policy.admit(hop.url).host) or not hop.private for hop in document.hops)
    except FetchError:
        return False


def _digest(salt: bytes, subject: object) -> str:
    return hashlib.sha256(salt + msgspec.json.encode(subject)).hexdigest()
