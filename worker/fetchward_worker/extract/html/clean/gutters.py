"""Line numbers with no known class. They are told from data by counting up, one to a line, apart from the code."""

import re
from itertools import islice

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.tree import BLOCKS, Element, discard, first, text_of

# How highlighters name a number that is part of the code.
_TOKEN = re.compile(r"token|hljs-|cm-|pl-|tok-|mtk|constant|literal|num|^[a-z]{0,3}\d?$")
_NAMED = re.compile(r"gutter|(?<!in)line")
_SPACING = re.compile(r"margin|padding|width")
_NUMBER = re.compile(r"\s*+([0-9]{1,7})[.:|\s]*+")


def drop_line_numbers(block: Element) -> None:
    """From within a block of code, and from a column beside it."""
    parent = block.getparent()
    is_alone = block.getprevious() is None and block.getnext() is None
    box = parent if is_alone and parent is not None and parent.tag == "div" else block
    before = box.getprevious()
    for column in (before, box.getnext()):
        if column is None or column.tag not in ("div", "span", "ul", "ol", "pre") or not (count := _counts_to(column)):
            continue
        is_named = column.get("aria-hidden") == "true" or _NAMED.search(column.get("class", "").lower())
        # What follows a program may be its output.
        is_beside = column is before and (column.tag != "pre" or _are_a_pair(column, box))
        if is_named or (is_beside and count == text_of(block).strip().count("\n") + 1):
            _blank(column)
    if len(block) and (number := _first_number(block)) is not None:
        _drop_numbers_like(number, block)


def _are_a_pair(column: Element, box: Element) -> bool:
    """Two blocks of one kind may be a program's input and its output."""
    is_alone = column.getprevious() is None and box.getnext() is None
    return is_alone and column.find("code") is None and first(box, "code") is not None


def _counts_to(element: Element) -> int:
    """How far an element counts from 1, if that is all it does and it gets past 1. Otherwise 0."""
    pieces = (number for text in element.itertext() for number in text.split())
    count = 0
    for count, number in enumerate(pieces, 1):
        if number != str(count):
            return 0
    return count if count > 1 else 0


def _blank(column: Element) -> None:
    """Its ids stay, since links lead to them."""
    column.text = None
    for each in column.iterdescendants():
        each.text = each.tail = None


def _first_number(block: Element) -> Element | None:
    """The element that holds the block's first text, if that is only numbers."""
    for each in islice(block.iter(), 10):
        if each.text and not each.text.isspace():
            return each if each is not block and each.text.strip()[0].isdigit() and not len(each) else None
    return None


def _drop_numbers_like(opening: Element, block: Element) -> None:
    for column in (opening, *islice(opening.iterancestors(), 1)):
        beside = column.getnext()
        if column is not block and beside is not None and beside.tag in ("code", "div") and _counts_to(column):
            _blank(column)
            return
    for number in _line_numbers_like(opening, block):
        number.text = None
        if (line := number.getparent()) is not None and line.tag == "div" and line is not block:
            line.set("class", f"line {one_line(line.get('class', ''))}")  # Or a blank one would be lost.
        if number.tag in BLOCKS:
            discard(number)


def _line_numbers_like(opening: Element, block: Element) -> list[Element]:
    """The elements that count on from the first. None of them if they may be part of the code."""
    if not (start := _NUMBER.fullmatch(opening.text or "")):
        return []
    classes, is_spaced = opening.get("class", ""), _is_spaced(opening)
    may_be_code = _TOKEN.search(classes) and not _NAMED.search(classes.lower()) and not is_spaced
    numbers: list[Element] = []
    for each in block.iter(str(opening.tag)):
        is_alike = each.get("class", "") == classes and _is_spaced(each) == is_spaced
        found = is_alike and not len(each) and _NUMBER.fullmatch(each.text or "")
        if found and int(found[1]) == int(start[1]) + len(numbers) and (not may_be_code or _starts_line(each)):
            numbers.append(each)
    if 2 * len(numbers) < text_of(block).strip().count("\n"):
        return []
    if any(map(_touches_code, numbers)):
        return numbers if len(numbers) > 1 or not may_be_code else []
    return numbers if len(numbers) > 1 and not may_be_code and any(map(_shares_its_line, numbers)) else []


def _is_spaced(number: Element) -> bool:
    """The style of a number in the code is only a colour."""
    return bool(_SPACING.search(number.get(b"style", "")))


def _starts_line(element: Element) -> bool:
    before, parent = element.getprevious(), element.getparent()
    if before is None:
        return parent is not None and not (parent.text or "").strip()
    return before.tag == "br" or (before.tail or text_of(before)).endswith("\n")


def _touches_code(number: Element) -> bool:
    """Whether a word follows with no space, so that only CSS keeps the two apart."""
    following = number.getnext()
    if number.tail or following is None:
        return (number.tail or "")[:1].isalpha()
    return following.tag in BLOCKS or next(following.itertext(), "")[:1].isalpha()


def _shares_its_line(number: Element) -> bool:
    """Numbers with nothing beside them are a program's output."""
    return bool(number.tail.partition("\n")[0].strip()) if number.tail else number.getnext() is not None
