"""Tables, found by where spans lie.

Programs draw a table cell by cell, so a row is a run of spans that steps to the right, and a table is a run of rows
whose cells share columns. Rules are not looked at, since many tables have none.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field

from fetchward_worker.extract.documents.pdf.spans import Box, Span, around

# Distances are in font sizes.
_MAX_CELL_HEIGHT = 20  # A longer step upwards leads to a page's next column.
_MAX_LINE_GAP = 0.6  # Within a cell.
_MAX_ROW_GAP = 2.5
_MAX_COLUMNS = 100
_MAX_LONE_ROWS = 3  # Of one cell each, one after another.

_NUMBER = re.compile(r"[\W\d]+")
_MARKER = re.compile(r"[^\w\s]|[o\ue000-\uf8ff]|[(\[]?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)\]]")
LEADER = re.compile(r"(?: ?[.·…]){5,} ?")


@dataclass(slots=True)
class Cell(Box):
    spans: list[Span]


Row = list[Cell]


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    columns: list[Box] = field(default_factory=list)  # From left to right.

    def grid(self) -> list[list[list[Span]]]:
        """The spans of each cell of each row."""
        grid: list[list[list[Span]]] = [[[] for _ in self.columns] for _ in self.rows]
        for row, slots in zip(self.rows, grid, strict=True):
            for cell in row:
                slots[self._places(cell)[0]] += cell.spans
        return grid

    def accepts(self, row: Row) -> bool:
        size = row[0].spans[0].size
        gap = min(cell.top for cell in row) - max(cell.bottom for cell in self.rows[-1])
        if not -size < gap < _MAX_ROW_GAP * size or len(self.columns) + len(row) > 2 * _MAX_COLUMNS:
            return False
        if len(row) == 1 and all(len(each) == 1 for each in self.rows[-_MAX_LONE_ROWS:]):
            return False
        if len(row) > 1 and len(self.rows[-1]) == 1 and _is_bold(row) and not _is_bold(self.rows[-1]):
            return False  # It is the next table's head, under that table's caption.
        places = [self._places(cell) for cell in row]
        taken = [place for each in places for place in each]
        if len(row) == 1:
            return len(taken) == 1 or (len(self.rows) > 1 and 0 < len(taken) < len(self.columns))
        merged = sum(len(each) > 1 for each in places)
        return len(set(taken)) == len(taken) > 0 and (not merged or (merged == 1 and len(self.rows) > 1))

    def add(self, row: Row) -> None:
        self.rows.append(row)
        for cell in row:
            places = self._places(cell)
            if not places:
                at = bisect(self.columns, cell.left, key=lambda column: column.left)
                self.columns.insert(at, around([cell]))
            elif len(places) == 1:  # One that spans columns widens none.
                self.columns[places[0]].take_in(cell)

    def _places(self, cell: Cell) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.shares_column_with(cell)]


def with_tables(spans: list[Span]) -> Iterator[Span | Table]:
    """Every span once and in order, either by itself or in a table."""
    table = Table()
    for row in _rows(spans):
        if table.rows and not table.accepts(row):
            yield from _finished(table)
            table = Table()
        if table.rows or 1 < len(row) <= _MAX_COLUMNS:
            table.add(row)
        else:
            yield from _spans_of([row])
    yield from _finished(table)


def _finished(table: Table) -> Iterator[Span | Table]:
    after: list[Row] = []
    while table.rows and len(table.rows[-1]) == 1:
        after.insert(0, table.rows.pop())
    if _is_data(table):
        yield table
    else:
        yield from _spans_of(table.rows)
    yield from _spans_of(after)


def _is_data(table: Table) -> bool:
    """Lists, code and tables of contents have columns too."""
    rows = [row for row in table.rows if len(row) > 1]
    spans = list(_spans_of(table.rows))
    if len(rows) < 2 or (
        all(span.is_code or _NUMBER.fullmatch(span.text) for span in spans) and any(span.is_code for span in spans)
    ):
        return False
    if any(LEADER.search(span.text) for span in spans):
        return False
    pairs = [row for row in rows if len(row) == 2]
    markers = sum(bool(_MARKER.fullmatch(row[0].spans[0].text)) for row in pairs)
    return 2 * markers < len(rows)


def _is_bold(row: Row) -> bool:
    return all(cell.spans[0].is_bold for cell in row)


def _spans_of(rows: list[Row]) -> Iterator[Span]:
    return (span for row in rows for cell in row for span in cell.spans)


def _rows(spans: list[Span]) -> list[Row]:
    """A span that has no neighbour to its right or left is a row of one cell."""
    rows: list[Row] = []
    for span in spans:
        row = rows[-1] if rows else []
        if row and _steps_right(row, span):
            row.append(_cell(span))
        elif len(row) > 1 and span.left > row[-2].right and _continues(row[-1].spans[-1], span):
            row[-1].spans.append(span)
            row[-1].take_in(span)
        else:
            _complete_first_cell(rows)
            rows.append([_cell(span)])
    _complete_first_cell(rows)
    return rows


def _complete_first_cell(rows: list[Row]) -> None:
    """Only its last line steps right. The lines before look like any others, until the row's height is known."""
    if not rows or len(rows[-1]) == 1:
        return
    first, *others = rows[-1]
    top, bottom = min(cell.top for cell in others), max(cell.bottom for cell in others)
    top -= max(first.bottom - bottom, 0)  # It may be centred on the others.
    while len(rows) > 1 and len(rows[-2]) == 1:
        [span] = rows[-2][0].spans
        if span.right > others[0].left or span.top < top - span.size / 2 or not _continues(span, first.spans[0]):
            break
        first.spans.insert(0, span)
        first.take_in(span)
        del rows[-2]


def _steps_right(row: Row, span: Span) -> bool:
    rise = max(cell.bottom for cell in row[-3:]) - span.top
    return span.left >= row[-1].right and span.size / 2 < rise < _MAX_CELL_HEIGHT * span.size


def _continues(above: Span, below: Span) -> bool:
    if _NUMBER.fullmatch(above.text) and _NUMBER.fullmatch(below.text):
        return False
    gap = below.top - above.bottom
    return above.shares_column_with(below) and -below.size < gap < _MAX_LINE_GAP * below.size


def _cell(span: Span) -> Cell:
    return Cell(span.left, span.top, span.right, span.bottom, [span])
