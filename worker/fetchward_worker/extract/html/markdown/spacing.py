"""Where text touches in the source and stands apart on the screen, so that "4" and "12" must not become "412"."""

import re
from dataclasses import dataclass
from itertools import islice

from fetchward_worker.extract.html.tree import HEADINGS, Element, words

_FLEX_CLASS = re.compile(r"(?:^|[\s:])(?:d-|is-|tw-|gl-)?(?:inline-)?(?:flex|grid)(?:\s|$)")
_FLEX_STYLE = re.compile(r"display: ?(?:inline-)?(?:flex|grid)")
_NOTE = re.compile(r"note|(?<![a-z])(?:fn|cite|citation|ref)(?![a-z])")
_NOTE_NUMBER = re.compile(r"[0-9]{1,4}")
_LAYOUT_BOXES = words("a button dd div dt footer header label li section summary")
_TEXT_BOXES = HEADINGS | words("p span td th")  # Editors cut these into spans anywhere, even within a number.
_MARGIN = re.compile(r"(?:^|\s)(?:[mp][lsx]-[1-9]|float-(?:right|end))|(?:margin|padding)-left: ?[.0]*+[1-9]|float: ?r")
_LABEL = 30  # Characters.
_PART_OF_A_WORD = words("br sub sup wbr")
_JOINS_THE_NEXT = "$€£¥₹([#@/-"
_JOINS_THE_LAST = ".,:;!?%)]/'’"


@dataclass(frozen=True, slots=True)
class _Layout:
    is_flex: bool = False
    has_gap: bool = False
    may_be_flex: bool = False  # By a stylesheet that is not fetched, as most are.


class Spacing:
    def __init__(self, pieces: list[str]) -> None:
        self._pieces = pieces  # The paragraph's.
        self._layouts: dict[Element | None, _Layout] = {None: _Layout()}

    def before(self, element: Element) -> None:
        """Called where an inline element starts, with no space before it."""
        if element.tag in _PART_OF_A_WORD or (last := self._last_character()).isspace():
            return
        if _is_note_mark(element, last):
            element.text = f"[{element.text}]" + (" " if any(each.text for each in element) else "")
        elif (text := _opening(element)) and not text[0].isspace() and self._stands_apart(element, last, text):
            self._pieces.append(" ")

    def after(self, element: Element, tail: str) -> None:
        """Called where a word follows an inline element, with no space before it."""
        is_item = element.tag not in _PART_OF_A_WORD and self._layout(element.getparent()).is_flex
        if is_item and _may_part(self._last_character(), tail[0]):
            self._pieces.append(" ")

    def _stands_apart(self, element: Element, last: str, text: str) -> bool:
        layout = self._layout(element.getparent())
        is_no_word = _is_in_no_word(last, text[0])
        if is_no_word and _MARGIN.search(f"{element.get('class', '')} {element.get('style', '')}"):
            return True
        if (before := element.getprevious()) is not None and not before.tail:
            if before.tag == element.tag == "kbd":
                return True
            is_spelled_out = len(text) == len(_opening(before)) == 1 and before.get("class") == element.get("class")
            if is_spelled_out and not layout.has_gap:  # For an animation.
                return False
            if is_no_word and not (element.tail or "").strip() and (layout.may_be_flex or _are_labels(before, element)):
                return True
        return layout.is_flex and _may_part(last, text[0])

    def _layout(self, box: Element | None) -> _Layout:
        if box is not None and box not in self._layouts:
            classes, style = box.get(b"class", ""), box.get(b"style", "")
            self._layouts[box] = _Layout(
                is_flex=bool(_FLEX_CLASS.search(classes) or _FLEX_STYLE.search(style)),
                has_gap="gap" in classes or "gap" in style,
                may_be_flex=box.tag in _LAYOUT_BOXES and not (box.text or "").strip(),
            )
        return self._layouts[box]

    def _last_character(self) -> str:
        """Past the marks of any emphasis or link that has just ended."""
        for piece in self._pieces[:-5:-1]:
            if piece and piece != "\0":
                return piece[-1]
        return "\0"


def _opening(element: Element) -> str:
    """Its first text."""
    if (text := element.text) or not len(element):
        return text or ""
    return next((text for each in islice(element.iterdescendants(), 5) if (text := each.text or each.tail)), "")


def _are_labels(before: Element, element: Element) -> bool:
    """Whether a box holds only a few short phrases, such as "Berth 4" and "12 metres", and no sentence."""
    box = element.getparent()
    if box is None or box.tag not in _TEXT_BOXES or (box.text or "").strip():
        return False
    if not (_opening(before)[-1:].isdigit() or _opening(element)[0].isdigit()):
        return False
    parts = list(islice(box, 9))
    return len(parts) < 9 and all(not each.tail and _is_label(each.text or "") for each in parts)


def _is_label(text: str) -> bool:
    return len(text) < _LABEL and " " in text and text == text.strip(" .,") and not text[0].islower()


def _is_note_mark(element: Element, last: str) -> bool:
    """A link to a note has a rule of its own."""
    if last in "[(" or not _NOTE_NUMBER.fullmatch(element.text or "") or element.get("href") is not None:
        return False
    parent = element.getparent()
    wrapper = parent.get("class", "") if parent is not None and parent.tag == "span" and not parent.text else ""
    if "footnote" in " ".join([wrapper, *element.keys()]):
        return True
    return bool(_NOTE.search(f"{element.get('class', '')} {element.get('role', '')}".lower()))


def _may_part(last: str, following: str) -> bool:
    """A price is often several flex items."""
    is_decimal_point = last in ".," and following.isdigit()
    return last not in _JOINS_THE_NEXT and following not in _JOINS_THE_LAST and not is_decimal_point


def _is_in_no_word(last: str, following: str) -> bool:
    if last.isdigit():
        return following.isalnum() or following in "$£"  # An old price after the new one.
    return last.islower() and (following.isdigit() or following.isupper())
