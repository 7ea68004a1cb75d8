"""The visible text that is left out of the main content. A query falls back on it, and a note may tell of it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from fetchward_worker.conversion import MAX_REST, Extraction
from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.locate.boxes import Box, lay_out
from fetchward_worker.extract.html.tree import Element, discard, text_of

_PROSE = 100  # Bytes outside links, from which a block is prose.
# A reader is told of prose that is left out if it has this many characters, or a few hundred and this share.
_MUCH, _SOME, _SHARE = 2000, 500, 0.25


class Rest:
    def __init__(self) -> None:
        self._lines: dict[str, int] = {}  # Each once, with its characters of prose.

    def add(self, blocks: Iterable[Box]) -> None:
        for block in blocks:
            if block.tag == "table":
                self._lines |= dict.fromkeys(_rows(block.element), 0)
            elif block.size - block.linked >= _PROSE:
                line = one_line(block.text)
                self._lines[line] = len(line)
            elif block.linked < block.size or block.size >= _PROSE:
                self._lines[one_line(block.text)] = 0

    def take(self, root: Element, parts: list[Element]) -> None:
        """Move parts out of a cleaned tree. Any that cleaning took away with a hidden ancestor stay unseen."""
        for part in parts:
            if root in part.iterancestors("html"):
                if layout := lay_out(part):
                    self.add(layout.blocks)
                discard(part)

    def attach(self, found: Extraction) -> Extraction:
        prose = sum(self._lines.values())
        is_notable = prose >= _MUCH or prose >= max(_SOME, _SHARE * len(found.text))
        return replace(found, rest="\n".join(filter(None, self._lines))[:MAX_REST], omitted=prose if is_notable else 0)


def _rows(table: Element) -> Iterator[str]:
    for row in table.iter("caption", "tr"):
        if next(row.iterancestors("table")) is table:
            cells = row if row.tag == "tr" else [row]
            yield one_line(" | ".join(map(text_of, cells)))
