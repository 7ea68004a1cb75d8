"""A text as passages of a few sentences, lines or rows each, none of which ends inside a link.

`known_urls` learns the URLs in an answer, so half of one would be a URL that no page has. Every search here has a near
end, since a long one would keep the GIL from the worker's other jobs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fetchward_worker.deadline import Deadline
from fetchward_worker.pipeline.passages.terms import UNSPACED

_SHORTEST = 160  # Characters, unless a section, a table or a code block starts sooner.
_REACH = 300  # How much further to look for a good place to end.
_SCRAP = 40  # Less than this is not left over for a passage of its own.
_LONGEST_LINE = 4000  # Of a fence or a table's head.

_NESTING = r"[ \t>]{0,40}+(?:(?:[-+*:]|\d{1,9}[.)]) {1,4})?"  # In a list or a quotation.
_FENCE = re.compile(rf"{_NESTING}(`{{3,}}+(?![^`\n]*+`)|(?<![^\n]\n)~{{3,}}+)[^\n]*+\n")  # `~~~` also underlines.
_TABLE_HEADS = [  # The group is what parts the cells.
    re.compile(r"[^\n|]*+(\|)[^\n]*+\n[ \t>]*+(?=[ :-]*+\|)\|? ?:?-[-:| ]*+\r?\n"),
    # Plain text and CSV mark no head. A first row with no digits in it is taken for one.
    re.compile(r"(?<![^\n]\n)[^\d\s][^\d\n\t]{0,80}+(\t)[^\d\n]{1,500}+\n(?=[^\n\t]*+\t)"),
    re.compile(r'\A[\w "]{1,80}+([,;])(?! )[^\d\n]{1,500}+\n(?=[^\n]*?\1)'),
]
_BEFORE_BLOCK = re.compile(rf"\n(?={_NESTING}(?:```|~~~)|[^\n|\t]*+[|\t])")
_BLOCK_MARKS = ("|", "\t", "```", "~~~")
_BLANK_LINES = re.compile(r"(?:[ \t>]{0,40}+\r?\n){0,9}+")

# Where a passage may end, best first. JSON, HTML and some scripts may have no white space at all.
_BREAKS = [
    re.compile(r"\n\r?\n"),
    re.compile(r"\n"),
    re.compile(r"\}, ?(?=\{)"),
    re.compile(r"[.!?।؟。！？](?:(?<=[。！？])[”」』）]?|(?<!\b\w\.)[\"'”»)*]{0,3}+ (?![a-z]))"),
    re.compile(r',(?=")|>(?=<[^/])'),
    re.compile(r"[ \t\r](?<![=\s].)(?![=\s])"),
    re.compile(r"[,;，、；]"),
    re.compile(rf"[{UNSPACED}](?=\w)"),
]
_ANY_BREAK = [re.compile("|".join(each.pattern for each in _BREAKS))]

_WORD = r'[^\s<>"`]*+'  # As `known_urls` has it.
_LABEL = r"[^\[\]\n]{0,300}+"
_TARGET = r"\]\((?:[^\s()]++|\([^\s()]*+\))*+"
_LINK = re.compile(
    rf"\[(?:!\[{_LABEL}{_TARGET}\))?{_LABEL}{_TARGET}\)?|{_TARGET}\)?|:\\?/{_WORD}"
    rf"""|(?i:(?<=href)|(?<=src))=\s{{0,9}}+(?:"[^"<>]*+"?|(?:'[^'<>]*+)?{_WORD})"""
)
_LINK_START = re.compile(r"[\[\]:=]")


class Passage(NamedTuple):
    start: int
    end: int
    head: str = ""  # What it needs if it is shown without the one before: a table's head or an opening fence.
    tail: str = ""  # The closing fence that it needs if it is shown without the next.


@dataclass(frozen=True)
class Splitter:
    text: str
    room: int  # A code block or a row is cut only if it is longer than this.
    deadline: Deadline

    def passages(self, start: int, end: int) -> list[Passage]:
        """They cover `text[start:end]`. Tiny ones are joined, so that no page can make millions."""
        passages: list[Passage] = []
        while start < end:
            if not (opening := self._opening(start, end)):
                found = [self._prose(start, end)]
            else:
                found = self._code(opening, end) if opening.re is _FENCE else self._table(opening, end)
            if passages and found[0].end - passages[-1].start <= _SHORTEST:
                before = passages.pop()
                found[0] = Passage(before.start, found[0].end, before.head, found[0].tail)
            passages += found
            start = found[-1].end
        return passages

    def pieces(self, start: int, end: int) -> Iterator[Passage]:
        """The same for a stretch whose blocks do not matter."""
        while start < end:
            yield Passage(start, start := self._break(start, end, _SHORTEST, _BREAKS))

    def words(self, start: int, end: int) -> Iterator[Passage]:
        """The same, in the smallest parts that may be shown alone."""
        while start < end:
            yield Passage(start, start := self._break(start, end, 0, _ANY_BREAK))

    def _opening(self, start: int, end: int) -> re.Match[str] | None:
        if start and self.text[start - 1] != "\n":
            return None
        near = min(end, start + _LONGEST_LINE)
        for pattern in (_FENCE, *_TABLE_HEADS):
            if found := pattern.match(self.text, start, near):
                return found
        return None

    def _prose(self, start: int, end: int) -> Passage:
        stop = self._break(start, end, _SHORTEST, _BREAKS)
        near = self.text[start : min(end, stop + _REACH)]
        if any(map(near.__contains__, _BLOCK_MARKS)):  # Most prose has none, and this is quicker than the pattern.
            for newline in _BEFORE_BLOCK.finditer(near):
                if (at := start + newline.end()) < stop and self._opening(at, end):
                    return Passage(start, at)
        return Passage(start, stop)

    def _code(self, fence: re.Match[str], end: int) -> list[Passage]:
        start, marks = fence.start(), fence[1]
        closings = (
            stop
            for line, stop in self._lines(fence.end(), end)
            if marks in line and not line.strip(" \t>\r\n").strip(marks[0])
        )
        stop = self._past_blank_lines(next(closings, end), end)
        if stop - start <= self.room:
            return [Passage(start, stop)]
        closing = re.sub(r"[^\s>]", " ", self.text[start : fence.start(1)]) + marks
        return self._parts(fence, stop, closing)

    def _table(self, head: re.Match[str], end: int) -> list[Passage]:
        stop = next((stop - len(line) for line, stop in self._lines(head.end(), end) if head[1] not in line), end)
        return self._parts(head, self._past_blank_lines(stop, end), "")

    def _parts(self, opening: re.Match[str], end: int, closing: str) -> list[Passage]:
        """A block's lines, a few at a time."""
        parts: list[Passage] = []
        start, head = opening.start(), opening[0]
        for line, stop in self._lines(opening.end(), end):
            if len(line) > max(self.room - len(head), _SHORTEST):
                parts += self.pieces(start, stop)
            elif stop == end or (stop - start >= _SHORTEST and self._has_more(stop, end, closing)):
                parts.append(Passage(start, stop))
            else:
                continue
            start = stop
        return [
            Passage(first, last, head if first > opening.start() else "", closing if last < end else "")
            for first, last, _, _ in parts or [Passage(start, end)]
        ]

    def _has_more(self, start: int, end: int, closing: str) -> bool:
        """Whether a block has more to come than its closing fence."""
        return end - start > _SCRAP or bool(self.text[start:end].strip(f" \t>\r\n{closing}"))

    def _lines(self, start: int, end: int) -> Iterator[tuple[str, int]]:
        while start < end:
            self.deadline.left()
            stop = self.text.find("\n", start, end) + 1 or end
            yield self.text[start:stop], stop
            start = stop

    def _past_blank_lines(self, start: int, end: int) -> int:
        blank = _BLANK_LINES.match(self.text, start, end)
        return blank.end() if blank else start

    def _break(self, start: int, end: int, shortest: int, kinds: Sequence[re.Pattern[str]]) -> int:
        at, checked = start + shortest, start
        while at + min(shortest, _SCRAP) < end:
            self.deadline.left()
            near = min(end, at + _REACH)
            found = next(filter(None, (kind.search(self.text, at, near) for kind in kinds)), None)
            stop = found.end() if found else near
            at = checked = self._past_links(checked, stop, end)
            if found and checked == stop:
                return stop
            kinds = _ANY_BREAK
        return end

    def _past_links(self, start: int, stop: int, end: int) -> int:
        """`stop`, or the end of the link that it lies in."""
        while found := _LINK_START.search(self.text, start, stop):
            link = _LINK.match(self.text, found.start(), end)
            start = link.end() if link else found.end()
        return max(start, stop)
