"""The URLs that a model may ask for: those that it was given, and those that pages have shown it.

The model chooses where a window starts and ends, so it could cut a link into a URL of its own making. Hence no
pattern reads a word that touches a cut, and a window shows no URL that the whole text does not.
"""

import html
import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from itertools import islice

from fetchward.options import Request
from fetchward.page import Page
from fetchward_policy import FetchError, Reason, fragment_of, parse_url

MAX_LEARNED = 100_000  # Past this, the URL that was shown longest ago is forgotten.
MAX_PER_WINDOW = 20_000

_GAP = r'\s<>"`'  # What ends a word.
_AFTER_FIRST_WORD = re.compile(rf"[{_GAP}].*", re.DOTALL)
_BEFORE_LAST_WORD = re.compile(rf".*[{_GAP}]", re.DOTALL)

_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[!#-'*-/:;=?@^_{-~]"  # JSON's and Markdown's.
_ENCODED = re.compile(rf"{_ESCAPE}|&#?\w{{1,32}};")
_CLOSING_PUNCTUATION = ".,;:!?'*_~"


def _written_out(stops: str) -> str:
    """An absolute URL, with brackets only in pairs, up to one of `stops`."""
    plain = rf"(?:[^{_GAP}{stops}()\[\]\\]|{_ESCAPE})"
    return rf"((?i:https?):(?:\\?/){{2}}(?:{plain}|\({plain}*+\)|\[{plain}*+\])++)"


# No quantifier gives anything back, so each of these reads a text in linear time.
_LINKS = re.compile(
    rf"\]\(((?:[^{_GAP}()]|\([^{_GAP}()]*+\))++)(?=[)\s])"  # Markdown. A site's own may be relative.
    # HTML source. An answer's passages stand on lines of their own, so no attribute may span two.
    rf"""|(?<=\s)(?:href|src)(?=[ \t]*+=[ \t]*+(?:"([^"\n]*+)"|'([^'\n]*+)'|([^{_GAP}']++)))""",
    re.IGNORECASE,
)
# In prose and data, a comma or a quote may belong to a URL or follow it. Both readings count.
_IN_TEXT = [re.compile(_written_out(stops)) for stops in ("", r",;'|*\x80-\U0010ffff")]


class KnownUrls:
    """Thread-safe. It keeps digests, so a long URL costs no more than a short one."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given: set[bytes] = set()
        self._learned: OrderedDict[bytes, None] = OrderedDict()
        self._lock = threading.Lock()
        self.allow(given)

    def allow(self, urls: Iterable[str]) -> None:
        """Adds URLs that are never forgotten."""
        if isinstance(urls, str):
            raise Reason.BAD_OPTION.error(problem="known_urls takes several URLs, not one string")
        digests = [_digest(href) for url in urls for href in _given(url)]
        with self._lock:
            self._given.update(digests)

    def admit(self, request: Request) -> Request:
        """The request with its URL as it was compared, since the model's own spelling could hold anything.

        A script can read a fragment, so one that was not seen only says where to open the text.
        """
        bare, *whole = _spellings(request.url)
        if not (self._knows(bare) or self._knows(bare.replace("https:", "http:", 1))):  # That is tried as https too.
            raise Reason.URL_NOT_SEEN.error()
        if whole and self._knows(whole[0]):
            return replace(request, url=whole[0])
        return replace(request, url=bare).changed(anchor=fragment_of(request.url))

    def learn(self, page: Page, start: int) -> None:
        """`start` is what the model asked for."""
        is_clean = self._knows(_clean_start(page, start)) or any(each.start == start for each in page.outline)
        digests = [_digest(href) for href in shown_urls(page, 0 if is_clean else start)]
        if page.content[-1:].isspace():
            digests.append(_digest(_clean_start(page, page.next_start)))
        with self._lock:
            for digest in digests:
                self._learned[digest] = None
                self._learned.move_to_end(digest)
            while len(self._learned) > MAX_LEARNED:
                self._learned.popitem(last=False)

    def _knows(self, text: str) -> bool:
        with self._lock:
            return (digest := _digest(text)) in self._given or digest in self._learned


def _clean_start(page: Page, start: int | None) -> str:
    """What is remembered, beside the URLs, of a place in a text that follows white space."""
    return f"{page.version} {start}"


def shown_urls(page: Page, start: int) -> Iterator[str]:
    """The page's own URLs, and those in its content, which stands at `start` in the whole text."""
    text = page.content
    if start:
        text = found[0] if (found := _AFTER_FIRST_WORD.search(text)) else ""
    if page.truncated:
        text = found[0] if (found := _BEFORE_LAST_WORD.match(text)) else ""
    text = "\n".join([text, *page.notes])
    for reference in islice(dict.fromkeys([page.url, page.next_page or "", *_references(text)]), MAX_PER_WINDOW):
        with suppress(FetchError):
            yield from _spellings(reference, page.url)


def _spellings(url: str, base: str | None = None) -> list[str]:
    """Without its fragment, and with it if it has one."""
    href, fragment = parse_url(url, base).href, fragment_of(url)
    return [href, f"{href}#{fragment}"] if fragment else [href]


def _references(text: str) -> Iterator[str]:
    for found in _LINKS.finditer(text):
        yield _decoded("".join(found.groups("")))
    for url in dict.fromkeys(url for pattern in _IN_TEXT for url in pattern.findall(text)):
        for reading in (url, _decoded(url)):
            yield from (reading, reading.rstrip(_CLOSING_PUNCTUATION))


def _decoded(reference: str) -> str:
    def character(found: re.Match[str]) -> str:
        if found[0].startswith("&"):
            return html.unescape(found[0])
        return chr(int(found[0][2:], 16)) if len(found[0]) > 2 else found[0][1]

    return _ENCODED.sub(character, reference)


def _given(url: str) -> list[str]:
    try:
        return _spellings(url)
    except FetchError:
        raise Reason.BAD_OPTION.error(problem=f"known_urls holds {url!a:.100}, which is not a whole URL") from None


def _digest(href: str) -> bytes:
    return sha256(href.encode()).digest()
