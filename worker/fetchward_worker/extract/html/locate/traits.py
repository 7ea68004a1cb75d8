"""What one box is, by its own looks. The features and the rules are made of these."""

import re
from collections.abc import Iterator
from functools import lru_cache

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.tree import HEADINGS

MOST = 0.7
PARAGRAPH = 60  # Bytes, from which a block may be a paragraph.
LINE = 120  # Bytes, up to which a block may be a name, a date or a price.
SURE = 0.9  # A chance.
NEAR = 40  # Blocks.
LISTS = ("ul", "ol", "dl")

_LOWER_OR_SPACE = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
_AUTHOR = re.compile(r"author|user-?(?:name|info|details)|poster|postprofile|creator|\buser\b")
_DIGIT = re.compile(r"[0-9]")  # Much quicker to rule out than what follows.
_SIGNS, _CODES = "$€£¥₹₩₽₺₪₴฿₫₱", "AED|AUD|CAD|CHF|CZK|DKK|EUR|GBP|INR|JPY|NOK|PLN|SEK|USD"
_PRICE = re.compile(
    rf"[{_SIGNS}]\s?\d|\d\s?(?:[{_SIGNS}円元원]|zł|Kč|руб|грн|(?:kr|Ft|lei|TL)\b|{_CODES})|\b(?:{_CODES}|Rs\.?|Rp)\s?\d"
)
_DATE = re.compile(
    r"\b(?:19|20)\d\d[-/.年]\d|\d[-/.]\d\d?[-/.]\d\d|\d\d?(?:st|nd|rd|th|\.)?,? (?:\w{3,9}\.?,? )?(?:19|20)\d\d\b"
    r"|\d:\d\d|\w ago\b"
)


def tokens(text: str) -> list[bytes]:
    """The words in a box's label, or in a text."""
    return text.encode().translate(_LOWER_OR_SPACE).split()


def kind_of(box: Box) -> tuple[str, str]:
    """Its tag and its first class, which the boxes made from one template share."""
    return box.tag, box.classes.strip().partition(" ")[0]


def is_main(box: Box) -> bool:
    return box.tag in ("main", "article") or box.element.get("role") == "main"


def is_heading(block: Box) -> bool:
    return block.tag in HEADINGS


def is_links(block: Box) -> bool:
    return block.linked > MOST * block.size


def is_control(block: Box) -> bool:
    return 2 * block.in_controls > block.size


def is_prose(block: Box) -> bool:
    return block.size - block.linked > PARAGRAPH and block.tag not in HEADINGS


def is_price(block: Box) -> bool:
    return block.size < PARAGRAPH and bool(_DIGIT.search(block.text) and _PRICE.search(block.text))


def is_date(block: Box) -> bool:
    return block.size < LINE and bool(_DIGIT.search(block.text) and _DATE.search(block.text))


def is_author(block: Box) -> bool:
    """Whether a block, or one of the two boxes around it, is named as an author."""
    parent = block.parent or block
    return (
        _names_an_author(block.label)
        or _names_an_author(parent.label)
        or _names_an_author((parent.parent or parent).label)
    )


@lru_cache(1024)
def _names_an_author(label: str) -> bool:
    return bool(_AUTHOR.search(label.lower()))


def outwards(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent
