"""The page as boxes of text, measured in one walk. Locating the content works on these and not on the tree."""

from dataclasses import dataclass

from msgspec import Struct

from fetchward_worker.extract.html.clean.normalize import APART
from fetchward_worker.extract.html.markdown.code import PREFORMATTED
from fetchward_worker.extract.html.markdown.tables import holds_data
from fetchward_worker.extract.html.tree import BLOCKS, Element, text_of

MAX_BOXES = 12_000
_MAX_LABEL = 80


class Box(Struct, eq=False, gc=False):  # A page has hundreds, and a dataclass is several times slower to make.
    """A block-level element with text in it. One with text of its own is a *block*, which is kept or dropped whole."""

    element: Element
    tag: str
    label: str  # Its tag, id and classes.
    classes: str
    parent: "Box | None"
    start: int  # The blocks in this box, itself included, are `blocks[start:end]`.
    end: int = 0
    text: str = ""  # Its own, without that of the boxes in it. White space is as in the source.
    runs: list[str] | None = None  # Its text in pieces, while it is being built.
    size: int = 0  # In bytes, so that a word of Chinese weighs about as much as one of English.
    linked: int = 0  # Those in links.
    in_controls: int = 0  # Those in buttons and labels.
    group: "Box | None" = None  # `Groups` sets it. The root has none, since a cycle would keep the tree alive.


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]  # Parents first.
    blocks: list[Box]  # In reading order.
    images: list[tuple[Element, int]]  # Those that no text stands beside, each with the number of blocks before it.


# What an element is to the layout. A code block or a table of data is one block, whatever is inside it.
_BOX, _WHOLE, _LINK, _CONTROL, _IMAGE, _GAP = range(1, 7)
_KINDS: dict[object, int] = dict.fromkeys(BLOCKS - {"html"}, _BOX) | dict.fromkeys(PREFORMATTED | {"table"}, _WHOLE)
_KINDS |= {"a": _LINK, "button": _CONTROL, "label": _CONTROL, "br": _GAP, APART: _GAP}
_KINDS |= dict.fromkeys(("img", "iframe", "frame"), _IMAGE)


def lay_out(root: Element) -> Layout | None:
    """The layout of a cleaned tree, or None if it has more than MAX_BOXES boxes."""
    builder = _Builder(root)
    pending, boxes = builder.pending, builder.layout.boxes
    around: list[tuple[Element, int | None]] = []
    element, entering = root, True
    while entering or around:  # Stepping from element to element takes half the time of lxml's iterwalk.
        if entering:
            kind, text, entering = _KINDS.get(element.tag), element.text, len(element) > 0
            if kind == _BOX:
                pending.append(element)
            elif kind == _LINK:
                builder.links += 1
            elif kind and builder.enter(element, kind):
                text, entering = text_of(element), False
            if entering:
                around.append((element, kind))
                element = element[0]
        else:
            text = element.tail
            if kind == _BOX and pending:
                pending.pop()
            elif kind == _LINK:
                builder.links -= 1
            elif kind:
                builder.leave(kind)
                if len(boxes) > MAX_BOXES:
                    return None
            if (following := element.getnext()) is None:
                element, kind = around.pop()
            else:
                element, entering = following, True
        if text:
            if text.isspace():
                builder.gap = " "
            else:
                builder.add_text(text)
    return builder.finish()


class _Builder:
    """Makes boxes as a walk enters elements, meets text and leaves them."""

    def __init__(self, root: Element) -> None:
        self._box = Box(root, "html", "html", "", None, 0)  # The innermost one that is open.
        self.links = self._controls = 0  # How many are open.
        self.gap = ""  # What parts the next run of text from the last one.
        self.layout = Layout([self._box], [], [])
        self.pending: list[Element] = []  # Open, with no text so far. Many never get any, and need no Box.

    def enter(self, element: Element, kind: int) -> bool:
        """Say whether the element is to be taken whole."""
        if kind == _CONTROL:
            self._controls += 1
            self.gap = " "
        elif kind == _GAP:
            self.gap = " "
        elif kind == _WHOLE:
            self.pending.append(element)
            return element.tag != "table" or holds_data(element)
        elif self.pending or not self._box.size:
            self.layout.images.append((element, len(self.layout.blocks)))
        return False

    def leave(self, kind: int) -> None:
        self.gap = " "
        if kind == _CONTROL:
            self._controls -= 1
        elif kind in (_IMAGE, _GAP):
            pass
        elif self.pending:
            self.pending.pop()
        else:
            box = self._box
            box.end, self._box = len(self.layout.blocks), box.parent or box

    def add_text(self, text: str) -> None:
        box = self._open_pending() if self.pending else self._box
        if box.runs is None:
            self.layout.blocks.append(box)
            box.runs = [text]
        else:
            box.runs += self.gap, text
        self.gap = ""
        text = text.strip()
        if "\n" in text:
            text = " ".join(text.split())
        size = len(text) if text.isascii() else len(text.encode())
        box.size += size
        if self.links:
            box.linked += size
        if self._controls:
            box.in_controls += size

    def finish(self) -> Layout:
        self.layout.boxes[0].end = len(self.layout.blocks)
        for block in self.layout.blocks:
            block.text = "".join(block.runs or ()).strip()
        return self.layout

    def _open_pending(self) -> Box:
        box, boxes, start = self._box, self.layout.boxes, len(self.layout.blocks)
        for element in self.pending:
            tag, classes = str(element.tag), element.get(b"class", "")
            # The classes of <body> describe the page, and not a part of it.
            label = tag if tag == "body" else f"{tag} {element.get(b'id', '')} {classes}"
            box = Box(element, tag, label[:_MAX_LABEL], classes, box, start)
            boxes.append(box)
        self.pending.clear()
        self._box = box
        return box
