"""A page's text as spans: runs of words on one line with no wide gap, in the order in which the file draws them."""

import ctypes
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.documents.pdf.unseen import Edges, Ink, is_tiny

_WORD = re.compile(r"[^\s\x02]+\x02?")  # PDFium writes U+0002 for a hyphen at a line's end, and no break after it.
_MONOSPACED = re.compile(rb"(?i)mono(?!type)|courier|consol|menlo|monaco|typewr|code|nimbusmon|cursor|tt\d*$|txtt")
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|-medi(?!um)|(?:cm|sf)(?:ss)?bx?\d")
_LAST_DIGITS = re.compile(r"([-−]?[0-9][0-9,–-]*(?<=[0-9]))\W*$")
_RAISED = 0.25  # In line heights.
_MAX_RAISED = 8  # Characters.
_WIDE_GAP = 0.75  # In line heights. The padding between two cells is about one, and a space a quarter.


@dataclass(slots=True)
class Box:
    """In points, turned so that the page's text runs to the right and downwards."""

    left: float
    top: float
    right: float
    bottom: float

    def take_in(self, other: "Box") -> None:
        if other.left < self.left:  # This runs twice for each word, and `min` and `max` are slow.
            self.left = other.left
        if other.right > self.right:
            self.right = other.right
        if other.top < self.top:
            self.top = other.top
        if other.bottom > self.bottom:
            self.bottom = other.bottom

    def is_level_with(self, other: "Box") -> bool:
        """Whether the middle of either is within the other's height."""
        ours, theirs = (self.top + self.bottom) / 2, (other.top + other.bottom) / 2
        return self.top <= theirs <= self.bottom or other.top <= ours <= other.bottom

    def touches(self, other: "Box") -> bool:
        return (
            self.left <= other.right
            and other.left <= self.right
            and self.top <= other.bottom
            and other.top <= self.bottom
        )

    def shares_column_with(self, other: "Box") -> bool:
        return self.left < other.right and other.left < self.right


def around(boxes: Sequence[Box]) -> Box:
    whole = Box(boxes[0].left, boxes[0].top, boxes[0].right, boxes[0].bottom)
    for box in boxes[1:]:
        whole.take_in(box)
    return whole


class Link(NamedTuple):
    start: int
    end: int
    url: str


@dataclass(slots=True)
class Span(Box):
    text: str
    size: float  # Of its font.
    is_bold: bool = False
    is_code: bool = False
    links: list[Link] = field(default_factory=list)


class TextLayer:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._layer = page.get_textpage()
        self._handle, count = self._layer.raw, self._layer.count_chars()
        # PDFium's text of a whole page skips characters, so its offsets would not lead to their boxes.
        codes = map(raw.FPDFText_GetUnicode, repeat(self._handle), range(count))
        self._text = "".join([chr(code) if 0 < code <= 0x10FFFF else "\ufffe" for code in codes])
        self._ink = Ink(page, self._handle)
        self._quarter_turns = self._usual_direction()
        self._page = self.box(*page.get_bbox())
        self._rectangle, self._matrix, self._name = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.create_string_buffer(128)

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        """Of a rectangle in the file's own coordinates."""
        match self._quarter_turns:
            case 0:
                return Box(left, -top, right, -bottom)
            case 1:
                return Box(-top, -right, -bottom, -left)
            case 2:
                return Box(-right, bottom, -left, top)
            case _:
                return Box(bottom, left, top, right)

    def text_within(self, left: float, bottom: float, right: float, top: float) -> str:
        return _cleaned(self._layer.get_text_bounded(left, bottom, right, top))

    def spans(self) -> Iterator[Span]:
        words: list[re.Match[str]] = []
        whole = last = self._page
        for word, box in self._seen_words():
            gap = max(box.left - whole.right, whole.left - box.right)  # Either way, for Arabic and Hebrew.
            height = max(box.bottom - box.top, whole.bottom - whole.top)
            if words and gap < _WIDE_GAP * height and box.is_level_with(last):
                whole.take_in(box)
                words.append(word)
            else:
                yield from self._span(words, whole)
                words, whole = [word], around([box])
            last = box
        yield from self._span(words, whole)

    def _seen_words(self) -> list[tuple[re.Match[str], Box]]:
        words = [(word, self._word_box(word)) for word in _WORD.finditer(self._text)]
        words = [(word, box) for word, box in words if box.touches(self._page)]
        faint, tiny = {}, {}
        for index, (word, box) in enumerate(words):
            if is_tiny(box.right - box.left, box.bottom - box.top, len(word[0])):
                tiny[index] = self._edges(box)
            elif self._ink.is_faint(word.start()):
                faint[index] = self._edges(box)
        unseen = self._ink.unseen(faint, tiny)
        return [pair for index, pair in enumerate(words) if index not in unseen]

    def _edges(self, box: Box) -> Edges:
        """The reverse of `box`."""
        return [
            (box.left, -box.bottom, box.right, -box.top),
            (-box.bottom, -box.right, -box.top, -box.left),
            (-box.right, box.top, -box.left, box.bottom),
            (box.top, box.left, box.bottom, box.right),
        ][self._quarter_turns]

    def _usual_direction(self) -> int:
        """In quarter turns, by a few words from all over the page."""
        words = [_WORD.search(self._text, start) for start in range(0, len(self._text), len(self._text) // 9 + 1)]
        angles = [raw.FPDFText_GetCharAngle(self._handle, word.start()) for word in words if word]
        return max(range(4), key=[round(2 * angle / math.pi) % 4 for angle in angles].count)

    def _word_box(self, word: re.Match[str]) -> Box:
        box = self._character_box(word.start())
        box.take_in(self._character_box(word.end() - 1))
        return box

    def _character_box(self, index: int) -> Box:
        found = self._rectangle
        raw.FPDFText_GetLooseCharBox(self._handle, index, found)
        return self.box(found.left, found.bottom, found.right, found.top)

    def _written(self, word: re.Match[str]) -> str:
        """A raised number gets a caret, or ten squared would read as 102, and a footnote's mark as a digit."""
        tail = max(word.start() + 1, word.end() - _MAX_RAISED)
        if word[0].isalpha() or not (digits := _LAST_DIGITS.search(self._text, tail, word.end())):
            return word[0]
        base, start = self._character_box(word.start()), digits.end(1)
        sign = _sign(self._character_box(start - 1), base)
        while sign and start > digits.start() and _sign(self._character_box(start - 1), base) == sign:
            start -= 1
        if not sign or (sign == "_" and not self._text[start - 1].isdigit()):  # CO2 reads well as it is.
            return word[0]
        return f"{self._text[word.start() : start]}{sign}{self._text[start : word.end()]}"

    def _span(self, words: list[re.Match[str]], box: Box) -> Iterator[Span]:
        if text := _cleaned(" ".join(map(self._written, words))):
            middles = [(word.start() + word.end() - 1) // 2 for word in words]
            is_bold = all(_BOLD.search(self._font(middle)) for middle in (middles[0], middles[-1]))
            is_code = all(_MONOSPACED.search(self._font(middle)) for middle in middles)
            size = self._size(middles[len(middles) // 2])
            yield Span(box.left, box.top, box.right, box.bottom, text, size, is_bold, is_code)

    def _font(self, index: int) -> bytes:
        self._name.value = b""
        raw.FPDFText_GetFontInfo(self._handle, index, self._name, len(self._name), None)
        return self._name.value.rpartition(b"+")[2]

    def _size(self, index: int) -> float:
        raw.FPDFText_GetMatrix(self._handle, index, self._matrix)
        size: float = abs(raw.FPDFText_GetFontSize(self._handle, index)) * math.hypot(self._matrix.c, self._matrix.d)
        return round(size, 1) if 1 < size < 1000 else 1


def _sign(character: Box, base: Box) -> str:
    height = base.bottom - base.top
    if _RAISED * height < base.bottom - character.bottom < height:
        return "^"
    return "_" if character.bottom > base.bottom and _RAISED * height < character.top - base.top < height else ""


def _cleaned(text: str) -> str:
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return one_line(paired.replace("\x02", "-").replace("\0", ""))
