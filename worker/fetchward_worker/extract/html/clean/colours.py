"""Text in the colour of what lies behind it, or so close to it that nobody could read it."""

import re
from functools import cache

from tinycss2.color4 import Color, parse_color  # type: ignore[import-untyped]

from fetchward_worker.extract.html.clean.styles import declarations
from fetchward_worker.extract.html.clean.stylesheets import Stylesheet
from fetchward_worker.extract.html.tree import Element

Rgba = tuple[float, float, float, float]

_WHITE: Rgba = (1, 1, 1, 1)
_CLOSE = 0.08  # The most that any channel differs, of 1. That takes in #eee on white.
_MAX_ANCESTORS = 30
_MAX_PARTS = 100
_MAX_STYLE = 2000
_BARE_HEX = re.compile(r"[0-9a-f]{6}")
_SHOWS_ANYWAY = re.compile(r"text-shadow|text-stroke|clip: ?text|position: ?(?:absolute|fixed)")  # Or over a picture.
_NO_BACKGROUND = ("", "none", "transparent", "initial", "inherit", "unset")


class Colours:
    def __init__(self, sheet: Stylesheet) -> None:
        self._sheet = sheet
        self._rgba, self._declarations = cache(_rgba), cache(declarations)  # Pages repeat their styles.
        self._backgrounds: dict[Element, Rgba | None] = {}
        self._done: set[Element] = set()

    def blank_if_unreadable(self, element: Element) -> None:
        """Take away the text that has an element's colour, if the colour behind is known and close to it."""
        if element.tag in ("body", "html") or element in self._done or (behind := self._behind(element)) is None:
            return
        if not (colour := self._rgba(self._colour(element))):
            return
        if max(abs(colour[channel] - behind[channel]) for channel in range(3)) * colour[3] > _CLOSE:
            return
        if any(each.tag == "h1" or at > _MAX_PARTS for at, each in enumerate(element.iter())):
            return  # No page hides itself whole, so something that is not known lies behind.
        waiting = [element]
        while waiting:
            self._done.add(each := waiting.pop())
            each.text = None
            for child in each:
                child.tail = None
                if self._inherits(child):
                    waiting.append(child)

    def _colour(self, element: Element) -> str:
        style = self._declarations(element.get("style", "")[:_MAX_STYLE])
        return style.get("-webkit-text-fill-color") or style.get("color") or element.get("color", "")[:50].lower()

    def _background(self, element: Element) -> str:
        """Empty if what is behind shows through."""
        style = self._declarations(element.get("style", "")[:_MAX_STYLE])
        values = [style.get(name) for name in ("background-image", "background-color", "background")]
        values += [element.get("background") and "url()", element.get("bgcolor", "")[:50].lower()]
        return next((value for value in values if value and value not in _NO_BACKGROUND), "")

    def _behind(self, element: Element | None, depth: int = 0) -> Rgba | None:
        """The colour, if it is known and plain."""
        if element is None:
            return _WHITE if self._sheet.is_complete else None
        if element not in self._backgrounds:
            style = element.get(b"style", "")[:_MAX_STYLE].lower()
            may_have_one = "background" in style or element.get(b"bgcolor") or element.get(b"background")
            if depth > _MAX_ANCESTORS or (style and _SHOWS_ANYWAY.search(style)):
                found = None
            elif may_have_one and (background := self._background(element)):
                found = self._rgba(background)
            else:
                found = None if self._may_be_styled_elsewhere(element) else self._behind(element.getparent(), depth + 1)
            self._backgrounds[element] = found if found and found[3] == 1 else None
        return self._backgrounds[element]

    def _may_be_styled_elsewhere(self, element: Element) -> bool:
        classes = element.get(b"class", "").split()
        return bool(classes) and not (self._sheet.is_complete and self._sheet.classes.issuperset(classes))

    def _inherits(self, child: Element) -> bool:
        if child.tag in ("a", "button", "mark", "textarea") or self._may_be_styled_elsewhere(child):
            return False
        return not (self._colour(child) or self._background(child) or _SHOWS_ANYWAY.search(child.get("style", "")))


def _rgba(value: str) -> Rgba | None:
    try:
        colour = parse_color(f"#{value}" if _BARE_HEX.fullmatch(value) else value)
        if not isinstance(colour, Color):
            return None
        red, green, blue = (min(max(channel or 0, 0), 1) for channel in colour.to("srgb").coordinates)
    except (NotImplementedError, ValueError, ArithmeticError):  # A colour space that tinycss2 cannot convert.
        return None
    return red, green, blue, colour.alpha
