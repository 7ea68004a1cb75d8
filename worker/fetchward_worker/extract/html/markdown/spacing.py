"""Where text touches in the source and stands apart on the screen, so that "4" and "12" must not become "412"."""

import re
from itertools import islice

from fetchward_worker.extract.html.tree import Element, words

_FLEX_CLASS = re.compile(r"(?:^|[\s:])(?:d-|is-|tw-|gl-)?(?:inline-)?(?:flex|grid)(?:\s|$)")
_FLEX_STYLE = re.compile(r"display: ?(?:inline-)?(?:flex|grid)")
_NOTE = re.compile(r"note|(?<![a-z])(?:fn|cite|citation|ref)(?![a-z])")
_NOTE_NUMBER = re.compile(r"[0-9]{1,4}")
_LAYOUT_BOXES = words("a button dd div dt footer header label li section summary")
_PART_OF_A_WORD = words("sub sup wbr")
_JOINS_THE_NEXT = "$€£¥₹([#@/-"
_JOINS_THE_LAST = ".,:;!?%)]/'’"


def before_element(pieces: list[str], element: Element) -> None:
    """Called where an inline element starts, with no white space before it."""
    if (last := _last_character(pieces)).isspace() or (parent := element.getparent()) is None:
        return
    if element.tag != "a" and _NOTE_NUMBER.fullmatch(element.text or "") and _is_note_mark(element, last):
        element.text = f"[{element.text}]" + (" " if any(each.text for each in element) else "")
        return
    if element.tag in _PART_OF_A_WORD or not (text := _opening(element)):
        return
    before = element.getprevious()
    if before is not None and not before.tail:
        left = _opening(before)
        if len(left) == len(text) == 1 and before.get("class") == element.get("class") and not _has_gap(parent):
            return  # A word or a number, spelled out for an animation.
        if before.tag == element.tag == "kbd" or (_holds_only_elements(parent, element) and _looks_apart(last, text)):
            pieces.append(" ")
            return
    if _is_flex(parent) and _may_part(last, text[0]):
        pieces.append(" ")


def after_element(pieces: list[str], element: Element, tail: str) -> None:
    """Called where text follows an inline element, with no white space before it."""
    parent = element.getparent()
    is_item = parent is not None and element.tag not in _PART_OF_A_WORD and _is_flex(parent)
    if is_item and _may_part(_last_character(pieces), tail[0]):
        pieces.append(" ")


def _last_character(pieces: list[str]) -> str:
    """Past the marks of any emphasis or link that has just ended."""
    return next((piece[-1] for piece in islice(reversed(pieces), 4) if piece and piece != "\0"), "\0")


def _opening(element: Element) -> str:
    return element.text or (next(element.itertext(), "") if len(element) else "")


def _is_note_mark(element: Element, last: str) -> bool:
    return last not in "[(" and bool(_NOTE.search(element.get("class", "").lower()))


def _is_flex(box: Element) -> bool:
    return bool(_FLEX_CLASS.search(box.get(b"class", "")[:500]) or _FLEX_STYLE.search(box.get(b"style", "")[:2000]))


def _has_gap(box: Element) -> bool:
    return "gap" in box.get("class", "")[:500] or "gap" in box.get("style", "")[:2000]


def _may_part(last: str, following: str) -> bool:
    """A price is often several flex items."""
    return (
        last not in _JOINS_THE_NEXT and following not in _JOINS_THE_LAST and not (last in ".," and following.isdigit())
    )


def _holds_only_elements(parent: Element, element: Element) -> bool:
    return parent.tag in _LAYOUT_BOXES and not (parent.text or "").strip() and not (element.tail or "").strip()


def _looks_apart(last: str, text: str) -> bool:
    """Most layout comes from stylesheets that are not fetched. These seams are in no word or number."""
    if last.isdigit():
        return text[0].isalnum()
    return last.islower() and (text[0].isdigit() or text[0].isupper())
