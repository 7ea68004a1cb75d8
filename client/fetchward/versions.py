"""Which version of a page a caller is reading, so that its later windows come from the same text."""

import re
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from itertools import product

from fetchward.options import Request
from fetchward.page import Outcome, Page
from fetchward_policy import FetchError, parse_url

_MAX_REMEMBERED, _MAX_PASSAGES = 10_000, 50
_LABEL = re.compile(r"^\[start=([0-9]{1,16})\]", re.MULTILINE)  # Of a passage in an answer.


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
            keys = product(self._starts(start), _spellings(request.url), (request.variant, None))
            with self._lock:
                shown = next(filter(None, map(self._shown.get, keys)), None)
            if shown:
                return replace(request, url=shown[0] if self._any_start else request.url).changed(version=shown[1])
        return request

    def remember(self, request: Request, page: Outcome) -> None:
        if not (isinstance(page, Page) and page.version):
            return
        whole, bare = _spellings(request.url)
        # To a script a fragment may name another page. A model often goes on with the URL in the header.
        urls = [whole] if page.rendered and whole != bare else [bare, page.url]
        variant = None if page.extraction == "plain" else request.variant  # `raw` and `format` change nothing there.
        is_answer = self._any_start and request.options["query"]
        passages = map(int, _LABEL.findall(page.content)[:_MAX_PASSAGES] if is_answer else ())
        with self._lock:
            for key in product(self._starts(page.next_start, *passages), urls, [variant]):
                self._shown.pop(key, None)
                if not page.is_whole:
                    self._shown[key] = request.url, page.version
            while len(self._shown) > _MAX_REMEMBERED:
                self._shown.popitem(last=False)

    def _starts(self, *named: int | None) -> list[int | None]:
        """The very starts that a result named come first. None stands for any other."""
        return [*filter(None, named), *([None] if self._any_start else [])]


def _spellings(url: str) -> tuple[str, str]:
    """With its fragment, and without."""
    bare, mark, fragment = url.partition("#")
    with suppress(FetchError):  # The fetch itself reports it.
        bare = parse_url(bare).href
    return bare + mark + fragment, bare
