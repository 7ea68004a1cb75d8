"""Code that is laid out as a table with a row for each line, as forges show files and diffs."""

import re
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.clean.diffs import ADDED, REMOVED, SIGN, sign_of
from fetchward_worker.extract.html.tree import Element, anchor_name, first, text_of

# GitHub, Gitea, GitLab, highlight.js, a browser's view of source, MediaWiki and diff2html.
_CODE_CELL = re.compile(
    r"(?:^|\s)(?:blob-code|diff-text-cell|lines-code|line_content|hljs-ln-code|line-content"
    r"|diff-(?:addedline|deletedline|context))(?:\s|$)|^d2h-(?:cntx|del|info|ins)"
)
_NUMBER_ATTRIBUTES = ("data-line-number", "data-line-num", "data-linenumber")
_NUMBER_CELL = re.compile(r"lines?[-_]?n(?:um|o)|gutter")
_LINE_ID = re.compile(r"L[0-9]+")
_CODE, _DIFF = re.compile(r"(?<!\S)(?:code|source|src)(?!\S)"), re.compile(r"(?<!\S)(?:trac-)?diff(?!\S)")
_MARKER_ATTRIBUTES = ("data-type-marker", "data-code-marker", "data-marker")
_SIGNS = {"+": ADDED, "-": REMOVED, "−": REMOVED}
_ONLY_NUMBERS = re.compile(r"[\d\s.…+−-]*+")
_FIRST_ROWS = 3


def rewrite_code_table(table: Element) -> None:
    """Make a <pre> of each run of lines. What else the table says, such as a review's comments, stays between them."""
    rows = (row for group in (table, *table.iterchildren("tbody")) for row in group.iterchildren("tr"))
    opening = list(islice(rows, _FIRST_ROWS))
    if len(opening) == 1 and len(opening[0]) == 1 and "diff" in table.get(b"class", "").split():
        _rewrite_patch(opening[0][0])
        return
    is_named = any(_CODE_CELL.search(cell.get(b"class", "")) for row in opening for cell in row)
    if not (is_named or _is_numbered_code(table, opening)):
        return
    parts: list[Element] = list(table.iterchildren("caption"))
    added: list[Element] = []  # A diff in two columns has its added lines after the run of removed ones.
    for row in [*opening, *rows]:
        cells = list(row.iterchildren("td", "th"))
        code = {cell for cell in cells if _CODE_CELL.search(cell.get(b"class", ""))} if is_named else {*cells[1:][-1:]}
        remarks = [cell for cell in cells if cell not in code and not _ONLY_NUMBERS.fullmatch(text_of(cell))]
        lines = _lines(row, cells, code)
        if remarks or len(code) < 2 or not any(line.get(SIGN) for line in lines):
            _add_lines(parts, added)
            added = []
        for cell in remarks:
            cell.tag, cell.tail = "div", None
            parts.append(cell)
        for line in lines:
            if len(code) > 1 and line.get(SIGN) == ADDED:
                added.append(line)
            else:
                _add_lines(parts, [line])
    _add_lines(parts, added)
    for part in list(table):
        table.remove(part)
    table.tag, table.text = "div", None
    table.extend(parts)


def _rewrite_patch(cell: Element) -> None:
    """cgit has one cell, with a box for each line."""
    if len(cell) > 1 and all(each.tag == "div" for each in cell):
        block = etree.Element("pre")
        block.extend(list(cell))
        cell.append(block)


def _is_numbered_code(table: Element, rows: list[Element]) -> bool:
    """Whether rows with no known class start with a line number, and end with code."""
    if not rows or not all(len(row) > 1 and row[-1].tag == "td" for row in rows):
        return False
    number = rows[-1][0]
    has_attribute = any(each.get(name) for each in islice(number.iter(), 2) for name in _NUMBER_ATTRIBUTES)
    is_numbered = _NUMBER_CELL.search(number.get("class", "")) or _LINE_ID.fullmatch(number.get("id", ""))
    if has_attribute or (len(rows) > 1 and (is_numbered or _is_called_code(table, rows))):
        others = (text_of(cell).strip() for row in rows for cell in row[:-1])
        return all("\n" not in text and _ONLY_NUMBERS.fullmatch(text) for text in others)
    if len(rows) < 2 or not all(len(row) == 2 and row[1].find("code") is not None for row in rows):
        return False
    counts = all(text_of(row[0]).strip() in ("", str(n)) for n, row in enumerate(rows, 1))
    return counts and any(text_of(code).startswith((" ", "\t")) for code in islice(table.iter("code"), 50))


def _is_called_code(table: Element, opening: list[Element]) -> bool:
    """Such names are given to data too, so it must also have changed lines, or indented ones that count from 1."""
    is_diff = _DIFF.search(table.get("class", ""))
    if not (is_diff or _CODE.search(opening[-1][-1].get("class", ""))):
        return False
    rows = [row for row in islice(table.iter("tr"), 50) if len(row)]
    if is_diff:
        return any(sign_of(row) or first(row, "ins", "del") is not None for row in rows)
    counts = all(len(row) == 2 and text_of(row[0]).strip() == str(n) for n, row in enumerate(rows, 1))
    return counts and any(text_of(row[1]).startswith(("  ", "\t", "\xa0")) for row in rows)


def _lines(row: Element, cells: list[Element], code: set[Element]) -> list[Element]:
    """A row's line, or both lines of a changed row of a diff in two columns."""
    lines: list[Element] = []
    names, sign = [anchor_name(row)], None
    for cell in cells:
        if cell not in code:
            if _ONLY_NUMBERS.fullmatch(text := text_of(cell)):
                names += map(anchor_name, islice(cell.iter(), 5))
                sign = sign or _marker(cell) or _SIGNS.get(text.strip())
            continue
        sign = sign or _marker(cell) or sign_of(cell) or (sign_of(row) if len(code) == 1 else None)
        lines.append(_line(cell, sign, names))
        names, sign = [], None
    if len(lines) == 2:
        signed = [line for line in lines if line.get(SIGN)]
        if signed:
            return [line for line in lines if line in signed or text_of(line).strip()]
        if text_of(lines[0]) == text_of(lines[1]):
            return lines[1:]
    return lines


def _marker(cell: Element) -> str | None:
    """The sign that CSS draws from an attribute."""
    marks = (each.get(name) for each in islice(cell.iter(), 6) for name in _MARKER_ATTRIBUTES)
    return _SIGNS.get(next(filter(None, marks), ""))


def _line(cell: Element, sign: str | None, names: list[str | None]) -> Element:
    for box in (cell, *cell.iterchildren("div")):
        if len(box) and _is_layout(box.text):
            box.text = None
        for child in box:
            if _is_layout(child.tail):
                child.tail = None
    cell.tag, cell.tail = "div", None
    cell.set("class", "line")
    if sign:
        cell.set(SIGN, sign)
    if first(cell, "br") is not None and not text_of(cell):
        del cell[:]
    for name in names:
        if name and name.isprintable():
            cell.insert(0, etree.Element("span", id=name))
    return cell


def _is_layout(text: str | None) -> bool:
    """Whether it is the source's own indentation, around an element that holds the code."""
    return text is not None and text.isspace() and "\n" in text


def _add_lines(parts: list[Element], lines: list[Element]) -> None:
    if lines and not (parts and parts[-1].tag == "pre"):
        parts.append(etree.Element("pre"))
    if lines:
        parts[-1].extend(lines)
