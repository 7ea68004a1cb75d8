"""The text that the converter passes over, whatever the reason.

The package is converted a second time with a number in place of each piece of text. A number that does not come out
names a piece that was lost. Unlike a search for the words, this is exact in any language, and takes linear time.
"""

import re
import secrets
from collections.abc import Callable, Iterator

from lxml import etree

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.documents.office.looks import Piece
from fetchward_worker.extract.documents.office.package import Package, local_name
from fetchward_worker.extract.html.tree import Element

_PARAGRAPHS = ("{*}p", "{*}h")
_SPACES = ("s", "tab", "ptab", "br", "cr", "line-break")
# In these, text is the converter's to rewrite, or is not shown.
_NOT_PROSE = ("oMath", "math", "note-citation", "title", "desc", "binary-data", "moveFrom", "del", "pPr")
_WORD = re.compile(r"\w+")
_PAGE_NUMBER = re.compile(r"(?i)(?:page|of|[\W\d])*+")


def left_over(package: Package, convert: Callable[[dict[str, bytes]], str]) -> list[str]:
    """Each paragraph or row that lost some of its text, whole. What stands elsewhere too is not repeated."""
    key, parts = secrets.token_hex(4), dict(package.parts)
    passages: list[tuple[str, range]] = []
    for name in package.watched:
        parts[name] = _numbered(parts[name], key, passages)
    came_out = set(map(int, re.findall(rf"{key}(\d+)x", convert(parts)))) if passages else set()
    shown = {text for text, numbers in passages if came_out.issuperset(numbers)}
    margins = [_text(paragraphs) for root in package.margins for paragraphs in _passages(root)]
    texts = [text for text in margins if not _PAGE_NUMBER.fullmatch(text)] + [text for text, _ in passages]
    return [text for text in dict.fromkeys(texts) if text not in shown and _WORD.search(text)]


def beyond_cells(labels: list[str], cells: str) -> list[str]:
    """A chart's label often only repeats the heads of its columns, as in "Sales by Region"."""
    known = {"by", *_WORD.findall(cells.casefold())} if labels else set()
    return [label for label in labels if not known.issuperset(_WORD.findall(label.casefold()))]


def _numbered(part: bytes, key: str, passages: list[tuple[str, range]]) -> bytes:
    """Adds the part's passages, each with the numbers of its pieces."""
    root, count = etree.fromstring(part), passages[-1][1].stop if passages else 0
    for paragraphs in _passages(root):
        text, start = _text(paragraphs), count
        for piece in (piece for pieces in paragraphs for piece in pieces if piece and getattr(*piece).strip()):
            setattr(*piece, f"{key}{count}x")
            count += 1
        passages.append((text, range(start, count)))
    etree.strip_elements(root, "{*}rPr")  # They only cost memory.
    return etree.tostring(root, encoding="utf-8")


def _passages(root: Element) -> list[list[list[Piece | None]]]:
    """The paragraphs of each table row together, and every other paragraph alone."""
    found: dict[Element, list[list[Piece | None]]] = {}
    is_workbook = root.find("{*}body/{*}spreadsheet") is not None  # Its cells are written from their values.
    for paragraph in root.iter(*_PARAGRAPHS):
        holder = paragraph.getparent()
        is_in_cell = holder is not None and local_name(holder) in ("tc", "table-cell")
        if is_in_cell and is_workbook:
            continue
        row = next(paragraph.iterancestors("{*}tr", "{*}table-row"), paragraph) if is_in_cell else paragraph
        found.setdefault(row, []).append(list(_pieces(paragraph, "opendocument" in str(paragraph.tag))))
    return list(found.values())


def _pieces(element: Element, is_mixed: bool) -> Iterator[Piece | None]:
    """A paragraph's own, with None for a space. OpenDocument has text between elements, and Open XML only in `t`."""
    if element.text and (is_mixed or local_name(element) == "t"):
        yield element, "text"
    for child in element:
        name = local_name(child)
        if name in _SPACES:
            yield None
        elif name not in ("p", "h", *_NOT_PROSE):
            yield from _pieces(child, is_mixed)
        if is_mixed and child.tail:
            yield child, "tail"


def _text(paragraphs: list[list[Piece | None]]) -> str:
    texts = (one_line("".join(getattr(*piece) if piece else " " for piece in pieces)) for pieces in paragraphs)
    return " | ".join(filter(None, texts))
