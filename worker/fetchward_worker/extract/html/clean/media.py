"""What is drawn as something other than text, and still tells a reader something: frames, players and icons."""

import re
from collections.abc import Iterable
from itertools import islice
from zlib import crc32

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.tree import Element, discard, first, text_of, words

EMBEDDED = words("amp-iframe audio embed iframe lite-vimeo lite-youtube object video")
ICON = "x-icon"  # A drawing in a table's cell. Its class has its names, and `shape` tells it from other drawings.

_NOT_CONTENT = re.compile(r"(?<![a-z])(?:ads?|advert\w*|likes?|pixel|sync)(?![a-z])|captcha|consent|doubleclick|syndic")
_PLAYERS = {"lite-youtube": "https://www.youtube.com/watch?v=", "lite-vimeo": "https://vimeo.com/"}
_LAZY = re.compile(r"data-(?:[\w-]+-)?src(?:-\w+)?")  # Where it waits for scrolling, or for consent.
_MAY_HIDE = words("class hidden id style")
_NO_SIZE = ("0", "1", "0px", "1px")
_MAX_LABEL = 100


def keep_addresses(embedded: Iterable[Element]) -> None:
    """Make each an empty <iframe src>. What it holds is a fallback, which browsers do not show."""
    for element in embedded:
        address = _address(element)
        is_content = address and address.isprintable() and _is_content(element, address)
        if element.tag == "embed":  # It has no end tag, so libxml2 may have put what follows in it.
            looks = {name: " ".join(value.split()) for name, value in element.items() if name in _MAY_HIDE}
            if is_content and all(map(str.isprintable, looks.values())):
                element.addprevious(element.makeelement("iframe", looks, src=address))
        elif is_content:
            del element[:]
            element.tag, element.text = "iframe", None
            element.set("src", address)
        else:
            discard(element)


def _address(element: Element) -> str:
    if (site := _PLAYERS.get(str(element.tag))) and (video := element.get("videoid")):
        return site + video
    lazy = next((value for name, value in element.items() if "/" in value and _LAZY.fullmatch(name)), "")
    holder = element if (source := first(element, "source")) is None else source
    return lazy or element.get("data-src") or element.get("src") or element.get("data") or holder.get("src", "")


def _is_content(element: Element, address: str) -> bool:
    if element.tag in ("audio", "video") and element.get("controls") is None and not _has_a_player(element):
        return False  # A backdrop.
    if element.get("width") in _NO_SIZE or element.get("height") in _NO_SIZE or element.get("aria-hidden") == "true":
        return False
    names = " ".join([address.partition("?")[0], *(element.get(name, "") for name in ("id", "class", "title"))])
    return element.get("type") != "image/svg+xml" and not _NOT_CONTENT.search(names[:1000].lower())


def _has_a_player(element: Element) -> bool:
    """Whether a script gives it controls."""
    return element.get("autoplay") is None and any(name in element.get("class", "") for name in ("video-js", "plyr"))


def is_in_a_cell(icon: Element) -> bool:
    return any(each.tag == "td" for each in islice(icon.iterancestors(), 6))


def name_icons(drawings: list[Element]) -> None:
    """A drawing in a table's cell is often its value, such as a tick. Its label counts as an image's description."""
    if not drawings or first(drawings[0].getroottree().getroot(), "td") is None:
        return
    for drawing in drawings:
        if not is_in_a_cell(drawing):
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
