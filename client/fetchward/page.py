"""What a fetch returns."""

from dataclasses import dataclass
from typing import Literal

from fetchward_policy import FetchError

ExtractionMode = Literal["readability", "raw-html", "plain"]


@dataclass(frozen=True)
class Page:
    """One window of a page's text. `str(page)` is what a model should read."""

    url: str  # After redirects, without a fragment.
    truncated: bool  # Text is missing after the content's end.
    extraction: ExtractionMode
    content: str
    next_start: int | None  # The `start` of the next window.
    total_chars: int
    title: str | None = None
    status: int = 200
    content_type: str = "text/html"
    redirects: tuple[str, ...] = ()  # The URLs left behind.
    cached: bool = False

    def __str__(self) -> str:
        header = f"url: {self.url}\ntruncated: {str(self.truncated).lower()}\nextraction: {self.extraction}\n\n"
        if self.next_start is None:
            return header + self.content
        left = self.total_chars - self.next_start
        return f"{header}{self.content}\n\n[{left} more characters: fetch again with start={self.next_start}]"


Outcome = Page | FetchError


def unwrap(outcome: Outcome) -> Page:
    if isinstance(outcome, FetchError):
        raise outcome
    return outcome
