"""Tables: which ones hold data, and where each value goes."""

import re
from itertools import islice
from operator import add

from fetchward_worker.extract.html.markdown.allowance import Allowance
from fetchward_worker.extract.html.markdown.anchors import Anchors
from fetchward_worker.extract.html.markdown.code import read_code
from fetchward_worker.extract.html.markdown.code_lines import is_gutter
from fetchward_worker.extract.html.tree import BLOCKS, Element, first, text_of

_INDENTED = re.compile(r"\n[ \t]")  # Such code would lose its meaning in a cell.
_LONG_CELL = 1500
_MAX_SPAN = 1000
_MAX_REPEAT = 200  # A longer value is not repeated down the rows that it spans.


def holds_data(table: Element) -> bool:
    """Whether a table relates values, rather than placing the parts of a page."""
    if table.get("role") in ("presentation", "none"):
        return False
    rows = [list(islice(row.iterchildren("td", "th"), 20)) for row in _first_rows(table)]
    cells = [cell for row in rows for cell in row]
    if not cells or any(map(is_gutter, cells[:2])):
        return False
    if any(cell.tag == "th" for cell in cells) and len(rows) > 1:
        return not any(each.tag == "h1" or _is_indented_in(table, each) for each in islice(table.iter("h1", "pre"), 50))
    if len(rows) < 2 or max(map(len, rows)) < 2:
        return len(cells) > 1 and all(first(cell, "br", *BLOCKS) is None and len(text_of(cell)) < 100 for cell in cells)
    if first(table, "table", "h1", "h2", "h3", "pre", "blockquote", "form") is not None:
        return False
    return all(len(text_of(cell)) < _LONG_CELL and len(list(islice(cell.iter("div"), 4))) < 4 for cell in cells)


def _is_indented_in(table: Element, code: Element) -> bool:
    return next(code.iterancestors("table")) is table and bool(_INDENTED.search(read_code(code).text))


def _first_rows(table: Element) -> list[Element]:
    groups = (table, *islice(table.iterchildren("thead", "tbody", "tfoot", "form"), 10))
    bare = [group for group in groups[1:] if len(group) and group[0].tag in ("td", "th")]  # A browser adds the <tr>.
    return bare + [row for group in groups for row in islice(group.iterchildren("tr"), 10)]


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "").strip()
    if not (value.isascii() and value.isdigit()):
        return 1
    return min(int(value[:9]), _MAX_SPAN) or (_MAX_SPAN if name == "rowspan" else 1)


class Grid:
    """A table's cells in their columns."""

    def __init__(self, allowance: Allowance, anchors: Anchors | None) -> None:
        self._anchors = anchors
        self._marks: list[str] = []  # Of each row's anchors.
        self._rows: list[list[str]] = []
        self._row: list[str] = []
        self._hanging: dict[int, tuple[str, int]] = {}  # For a column, a value from above and the rows it has to go.
        self._width = 0
        self._headed = True  # Until the first row shows a <td> with text, outside <thead>.
        self._allowance = allowance

    def add(self, cell: Element, text: str) -> None:
        if self._hanging:
            self._take_hanging()
        if not self._rows and text and cell.tag == "td" and self._headed:
            self._headed = text.startswith("**") or any(each.tag == "thead" for each in islice(cell.iterancestors(), 2))
        column = len(self._row)
        self._row.append(text)
        self._width = max(self._width, column + 1)
        if cell.get("colspan") or cell.get("rowspan"):
            across, down = _span(cell, "colspan"), _span(cell, "rowspan")
            self._allowance.spend(3 * across)
            self._row += [""] * (across - 1)
            if down > 1:
                self._hanging |= dict.fromkeys(range(column, column + across), ("", down - 1))
                self._hanging[column] = (text if len(text) <= _MAX_REPEAT else "", down - 1)

    def _take_hanging(self) -> None:
        while (column := len(self._row)) in self._hanging:
            text, left = self._hanging.pop(column)
            self._allowance.spend(len(text) + 3)
            self._row.append(text)
            if left > 1:
                self._hanging[column] = text, left - 1

    def end_row(self) -> None:
        if self._hanging:
            self._take_hanging()
            last = max(self._hanging, default=0)
            while len(self._row) < last:  # The row is short of a span to its right.
                self._allowance.spend(3)
                self._row.append("")
                self._take_hanging()
        if any(self._row):
            self._rows.append(self._row)
            self._marks.append(self._anchors.take() if self._anchors else "")
        self._row = []

    def end_group(self) -> None:
        """No span reaches past its <thead> or <tbody>."""
        if self._row:
            self.end_row()
        self._hanging.clear()

    def lines(self, separator: str) -> list[str]:
        """The rows as plain text."""
        lines = (separator.join(row[: self._width]).strip(separator) for row in self._rows)
        return list(map(add, lines, self._marks))

    def markdown(self) -> str:
        if not self._rows:
            return ""
        head, body = (self._rows[0], self._rows[1:]) if self._headed else ([], self._rows)
        rows = [head + [""] * (self._width - len(head)), ["---"] * self._width, *body]
        lines = ("\0".join(row[: self._width]).replace("|", "\\|").replace("\0", " | ") for row in rows)
        marks = [self._marks[0], *[""] * (len(rows) - len(self._rows)), *self._marks[1:]]
        return "\n".join(f"| {line} |{mark}" for line, mark in zip(lines, marks, strict=True))
