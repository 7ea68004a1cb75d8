"""What one box is, by its own looks. The rules in `rules.py` are made of these."""

import re
from collections.abc import Iterator

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.tree import HEADINGS

MOST = 0.7
PARAGRAPH = 60  # Bytes.
_AUTHOR = re.compile(r"author|user-?(?:name|info|details)|poster|postprofile|creator|\buser\b")
_PRICE = re.compile(r"[$€£¥₹₩]\s?\d|\d\s?[$€£¥₹₩円元]")


def first_class(box: Box) -> list[str]:
    """Its first class, if it has one."""
    return box.element.get(b"class", "").split(maxsplit=1)[:1]


def is_main(box: Box) -> bool:
    return box.tag in ("main", "article") or box.element.get("role") == "main"


def is_author(block: Box) -> bool:
    """Whether a block, or one of the two boxes around it, is named as an author."""
    parent = block.parent or block
    for box in (block, parent, parent.parent or parent):
        if _AUTHOR.search(box.label) or box.element.get(b"itemprop") == "author":
            return True
    return False


def is_heading(block: Box) -> bool:
    return block.tag in HEADINGS


def is_price(block: Box) -> bool:
    return block.size < PARAGRAPH and bool(_PRICE.search(block.text))


def is_links(block: Box) -> bool:
    return block.linked > MOST * block.size


def outwards(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent
