"""The page as boxes of text, measured in one walk. Locating the content works on these and not on the tree."""

from dataclasses import dataclass, field

from lxml import etree

from fetchward_worker.extract.code import PREFORMATTED, is_code_block
from fetchward_worker.extract.tables import holds_data
from fetchward_worker.extract.tree import BLOCKS, Element, text_of

MAX_BLOCKS = 6000
_MAYBE_WHOLE = PREFORMATTED | {"div", "table"}


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element. One with text of its own is a *block*, which is kept or dropped whole."""

    element: Element
    tag: str
    parent: "Box | None"
    start: int  # The blocks in this box, its own included, are `blocks[start:end]`.
    end: int = 0
    text: str = ""
    linked: int = 0  # Characters of `text` that are in links.
    pressed: int = 0  # Those in buttons and labels.
    pieces: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outline:
    boxes: list[Box]  # Those with a block inside, parents first.
    blocks: list[Box]  # In reading order.
    empty: list[Box]  # The outermost of the others, which may hold images.


def outline(root: Element) -> Outline | None:
    """The outline of a pruned tree, or None if it has more than MAX_BLOCKS blocks."""
    box = Box(root, "html", None, 0)
    boxes, blocks, empty = [box], [], []
    links = controls = 0
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag = element.tag
        if event == "start":
            text = element.text
            if tag in BLOCKS and element is not root:
                box = Box(element, tag, box, len(blocks))
                boxes.append(box)
                if tag in _MAYBE_WHOLE and (kind := _whole_kind(element, tag)):
                    walk.skip_subtree()
                    box.tag, text = kind, text_of(element)
                    if kind == "data":
                        box.linked = sum(len(link.text or "") for link in element.iter("a"))
            elif tag == "a":
                links += element.get("href") is not None
            elif tag in ("button", "label"):
                controls += 1
        else:
            text = element.tail
            if element is box.element:
                box.end = len(blocks)
                if box.parent is None:
                    break
                if box.start == box.end:
                    boxes.pop()
                    while empty and empty[-1].parent is box:
                        empty.pop()
                    empty.append(box)
                elif box.end > MAX_BLOCKS:
                    return None
                box = box.parent
            elif tag == "a":
                links -= element.get("href") is not None
            elif tag in ("button", "label"):
                controls -= 1
        if text and not text.isspace():
            if not box.pieces:
                blocks.append(box)
            box.pieces.append(text)
            if links:
                box.linked += len(text.strip())
            if controls:
                box.pressed += len(text.strip())
    for block in blocks:
        block.text = " ".join(" ".join(block.pieces).split())
    return Outline(boxes, blocks, empty)


def _whole_kind(element: Element, tag: str) -> str | None:
    """A code block or a table of data is one block, whatever it holds."""
    if tag == "table":
        return "data" if holds_data(element) else None
    return "pre" if tag != "div" or is_code_block(element) else None
