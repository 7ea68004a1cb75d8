"""A page's whole text, and all that is known of it. It does not depend on what a call wants to see."""

import msgspec

from fetchward_worker.conversion import Extraction
from fetchward_worker.net.redirects import Hop


class Document(msgspec.Struct, frozen=True):
    """All but `extraction` is the worker's own word, so a page cannot forge its header."""

    extraction: Extraction
    hops: tuple[Hop, ...]  # The last gave the text.
    status: int
    content_type: str
    version: str
    total_chars: int
    next_page: str | None = None
    fragment: str | None = None  # The last that a redirect gave.
    rendered: bool = False
    notes: tuple[str, ...] = ()
    validators: dict[str, list[str]] = {}  # The headers that a conditional request needs.
    is_paged: bool = False  # The call that fetched it got only a part.
    offset: int = 0  # A cache may give only the part of the text that was asked for, which then starts here.

    @property
    def url(self) -> str:
        return self.hops[-1].url

    @property
    def lifetime(self) -> float | None:
        """Seconds for which it may answer a new call, or None if it may not be stored. The strictest hop decides."""
        lifetimes = [hop.lifetime for hop in self.hops if hop.lifetime is not None]
        return min(lifetimes) if len(lifetimes) == len(self.hops) else None

    def text(self, start: int = 0, end: int | None = None) -> str:
        return self.extraction.text[start - self.offset : None if end is None else end - self.offset]
