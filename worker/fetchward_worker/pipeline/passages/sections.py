"""A text's passages, with the headings over each."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fetchward.page import shortened
from fetchward_worker.pipeline.passages.ranking import GROUP, HEADING, OUTER_HEADING, TABLE_HEAD, Context
from fetchward_worker.pipeline.passages.splitting import Passage, Splitter

Heading = tuple[int, str, int]  # Its level, its words and its offset.

_MAX_TITLE = 60
_MAX_TITLES = 2  # In a label: the innermost.


class Sections:
    def __init__(self, splitter: Splitter, outline: Sequence[Heading]) -> None:
        self.passages: list[Passage] = []
        self.contexts: list[Context] = []
        self.groups: list[range] = []
        self._paths: list[list[Heading]] = []  # For each passage.
        # The page's title tells no passage from another.
        is_titled = len(outline) > 1 and outline[0][0] < outline[1][0]
        self._title = outline[0] if is_titled else None
        for path, start, end in _sections(outline, len(splitter.text)):
            first = len(self.passages)
            self.passages += splitter.passages(start, end)
            numbers = range(first, len(self.passages))
            self._paths += [path] * len(numbers)
            self.groups += [numbers[at : at + GROUP] for at in range(0, len(numbers), GROUP)]
            self.contexts += [Context(title, numbers, HEADING) for _, title, _ in path[-1:]]
            self.contexts += [Context(each[1], numbers, OUTER_HEADING) for each in path[:-1] if each != self._title]
        for head, run in groupby(range(len(self.passages)), lambda number: self.passages[number].head):
            if head and (rows := list(run)):
                self.contexts.append(Context(head, range(rows[0], rows[-1] + 1), TABLE_HEAD))

    def headings(self, number: int) -> str:
        """Those over a passage, but for one with which it starts."""
        above = [each for each in self._paths[number] if each[2] < self.passages[number].start]
        titles = [
            shortened(each[1], _MAX_TITLE) for each in above if each != self._title or len(self._paths[number]) == 1
        ]
        return " > ".join(titles[-_MAX_TITLES:])


def _sections(outline: Sequence[Heading], length: int) -> Iterator[tuple[list[Heading], int, int]]:
    """Each stretch between two headings, under all that are open. A parser wrote the offsets, so they may be wrong."""
    path: list[Heading] = []
    start = 0
    for heading in outline:
        level, _, offset = heading
        if start <= offset <= length:
            yield path, start, offset
            path, start = [*(each for each in path if each[0] < level), heading], offset
    yield path, start, length
