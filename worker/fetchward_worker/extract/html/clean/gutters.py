"""Line numbers with no known class. They are told from data by counting up, one to a line, apart from the code."""

import re
from itertools import islice

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.tree import BLOCKS, Element, discard, first, text_of

# How highlighters name a number that is part of the code.
_TOKEN = re.compile(r"token|hljs-|cm-|pl-|tok-|mtk|constant|literal|numeric|^number$|^[a-z]{0,3}\d?$")
_NUMBER = re.compile(r"\s*+([0-9]{1,7})[.:|\s]*+")


def drop_line_numbers(block: Element) -> None:
    """From within a block of code, and from a column beside it."""
    parent = block.getparent()
    is_alone = block.getprevious() is None and block.getnext() is None
    box = parent if is_alone and parent is not None and parent.tag == "div" else block
    for column in (each for each in (box.getprevious(), box.getnext()) if each is not None):
        if column.tag in ("div", "span", "ul", "ol") and _is_column(column) and first(column, "code") is None:
            _blank(column)
    if len(block) and (number := _first_number(block)) is not None:
        _drop_numbers_like(number, block)


def _is_column(element: Element) -> bool:
    pieces = (number for text in element.itertext() for number in text.split())
    count = 0
    for count, number in enumerate(pieces, 1):
        if number != str(count):
            return False
    return count > 1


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
    classes = opening.get("class", "")
    is_token = bool(_TOKEN.search(classes))
    for column in (opening, *islice(opening.iterancestors(), 1)):
        beside = column.getnext()
        if column is not block and beside is not None and beside.tag in ("code", "div") and _is_column(column):
            _blank(column)
            return
    if not (start := _NUMBER.fullmatch(opening.text or "")):
        return
    numbers: list[Element] = []
    for each in block.iter(str(opening.tag)):
        found = each.get("class", "") == classes and not len(each) and _NUMBER.fullmatch(each.text or "")
        if found and int(found[1]) == int(start[1]) + len(numbers) and (not is_token or _starts_line(each)):
            numbers.append(each)
    touches = any(map(_touches_code, numbers))
    is_on_every_line = len(numbers) >= text_of(block).strip().count("\n") / 2
    if is_on_every_line and ((touches and len(numbers) > 1) if is_token else (touches or _share_lines(numbers))):
        for each in numbers:
            each.text = None
            if (line := each.getparent()) is not None and line.tag == "div" and line is not block:
                line.set("class", f"line {one_line(line.get('class', ''))}")  # Or a blank one would be lost.
            if each.tag in BLOCKS:
                discard(each)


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


def _share_lines(numbers: list[Element]) -> bool:
    """Numbers with nothing beside them are a program's output."""
    beside = (
        (each.tail or "").partition("\n")[0].strip() or (not each.tail and each.getnext() is not None)
        for each in numbers
    )
    return len(numbers) > 1 and any(beside)
