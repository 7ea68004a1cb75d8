"""What the converter is given in place of an Office file, and what is known of it beforehand."""

import io
import secrets
import zipfile
from dataclasses import dataclass, field

from lxml import etree

from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.tree import Element

MAX_CELLS = 150_000  # In a workbook. The converter takes 1.7 KB for each.


@dataclass
class Package:
    parts: dict[str, bytes] = field(default_factory=dict)
    properties: Properties = field(default_factory=Properties)
    sheets: list[str] = field(default_factory=list)  # The names of those that are shown and hold something.
    notices: list[str] = field(default_factory=list)
    watched: dict[str, None] = field(default_factory=dict)  # The parts whose text must all come out.
    margins: list[Element] = field(default_factory=list)  # Page headers and footers.
    # The converter marks no slide's start, so each is given a paragraph of this and its numbers.
    slide_mark: str = field(default_factory=lambda: secrets.token_hex(16))

    def put(self, name: str, root: Element, is_watched: bool = False) -> None:
        self.parts[name] = etree.tostring(root, encoding="utf-8")
        if is_watched:
            self.watched[name] = None

    def mark_for(self, slide: int, slides: int) -> str:
        return f"{self.slide_mark} {slide} of {slides}"

    def add_sheet(self, name: str, rows: list[Element], most: int, is_cut: bool = False) -> int:
        """Removes the rows past `most` cells, and says so. Returns how many are kept."""
        cells = kept = 0
        for row in rows:
            size = sum(len(cell) > 0 for cell in row)
            if cells + size > most:
                break
            cells, kept = cells + size, kept + 1
        for row in rows[kept:]:
            remove(row)
        if cells:
            self.sheets.append(name)
        if is_cut or kept < len(rows):
            self.notices.append(f'[The sheet "{name}" is too large: only its first rows are here.]')
        return cells


def zipped(parts: dict[str, bytes]) -> bytes:
    """Empties `parts`, to spare memory."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in list(parts):
            archive.writestr(zipfile.ZipInfo(name), parts.pop(name))
    return file.getvalue()


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def sibling_tag(element: Element, name: str) -> str:
    """The tag for a local name in the element's namespace."""
    return str(element.tag).removesuffix(local_name(element)) + name


def remove(element: Element) -> None:
    """The text that follows it stays."""
    if (parent := element.getparent()) is None:
        return
    if element.tail and (before := element.getprevious()) is not None:
        before.tail = (before.tail or "") + element.tail
    elif element.tail:
        parent.text = (parent.text or "") + element.tail
    element.clear()  # lxml takes quadratic time to move a large tree out of its namespaces.
    parent.remove(element)
