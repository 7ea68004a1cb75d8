"""The text while it is being written: the current paragraph, and the lists, quotes and cells around it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from fetchward_worker.extract.html.links import Links
from fetchward_worker.extract.html.markdown.escaping import escape_line
from fetchward_worker.extract.html.markdown.paragraph import Paragraph
from fetchward_worker.extract.html.markdown.tables import Allowance, Grid

Ending: TypeAlias = Callable[[], None] | None

_MAX_FRAMES = 24  # Deeper lists and quotes are written flat, since every level adds to every line.


def written() -> None:
    """The ending of a rule that has dealt with all of its element, so that the walk does not go in."""


@dataclass(slots=True)
class Frame:
    """The page, a list, an item, a quote, a table, a cell or a heading."""

    kind: str
    flat: bool = False  # In a cell or a heading, where Markdown has no blocks.
    blocks: list[str] = field(default_factory=list)
    number: int | None = None  # Of a list's next item.
    step: int = 1
    grid: Grid | None = None


class Writer:
    def __init__(self, links: Links, plain: bool) -> None:
        self.links, self.plain = links, plain
        self.paragraph = Paragraph(plain)
        self.frame = Frame("page")
        self.allowance = Allowance()
        self.card: str | None = None  # The target of a link that is waiting for its heading.
        self._depth = 0

    def is_deep(self, limit: int = _MAX_FRAMES) -> bool:
        return self._depth >= limit

    def flush(self) -> None:
        """End the paragraph."""
        if not self.paragraph.pieces or not (text := self.paragraph.take()):
            return
        if self.frame.flat:
            self.frame.blocks += filter(None, map(str.strip, text.split("\n")))
        elif "\n" not in text:
            self.frame.blocks.append(text if self.plain else escape_line(text))
        else:
            lines = filter(None, map(str.strip, text.split("\n")))
            self.frame.blocks.append("\n".join(lines) if self.plain else "  \n".join(map(escape_line, lines)))

    def emit(self, block: str) -> None:
        if block:
            self.frame.blocks.append(block)

    def open(self, frame: Frame, finish: Callable[[list[str]], None]) -> Callable[[], None]:
        """Write into a new frame until the ending is called. `finish` then gets its blocks."""
        self.flush()
        outer, self.frame = self.frame, frame
        frame.flat |= outer.flat
        self._depth += 1

        def ending() -> None:
            self.flush()
            self.frame = outer
            self._depth -= 1
            finish(frame.blocks)

        return ending
