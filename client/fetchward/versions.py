"""Which version of a page a caller is reading, so that its later windows come from the same text."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace

from fetchward.options import Request
from fetchward.page import Outcome, Page
from fetchward_policy import FetchError, parse_url

_MAX_REMEMBERED = 10_000


class Versions:
    """Thread-safe, and bounded.

    A tool has one reader, who may jump to any start. A client is shared by many, so with `any_start` off it sends a
    version only with the very `next_start` that came with it.
    """

    def __init__(self, any_start: bool = False) -> None:
        self._any_start = any_start
        self._shown: OrderedDict[object, tuple[str, str]] = OrderedDict()  # The URL as asked, and the version.
        self._lock = threading.Lock()

    def pin(self, request: Request) -> Request:
        """The request, with the version that it goes on from if there is one."""
        if (start := request.options["start"]) and not request.options["version"]:
            whole, bare = _spellings(request.url)
            with self._lock:
                shown = self._shown.get(self._key(whole, request, start))
                shown = shown or self._shown.get(self._key(bare, request, start))
            if shown:
                return replace(request, url=shown[0] if self._any_start else request.url).changed(version=shown[1])
        return request

    def remember(self, request: Request, page: Outcome) -> None:
        if not (isinstance(page, Page) and page.version and (self._any_start or page.next_start)):
            return
        whole, bare = _spellings(request.url)
        # To a script a fragment may name another page. A model often goes on with the URL in the header.
        urls = [whole] if page.rendered and whole != bare else [bare, page.url]
        with self._lock:
            for key in (self._key(url, request, page.next_start) for url in urls):
                self._shown.pop(key, None)
                if not page.is_whole:
                    self._shown[key] = request.url, page.version
            while len(self._shown) > _MAX_REMEMBERED:
                self._shown.popitem(last=False)

    def _key(self, url: str, request: Request, start: int | None) -> object:
        return url, request.variant, None if self._any_start else start


def _spellings(url: str) -> tuple[str, str]:
    """With its fragment, and without."""
    bare, mark, fragment = url.partition("#")
    with suppress(FetchError):  # The fetch itself reports it.
        bare = parse_url(bare).href
    return bare + mark + fragment, bare
