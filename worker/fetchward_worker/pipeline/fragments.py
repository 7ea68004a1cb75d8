"""Where in a text a URL's fragment leads."""

import re
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from fetchward_policy import HTML, format_of_type
from fetchward_worker.pipeline.document import Document

_LINES = re.compile(r"L([0-9]{1,9})(?:C[0-9]+)?(?:-L?([0-9]{1,9})(?:C[0-9]+)?)?")  # As forges write them.
_PDF_PAGE = re.compile(r"(?:^|&)page=0*([0-9]{1,9})(?:&|$)")
_LINE_END = re.compile(r"\n")


class Place(NamedTuple):
    start: int
    end: int | None = None


def place_of(fragment: str, document: Document) -> Place | None:
    """None if it names nothing."""
    anchors = document.extraction.anchors
    name = fragment.partition(":~:")[0]  # What follows is a text directive, for browsers.
    lines = _LINES.fullmatch(name)
    if lines and (place := _lines(document, *(int(number) for number in lines.groups() if number))):
        return place
    page = _PDF_PAGE.search(name)
    for spelling in (name, unquote(name), unquote(name).lower(), page and f"page={page[1]}"):
        if spelling in anchors and anchors[spelling] < document.total_chars:
            return Place(anchors[spelling])
    return None


def _lines(document: Document, first: int, last: int | None = None) -> Place | None:
    """A range is just its lines. From a single line the text goes on, since it usually starts what is meant."""
    text, anchors = document.text(), document.extraction.anchors
    first, count = (min(first, last), abs(last - first) + 1) if last is not None else (first, None)
    if format_of_type(document.content_type) is HTML:  # A forge's file view.
        start = anchors.get(f"L{first}")
        final = anchors.get(f"L{first + count - 1}") if count else None
        end = None if final is None else _after_lines(text, final, 1)
    else:
        start = _after_lines(text, 0, first - 1) if first else None
        end = _after_lines(text, start, count) if count and start is not None else None
    if start is None or start >= len(text):
        return None
    return Place(start, end if end and end > start else None)


def _after_lines(text: str, start: int, count: int) -> int | None:
    if count == 0:
        return start
    found = next(islice(_LINE_END.finditer(text, start), count - 1, None), None)
    return found and found.end()
