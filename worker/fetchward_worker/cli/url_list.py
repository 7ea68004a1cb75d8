"""A list of URLs as people save it: one a line, or one column of a table.

A URL may itself hold commas, semicolons and spaces. Where a line could be read in two ways, the user is told.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]{0,20}://", re.I)
_BARE_HOST = re.compile(r"(?:[\w-]++\.)++[^\W\d][\w-]++(?::\d++)?(?:[/?#]|$)")
_URL_HEADING = re.compile(r"(?:\w+[ _-])?(?:ur[li]|link|href|address|(?:web)?site|domain|host)s?:?", re.I)
_LATER_URL = re.compile(r'[\t;,]"?https?://')
_REMARK = re.compile(r"\s(?:#|//\s)|\s\s")  # After a URL.
_SPACE_AFTER_URL = re.compile(r"[^/\s]*+(?://[^/\s]*+)?(?:\S*/)?(?=\s)")  # No host or file name starts with one.
_IN_PROSE = re.compile(r"""\]\((https?://(?:[^\s()]|\([^\s()]*+\))++)\)|[<"'](https?://[^<>"]+)[>"']|\s(https?://.+)""")
_WORDS = re.compile(
    r"$|\s|[^\W\d_]++[:,.]?\s|[^\W\d_a-z][^\W_]*+$"
)  # How a title starts, and the rest of a URL does not.

Warn = Callable[[str], None]


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_urls(data: bytes, warn: Warn) -> list[str]:
    """Raises ValueError if it cannot be read. A line that is no URL is kept, so that it fails where it is seen."""
    text = data.decode(json.detect_encoding(data), errors="replace")  # UTF-8, -16 or -32. Only the URLs must be right.
    if "\0" in text:
        raise ValueError("it is not text. Save it as UTF-8 text or CSV.")
    lines = [line.lstrip("\ufeff") for line in io.StringIO(text, newline=None)]
    tables = filter(None, (_Table.read(lines, delimiter) for delimiter in "\t;,"))
    table = max(tables, key=lambda each: any(_URL_HEADING.fullmatch(name) for name in each.header), default=None)
    if table and table.column:
        skipped = [number for number, line in enumerate(lines, 1) if _is_comment(line) and _LATER_URL.search(line)]
        _doubt(warn, skipped, "it starts with #, so it is skipped as a comment.")
    urls = []
    for number, url in table.urls(warn) if table else _one_a_line(lines, warn):
        if "\ufffd" in url:
            raise ValueError(f"line {number} is not UTF-8 text. Save it as UTF-8.")
        urls.append(url)
    return urls


def _one_a_line(lines: list[str], warn: Warn) -> Iterator[tuple[int, str]]:
    written = [(number, line.strip()) for number, line in enumerate(lines, 1) if not _is_comment(line)]
    if written and _URL_HEADING.fullmatch(written[0][1].strip('"')):
        del written[0]
    urls = [(number, _url_in(line)) for number, line in written]
    always = [mark for mark in ",;" if all(mark in url for _, url in urls)]
    doubts = [number for number, url in urls if _is_url(url) and (always or re.search(r"\s|[,;](?:[A-Z]|$)", url))]
    _doubt(warn, doubts, "a space, comma or semicolon is read as part of the URL. Put a tab before a second column.")
    yield from urls


class _Table(NamedTuple):
    header: list[str]
    rows: list[Row]
    column: int
    is_tabbed: bool  # No URL holds a tab.

    @classmethod
    def read(cls, lines: list[str], delimiter: str) -> "_Table | None":
        """None if the delimiter may as well be part of the URLs."""
        rows = list(_rows(lines, delimiter))
        first = next((at for at, row in enumerate(rows) if any(map(_is_url, row.cells))), len(rows))
        header, rows = rows[first - 1].cells if first else [], rows[first:]
        if not rows or all(len(row.cells) == 1 for row in rows):
            return None
        named = [at for at, cell in enumerate(header) if _URL_HEADING.fullmatch(cell.strip())]
        table = cls(header if len(header) > 1 else [], rows, _column(rows, named), delimiter == "\t")
        if table.is_tabbed or (named and table.header):
            return table
        is_quoted = any(lines[row.line - 1].startswith('"') or f'{delimiter}"' in lines[row.line - 1] for row in rows)
        has_titles = any(map(table.has_title, rows)) or any("/" not in row.cells[0].split("//")[-1] for row in rows)
        is_full = all(len(row.cells) > 1 for row in rows)
        return table if is_full and (table.header or table.column or is_quoted or has_titles) else None

    def has_title(self, row: Row) -> bool:
        return any(_WORDS.match(cell) for cell in row.cells[self.column + 1 : self.column + 2])

    def urls(self, warn: Warn) -> Iterator[tuple[int, str]]:
        width = len(self.header) or min(len(row.cells) for row in self.rows)
        empty = []
        for row in self.rows:
            if not self.is_tabbed and len(row.cells) > width and not self.has_title(row):
                raise ValueError(f"line {row.line} has more columns than the others. Put its URL in double quotes.")
            cell = "".join(row.cells[self.column : self.column + 1])
            if not self.header and not _is_url(cell):
                cell = next(filter(_is_url, row.cells), cell)
            if cell.strip():
                yield row.line, _url_in(cell.strip()) if self.is_tabbed else cell.strip()
            else:
                empty.append(row.line)
        _doubt(warn, empty, "the column of URLs is empty.")
        if not self.header and not self.is_tabbed:
            cut = [row for row in self.rows if row.cells[self.column + 1 :]]
            if len(self.rows) == 1 or not any(map(self.has_title, cut)):
                _doubt(warn, [row.line for row in cut], "a comma or semicolon ends the URL. Quote a URL that has one.")


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """A quote that is not closed as CSV closes it is a title's own, and must not swallow the lines after it."""
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        kept = ("" if _is_comment(line) else line for line in lines)
        reader = csv.reader(kept, delimiter=delimiter, quoting=quoting, strict=True)
        try:
            rows = [Row(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
        except csv.Error:
            continue
        yield from rows
        return


def _column(rows: list[Row], named: list[int]) -> int:
    """The first with the most URLs. One with a scheme beats a bare host, since a title may be `Node.js`."""

    def merit(column: int) -> tuple[bool, int, int]:
        cells = [cell.strip() for row in rows[:100] for cell in row.cells[column : column + 1] if _is_url(cell)]
        return bool(cells) and column in named, sum(bool(_SCHEME.match(cell)) for cell in cells), len(cells)

    return max(range(len(rows[0].cells)), key=merit)


def _url_in(line: str) -> str:
    if not _SCHEME.match(line) and (found := _IN_PROSE.search(line)) and "/" not in line[: found.start()]:
        line = found[found.lastindex or 0]
    elif line[0] == line[-1] == '"':
        return line[1:-1]
    if not _is_url(line.partition(" ")[0]):
        return line
    ended = _SPACE_AFTER_URL.match(line)
    return ended[0] if ended else _REMARK.split(line, maxsplit=1)[0]


def _is_url(text: str) -> bool:
    return bool(_SCHEME.match(text.strip()) or _BARE_HOST.match(text.strip()))


def _is_comment(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _doubt(warn: Warn, lines: list[int], what: str) -> None:
    if lines:
        warn(f"line {lines[0]}{f' and {len(lines) - 1} more' if lines[1:] else ''}: {what}")
