"""What a fetch returns, and how a model reads it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from fetchward_policy import FetchError

ExtractionMode = Literal["readability", "raw-html", "plain"]

_OUTLINE_SHARE = 20  # The outline after a window takes a twentieth of its size.
_MAX_NOTED = 100  # Characters of a heading or a name in a note.


@dataclass(frozen=True)
class Heading:
    level: int  # From 1 to 6.
    title: str
    start: int  # The `start` of a window that opens with it.


@dataclass(frozen=True)
class Page:
    """A window on a page's text, or the answer to a query. `str(page)` is what a model should read."""

    url: str  # After redirects, without a fragment.
    truncated: bool  # Text is missing after the content's end.
    extraction: ExtractionMode
    content: str
    next_start: int | None  # The `start` of the next window.
    total_chars: int
    title: str | None = None
    status: int = 200
    content_type: str = "text/html"
    redirects: tuple[str, ...] = ()  # The URLs that led here.
    cached: bool = False
    start: int = 0  # Where the content stands in the whole text.
    version: str | None = None  # Names the whole text. Windows of one version belong together.
    outline: tuple[Heading, ...] = ()  # Of the whole text.
    author: str | None = None
    published: str | None = None  # ISO 8601, like the next.
    modified: str | None = None
    next_page: str | None = None
    rendered: bool = False  # The page's scripts were run.
    notes: tuple[str, ...] = ()  # What else the worker wants a reader to know, a line each.

    def __str__(self) -> str:
        return self.text()

    def text(self, show_version: bool = False) -> str:
        """The header, the content and the notes. `show_version` is for callers that nothing remembers it for."""
        header = f"url: {self.url}\ntruncated: {str(self.truncated).lower()}\nextraction: {self.extraction}\n\n"
        notes = [*self._citation(), *self.notes, *self._outline_of_rest(), *self._way_on(show_version)]
        return header + self.content + "\n".join(["\n", *(f"[{note}]" for note in notes)] if notes else [])

    @property
    def is_whole(self) -> bool:
        """Whether the content is all the text that there is."""
        return self.start == 0 and len(self.content) == self.total_chars

    def _citation(self) -> list[str]:
        facts = {
            "author": self.author and shortened(self.author),
            "published": self.published,
            "modified": self.modified,
        }
        known = "; ".join(f"{name}: {value}" for name, value in facts.items() if value)
        return [note for note in (known, self.next_page and f"next page: {self.next_page}") if note]

    def _outline_of_rest(self) -> list[str]:
        if self.start or self.next_start is None:
            return []
        rest = [heading for heading in self.outline if heading.start >= self.next_start]
        return outline_lines(rest, len(self.content) // _OUTLINE_SHARE)

    def _way_on(self, show_version: bool) -> list[str]:
        version = f" version={self.version}" if show_version and self.version else ""
        if self.next_start is not None:
            left = self.total_chars - self.next_start
            return [f"{left} more characters: fetch again with start={self.next_start}{version}"]
        return [f"With any start, give{version}"] if version and not self.is_whole else []


def outline_lines(headings: Sequence[Heading], size: int) -> list[str]:
    """A line for each heading, in about `size` characters. The deepest levels go first."""
    lines = {each: f"start={each.start} {'#' * each.level} {shortened(each.title)}" for each in headings}
    shown: list[Heading] = []
    left = size
    for level in sorted({heading.level for heading in headings}):
        group = [heading for heading in headings if heading.level == level]
        needed = sum(len(lines[heading]) + 3 for heading in group)
        if needed > left:
            if left > size / 2:  # The levels above say too little, so an even sample of this one is added.
                for heading in group[:: math.ceil(needed / left)]:
                    left -= len(lines[heading]) + 3
                    if left >= 0:
                        shown.append(heading)
            break
        shown += group
        left -= needed
    return [lines[heading] for heading in sorted(shown, key=lambda heading: heading.start)]


def shortened(text: str, limit: int = _MAX_NOTED) -> str:
    """Cut between words where one could be a URL, since a part of a URL is another URL."""
    if len(text) <= limit:
        return text
    start, _, last_word = text[: limit - len(" …")].rpartition(" ")
    return f"{start if start or ':' in last_word else last_word} …"


Outcome = Page | FetchError


def unwrap(outcome: Outcome) -> Page:
    if isinstance(outcome, FetchError):
        raise outcome
    return outcome
