"""Which lines are headings: those that a bookmark names, or else those that are set larger than the text."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import pypdfium2

from fetchward_worker.extract.documents.pdf.lines import CONTINUED, Line
from fetchward_worker.extract.documents.pdf.tables import LEADER

_MAX_BOOKMARKS, _MAX_ON_A_PAGE = 20_000, 100
_ENOUGH_BOOKMARKS = 5  # Fewer than these are seldom the whole outline.
_MAX_LINES, _MAX_LENGTH = 3, 150
_LARGER = 1.12
_DEEPEST = 6

_NUMBERING = re.compile(
    r"(?i)(?:(?:chapter|appendix|part|section) \w+\.? |(?:\d+|[a-z]|[ivx]+)(?:\.\d+)*\.? |第 ?\d+ ?章)"
)
_SUBSECTION = re.compile(r"(?:\d+|[A-Z])(?:\.\d+)+\.? \S")


def mark_headings(document: pypdfium2.PdfDocument, pages: list[list[Line]]) -> None:
    sizes: Counter[float] = Counter()
    for line in (line for lines in pages for line in lines):
        sizes[line.size] += 1 if line.is_code else len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=1)
    named = sum(_mark_named(pages[page], titles) for page, titles in _bookmarks(document).items() if page < len(pages))
    found = [run for lines in pages for run in _prominent(lines, body)]
    if named >= _ENOUGH_BOOKMARKS:  # An outline often stops above the deepest numbered sections.
        for run in found:
            if numbered := _SUBSECTION.match(run[0].text):
                _mark(run, numbered[0].rstrip(". ").count(".") + 1)
        return
    ranked = sorted({round(run[0].size) for run in found}, reverse=True)
    for run in found:
        _mark(run, ranked.index(round(run[0].size)) + 1)


def _bookmarks(document: pypdfium2.PdfDocument) -> dict[int, list[tuple[int, str]]]:
    """The level and title of each, by page."""
    found = defaultdict(list)
    for bookmark in islice(document.get_toc(), _MAX_BOOKMARKS):
        if (target := bookmark.get_dest()) and (page := target.get_index()) is not None:
            try:
                found[page].append((bookmark.level + 1, bookmark.get_title()))
            except UnicodeDecodeError:
                continue
    return found


def _mark_named(lines: list[Line], titles: list[tuple[int, str]]) -> int:
    runs = defaultdict(list)
    for start, line in enumerate(lines):
        for end in range(start + 1, min(start + _MAX_LINES, len(lines)) + 1):
            if end == start + 1 or abs(lines[end - 1].size - line.size) < 1:
                runs[_key(" ".join(each.text for each in lines[start:end]))].append(lines[start:end])
    marked = 0
    for level, title in titles[:_MAX_ON_A_PAGE]:
        # A running head may have the same words, in smaller type.
        if (key := _key(title)) and (free := [run for run in runs[key] if not any(line.level for line in run)]):
            _mark(max(free, key=lambda run: (run[0].size, run[0].is_bold, -len(run))), level)
            marked += 1
    return marked


def _key(title: str) -> str:
    """Bookmarks and headings differ in their numbers, case and punctuation."""
    numbering = _NUMBERING.match(title)
    bare = title[numbering.end() :] if numbering else title
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", bare).casefold())


def _prominent(lines: list[Line], body: float) -> Iterator[list[Line]]:
    """Short runs of lines in a larger type, or in a bold one with space above."""
    start = 0
    for end in range(1, len(lines) + 1):
        if end < len(lines) and _is_set_alike(lines[end - 1], lines[end]):
            continue
        run, first = lines[start:end], lines[start]
        text = " ".join(line.text for line in run)
        stands_apart = start == 0 or abs(first.top - lines[start - 1].bottom) > body / 2
        is_bold = first.is_bold and first.size >= body and stands_apart and not text.endswith((".", ","))
        is_short = len(run) <= _MAX_LINES and len(text) <= _MAX_LENGTH and len(first.parts) <= 2
        is_title = sum(map(str.isalpha, first.parts[-1].text)) > 1 and not LEADER.search(text)
        is_free = not any(line.level for line in run) and not first.is_code
        if (first.size >= _LARGER * body or is_bold) and is_short and is_title and is_free:
            yield run
        start = end


def _is_set_alike(above: Line, below: Line) -> bool:
    is_close = -below.size < below.top - above.bottom < 0.6 * below.size
    return (
        is_close
        and above.is_bold == below.is_bold
        and abs(above.size - below.size) < 0.5
        and not _SUBSECTION.match(below.text)
    )


def _mark(run: list[Line], level: int) -> None:
    for line in run:
        line.level = CONTINUED
    run[0].level = min(level, _DEEPEST)
