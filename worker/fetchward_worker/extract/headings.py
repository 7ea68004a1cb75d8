"""A text's headings, within what an outline may hold."""

from collections import Counter
from collections.abc import Iterable

from fetchward.page import shortened
from fetchward_worker.conversion import MAX_HEADINGS

Heading = tuple[int, str, int]  # Its level, its words and its offset.

_MAX_TITLE = 200


def as_outline(headings: Iterable[Heading]) -> list[Heading]:
    """Without the deepest levels, while there are too many. The last that remains is thinned evenly."""
    titled = [(level, shortened(title, _MAX_TITLE), offset) for level, title, offset in headings if title]
    counts = Counter(level for level, _, _ in titled)
    while counts.total() > MAX_HEADINGS and counts.total() - counts[max(counts)] > 1:  # A lone title is no outline.
        del counts[max(counts)]
    kept = [heading for heading in titled if heading[0] in counts]
    return kept[:: -(-len(kept) // MAX_HEADINGS) or 1]
