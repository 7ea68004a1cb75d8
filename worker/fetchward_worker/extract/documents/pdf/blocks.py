"""A page's lines and tables as Markdown blocks: headings, paragraphs, lists, code and tables."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from fetchward_worker.extract.documents.pdf.lines import CONTINUED, UNSPACED, Joiner, Line
from fetchward_worker.extract.documents.pdf.spans import Box, around
from fetchward_worker.extract.documents.pdf.tables import LEADER, Table
from fetchward_worker.extract.html.markdown.escaping import escape_line

# Distances are in font sizes.
_MIN_MEASURE = 12  # Narrower text, such as an address, keeps its lines.
_PARAGRAPH_GAP = 0.25  # Beyond the usual gap between lines.
_MAX_LINE_GAP = 1.5  # That of double spacing.
_MAX_CODE_GAP = 3
_MAX_COLUMN = 200  # Of code, in characters.
_MAX_SORTED = 200  # Blocks on a page. Sorting compares every pair.

_BULLET = re.compile(r"[•◦▪▫●○■‣⁃∙·–*\-\ue000-\uf8ff] (?=\S)")
_NUMBERED = re.compile(r"\d{1,3}[.)] ")


def markdown(items: list[Line | Table], joiner: Joiner) -> str:
    blocks: list[tuple[Box, str]] = []
    for _, group in groupby(items, type):
        run = list(group)
        lines = [item for item in run if isinstance(item, Line)]
        blocks += [(around(item.columns), _table(item, joiner)) for item in run if isinstance(item, Table)]
        margins = _margins(lines)
        blocks += [(around(block), _block(block, margins, joiner)) for block in _grouped(lines)]
    return "\n\n".join(text for _, text in _in_reading_order(blocks))


def _in_reading_order(blocks: list[tuple[Box, str]]) -> list[tuple[Box, str]]:
    """A file's own order keeps columns apart, but slides and sheets may draw a title after what stands below it."""
    if len(blocks) > _MAX_SORTED:
        return blocks
    waiting, ordered = dict(enumerate(blocks)), []

    def place(index: int) -> None:
        if block := waiting.pop(index, None):
            for above in [other for other, (box, _) in waiting.items() if _stands_over(box, block[0])]:
                place(above)
            ordered.append(block)

    for index in range(len(blocks)):
        place(index)
    return ordered


def _stands_over(upper: Box, lower: Box) -> bool:
    shared = min(upper.right, lower.right) - max(upper.left, lower.left)
    return upper.bottom <= lower.top + 1 and 2 * shared > min(upper.right - upper.left, lower.right - lower.left)


def _margins(lines: list[Line]) -> dict[int, float]:
    """How far to the right the lines reach, by where they start."""
    margins: dict[int, float] = {}
    for line in lines:
        margins[round(line.left)] = max(line.right, margins.get(round(line.left), line.right))
    return margins


def _grouped(lines: list[Line]) -> Iterator[list[Line]]:
    gaps = sorted(_gap(above, below) for above, below in pairwise(lines) if _is_wide(above) and below.top > above.top)
    usual_gap = min(gaps[len(gaps) // 3], _MAX_LINE_GAP) if len(gaps) > 2 else _PARAGRAPH_GAP
    block: list[Line] = []
    for line in lines:
        if block and not _belongs(block, line, usual_gap):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _belongs(block: list[Line], line: Line, usual_gap: float) -> bool:
    last, gap = block[-1], _gap(block[-1], line)
    if line.level or last.level:
        return line.level == CONTINUED
    if block[0].is_code:
        return line.is_code and -1 < gap < _MAX_CODE_GAP
    is_full = _is_full(last, line, max(each.right for each in [*block[-3:], line]))
    if line.is_code and (last.text.endswith(":") or line.left > last.left + line.size or not is_full):
        return False
    if not (line.is_code or last.is_code or abs(line.size - last.size) < 0.15 * line.size):
        return False
    if is_full and line.text[0].islower() and not line.is_code and last.text[-1] not in ".:?!":
        is_next_column = line.top < last.top and line.left > last.right
        if is_next_column or (-1 < gap < _MAX_LINE_GAP and line.shares_column_with(last)):
            return True
    return line.shares_column_with(last) and -1 < gap < usual_gap + _PARAGRAPH_GAP


def _block(lines: list[Line], margins: dict[int, float], joiner: Joiner) -> str:
    if lines[0].level:
        return f"{'#' * lines[0].level} {joiner.markdown(lines)}"
    if lines[0].is_code:
        return _code(lines)
    runs = [[lines[0]]]
    for index, (above, line) in enumerate(pairwise(lines)):
        near = [each for each in lines[max(index - 2, 0) : index + 3] if each.shares_column_with(above)]
        if _wraps(above, line, near, margins[round(above.left)]):
            runs[-1].append(line)
        else:
            runs.append([line])
    ends = ["\n\n" if len(run) > 1 and not _starts_item(after[0]) else "\n" for run, after in pairwise(runs)]
    return "".join(
        _item_or_line(joiner.markdown(run), run[0]) + end for run, end in zip(runs, [*ends, ""], strict=True)
    )


def _wraps(above: Line, below: Line, near: list[Line], margin: float) -> bool:
    """Whether the two are one line of running text."""
    if _starts_item(below) or LEADER.search(above.text):
        return False
    if above.text.endswith("-") and below.text[0].islower():
        return True
    if any(right.left - left.right > 3 * above.size for left, right in pairwise(above.parts[-2:])):
        return False
    is_justified = sum(abs(each.right - above.right) < 1 for each in near) > 1
    if is_justified or not (below.text[0].isupper() or below.text[0].isdigit()):
        margin = max((each.right for each in near), default=margin)  # The page's may be that of a wider passage.
    return _is_full(above, below, margin)


def _is_full(above: Line, below: Line, margin: float) -> bool:
    """Whether the next word would not have fitted on the upper line."""
    letters = 1 if UNSPACED.match(below.text) else len(below.text.partition(" ")[0])
    word = (below.right - below.left) * letters / len(below.text)
    return _is_wide(above) and above.right + word + 2 * above.size > margin


def _gap(above: Line, below: Line) -> float:
    return (below.top - above.bottom) / below.size


def _starts_item(line: Line) -> bool:
    return bool(_BULLET.match(line.text) or _NUMBERED.match(line.text))


def _is_wide(line: Line) -> bool:
    return line.right - line.left > _MIN_MEASURE * line.size


def _item_or_line(text: str, first: Line) -> str:
    if _BULLET.match(first.text):
        return f"- {escape_line(text.partition(' ')[2])}"
    if number := _NUMBERED.match(text):
        return number[0] + escape_line(text[number.end() :])
    return escape_line(text)


def _code(lines: list[Line]) -> str:
    """Spaces are seldom drawn, so they are counted from where the spans lie."""
    longest = max((part for line in lines for part in line.parts), key=lambda part: len(part.text))
    pitch, left = max((longest.right - longest.left) / len(longest.text), 1), min(line.left for line in lines)
    written: list[str] = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        if line.top - above.bottom > 0.8 * line.size:
            written.append("")
        pieces: list[str] = []
        width = 0
        for part in line.parts:
            column = round(min((part.left - left) / pitch, _MAX_COLUMN))
            pieces.append(" " * max(column - width, 1 if pieces else 0) + part.text)
            width += len(pieces[-1])
        written.append("".join(pieces))
    code = "\n".join(written)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"


def _table(table: Table, joiner: Joiner) -> str:
    rows = [[joiner.markdown(cell).replace("|", "\\|") for cell in row] for row in table.grid()]
    rows.insert(1, ["---"] * len(table.columns))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
