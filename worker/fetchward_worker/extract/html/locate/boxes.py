"""The page as boxes of text, measured in one walk. Locating the content works on these and not on the tree."""

from dataclasses import dataclass

from fetchward_worker.extract.html.markdown.code import PREFORMATTED
from fetchward_worker.extract.html.markdown.tables import holds_data
from fetchward_worker.extract.html.tree import BLOCKS, Element, text_of

MAX_BOXES = 12_000
_MAX_LABEL = 80


@dataclass(slots=True, eq=False)
class Box:
    """A block-level element with text in it. One with text of its own is a *block*, which is kept or dropped whole."""

    element: Element
    tag: str
    label: str  # Its tag, id and classes.
    parent: "Box | None"
    start: int  # The blocks in this box, itself included, are `blocks[start:end]`.
    end: int = 0
    text: str = ""  # Of a long block, only the start.
    last: str = ""  # Its last run of text.
    size: int = 0  # In bytes, so that a word of Chinese weighs about as much as one of English.
    linked: int = 0  # Those in links.
    in_controls: int = 0  # Those in buttons and labels.
    group: "Box | None" = (
        None  # PageFeatures sets it. The root has none, since a cycle would keep the whole tree alive.
    )


@dataclass(frozen=True)
class Layout:
    boxes: list[Box]  # Parents first.
    blocks: list[Box]  # In reading order.
    images: list[tuple[Element, int]]  # Those that no text stands beside, each with the number of blocks before it.


_BOX, _WHOLE, _LINK, _CONTROL, _IMAGE = range(1, 6)
_KINDS: dict[object, int] = dict.fromkeys(BLOCKS - {"html"}, _BOX) | dict.fromkeys(PREFORMATTED | {"table"}, _WHOLE)
_KINDS |= {"a": _LINK, "button": _CONTROL, "label": _CONTROL, "img": _IMAGE}


def lay_out(root: Element, keep_text: int = 80) -> Layout | None:
    """The layout of a pruned tree, or None if it has more than MAX_BOXES boxes. The hottest loop of all."""
    box = Box(root, "html", "html", None, 0)
    boxes = [box]
    blocks: list[Box] = []
    images: list[tuple[Element, int]] = []
    waiting: list[Element] = []  # Open inside `box`, with no text so far. Many never get any, and need no Box.
    links = controls = 0
    around: list[tuple[Element, int | None]] = []
    element, entering = root, True
    while True:  # Stepping from element to element takes half the time of lxml's iterwalk.
        if entering:
            kind, text, entering = _KINDS.get(element.tag), element.text, len(element) > 0
            if kind is None:
                pass
            elif kind == _BOX:
                waiting.append(element)
            elif kind == _LINK:
                links += 1
            elif kind == _CONTROL:
                controls += 1
            elif kind == _IMAGE:
                if waiting or not box.size:
                    images.append((element, len(blocks)))
            else:
                waiting.append(element)
                if element.tag != "table" or holds_data(element):
                    text, entering = text_of(element), False
            if entering:
                around.append((element, kind))
                element = element[0]
        elif not around:
            boxes[0].end = len(blocks)
            return Layout(boxes, blocks, images)
        else:
            text = element.tail
            if kind is None:
                pass
            elif kind <= _WHOLE:
                if waiting:
                    waiting.pop()
                elif len(boxes) > MAX_BOXES:
                    return None
                else:
                    box.end, box = len(blocks), box.parent or box
            elif kind == _LINK:
                links -= 1
            elif kind == _CONTROL:
                controls -= 1
            if (following := element.getnext()) is None:
                element, kind = around.pop()
            else:
                element, entering = following, True
        if text and (text := text.strip()):
            if waiting:
                for opened in waiting:
                    tag = str(opened.tag)
                    # The classes of <body> describe the page, and not a part of it.
                    label = tag if tag == "body" else f"{tag} {opened.get(b'id', '')} {opened.get(b'class', '')}"
                    box = Box(opened, tag, label[:_MAX_LABEL], box, len(blocks))
                    boxes.append(box)
                waiting.clear()
            if "\n" in text:
                text = " ".join(text.split())
            size = len(text) if text.isascii() else len(text.encode())
            if not box.size:
                blocks.append(box)
                box.text = text
            elif box.size < keep_text:
                box.text += " " + text
            box.last = text
            box.size += size
            if links:
                box.linked += size
            if controls:
                box.in_controls += size
