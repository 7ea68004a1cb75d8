"""What is drawn as something other than text, and still tells a reader something: frames, players and icons."""

import re
from collections.abc import Iterable
from itertools import islice
from zlib import crc32

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.tree import Element, discard, first, text_of, words

EMBEDDED = words("audio iframe object video")
ICON = "x-icon"  # A drawing in a table's cell. Its class has its names, and `shape` tells it from other drawings.

_NOT_CONTENT = re.compile(r"(?<![a-z])(?:ads?|advert\w*|likes?|pixel|sync)(?![a-z])|captcha|consent|doubleclick|syndic")
_NO_SIZE = ("0", "1", "0px", "1px")
_MAX_LABEL = 100


def keep_addresses(embedded: Iterable[Element]) -> None:
    """Make each an empty <iframe src>. What it holds is a fallback, which browsers do not show."""
    for element in embedded:
        holder = element if (source := first(element, "source")) is None else source
        address = element.get("data-src") or element.get("src") or element.get("data") or holder.get("src", "")
        if address and address.isprintable() and _is_content(element, address):
            del element[:]
            element.tag, element.text = "iframe", None
            element.set("src", address)
        else:
            discard(element)


def _is_content(element: Element, address: str) -> bool:
    if element.tag in ("audio", "video") and element.get("controls") is None:  # A backdrop.
        return False
    if element.get("width") in _NO_SIZE or element.get("height") in _NO_SIZE or element.get("aria-hidden") == "true":
        return False
    names = " ".join([address.partition("?")[0], *(element.get(name, "") for name in ("id", "class", "title"))])
    return element.get("type") != "image/svg+xml" and not _NOT_CONTENT.search(names[:1000].lower())


def name_icons(drawings: list[Element]) -> None:
    """A drawing in a table's cell is often its value, such as a tick. Its label counts as an image's description."""
    if not drawings or first(drawings[0].getroottree().getroot(), "td") is None:
        return
    for drawing in drawings:
        if all(each.tag != "td" for each in islice(drawing.iterancestors(), 4)):
            continue
        parts = list(islice(drawing.iter(), 10))
        titles = (text_of(each) for each in parts if each.tag == "title")
        label = one_line(drawing.get("aria-label") or next(titles, ""))
        names = one_line(
            " ".join(each.get(n, "") for each in parts for n in ("class", "data-icon", "href", "xlink:href"))
        )
        shape = crc32(repr([each.items() for each in parts[1:]]).encode())
        del drawing[:]
        drawing.text = None
        if 0 < len(label) <= _MAX_LABEL:
            drawing.tag = "img"
            drawing.set("alt", label)
        else:
            drawing.tag = ICON
            drawing.set("class", names)
            drawing.set("shape", str(shape))
