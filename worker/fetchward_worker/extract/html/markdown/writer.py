"""The text while it is being written: the current paragraph, and the lists, quotes and cells around it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from fetchward_worker.conversion import Source
from fetchward_worker.extract.html.links import Links
from fetchward_worker.extract.html.markdown.allowance import Allowance
from fetchward_worker.extract.html.markdown.anchors import Anchors
from fetchward_worker.extract.html.markdown.escaping import escape_line
from fetchward_worker.extract.html.markdown.icons import Icons
from fetchward_worker.extract.html.markdown.paragraph import Paragraph
from fetchward_worker.extract.html.markdown.tables import Grid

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
    numbering: str | None = None  # Of a list in letters or Roman numerals.
    grid: Grid | None = None
    title: list[str] | None = None  # A heading's words, without markup.


class Writer:
    def __init__(self, links: Links, source: Source, page_size: int) -> None:
        self.links, self.plain = links, source.format == "text"
        self.writes_urls = source.links and not self.plain
        self.paragraph = Paragraph(self.plain)
        self.frame = Frame("page")
        self.allowance = Allowance(page_size)
        self.anchors = Anchors()
        self.icons = Icons()
        self.card: str | None = None  # The target of a link that is waiting for its heading.
        self._depth = 0

    def is_deep(self, limit: int = _MAX_FRAMES) -> bool:
        return self._depth >= limit

    def flush(self) -> None:
        """End the paragraph."""
        if not self.paragraph.pieces or not (text := self.paragraph.take(self.frame.title)):
            return
        if self.frame.flat:
            self.frame.blocks += filter(None, map(str.strip, text.split("\n")))
        elif "\n" not in text:
            self.emit(text if self.plain else escape_line(text))
        else:
            lines = filter(None, map(str.strip, text.split("\n")))
            self.emit("\n".join(lines) if self.plain else "  \n".join(map(escape_line, lines)))

    def emit(self, block: str) -> None:
        """Add a block of text, which the waiting anchors then lead to."""
        self.frame.blocks.append(self.anchors.mark(block) if self.anchors.waiting and not self.frame.flat else block)

    def emit_whole(self, container: str) -> None:
        """Add a list, an item, a quote or a table, whose own blocks have their anchors."""
        if container:
            self.frame.blocks.append(container)

    def counted(self, url: str | None) -> str | None:
        """A URL that is to be written. A long <base> is repeated in every one."""
        self.allowance.spend(len(url or ""))
        return url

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
