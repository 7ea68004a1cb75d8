"""As many of the best passages as fit, written out in page order."""

from collections.abc import Sequence
from heapq import nlargest

from fetchward_worker.pipeline.passages.ranking import Ranking
from fetchward_worker.pipeline.passages.sections import Sections
from fetchward_worker.pipeline.passages.splitting import Passage, Splitter
from fetchward_worker.pipeline.passages.terms import Term

_WEAKEST = 0.2  # The share of the best score below which a passage is not worth its tokens.
_SMALL_PASSAGE = 40  # Characters. It bounds how many are tried.
_LEAD_IN = 0.25  # The share of an excerpt that comes before its match.
_TOO_LONG = "[The match is in a word too long to show here. Fetch with this start to read it.]\n"


class Selection:
    """Passages in a row are shown as one, under one label."""

    def __init__(self, splitter: Splitter, sections: Sections, size: int) -> None:
        self._splitter, self._sections = splitter, sections
        self._chosen: dict[int, Passage] = {}
        self._left = size + 1  # Each is charged for a blank line after it, which the last does not get.
        self._excerpts: dict[int, str] = {}

    def fill(self, scores: dict[int, float], terms: Sequence[Term]) -> None:
        best, *others = nlargest(self._left // _SMALL_PASSAGE + 1, scores, key=scores.__getitem__)
        if not self._add(best):
            self._excerpts[best] = self._part_of(best, terms)
            self._left -= len(self._excerpts[best]) + 1
        for number in others:
            self._splitter.deadline.left()
            if scores[number] >= _WEAKEST * scores[best]:
                self._add(number)

    def __str__(self) -> str:
        text, runs = self._splitter.text, dict(self._excerpts)
        for first in (number for number in self._chosen if number - 1 not in self._chosen):
            last = first
            while last + 1 in self._chosen:
                last += 1
            if body := text[self._chosen[first].start : self._chosen[last].end].rstrip():
                runs[first] = f"{self._opening(first)}{body}{_closing(self._chosen[last])}"
        return "\n".join(runs[number] for number in sorted(runs) if runs[number])

    def _add(self, number: int) -> bool:
        passage = self._sections.passages[number]
        cost = passage.end - passage.start
        before, after = self._chosen.get(number - 1), number + 1 in self._chosen
        cost += -len(_closing(before)) - 1 if before else len(self._opening(number))
        cost += -len(self._opening(number + 1)) if after else len(_closing(passage)) + 1
        if cost > self._left:
            return False
        self._left -= cost
        self._chosen[number] = passage
        return True

    def _opening(self, number: int) -> str:
        passage = self._sections.passages[number]
        return _label(passage.start, self._sections.headings(number)) + passage.head

    def _part_of(self, number: int, terms: Sequence[Term]) -> str:
        """A passage that does not fit loses its headings, then its head, and then what is far from the match."""
        start, end, head, tail = passage = self._sections.passages[number]
        text, size = self._splitter.text, self._left - 1
        room = size - len(_label(end, "")) - 1
        if len(head) + len(tail) < room // 2 or end - start + len(head) + len(tail) < room:
            room -= len(head) + len(tail) + 1
        else:
            passage = Passage(start, end)
        start, end = excerpt(self._splitter, start, end, room, terms)
        body = text[start:end].rstrip()
        shown = f"{passage.head}{body}{_closing(passage)}" if body else _TOO_LONG
        return next((each for each in (_label(start, "") + shown, _label(start, "")) if len(each) <= size), "")


def excerpt(splitter: Splitter, start: int, end: int, room: int, terms: Sequence[Term]) -> tuple[int, int]:
    """The part of a stretch around its best match that fits. It is empty if the matching word alone is too long."""
    if end - start <= room:
        return start, end
    for split in (splitter.pieces, splitter.words):
        parts = list(split(start, end))
        scores = Ranking(splitter, parts, terms).scores([range(len(parts))])
        first = last = max(scores, key=scores.__getitem__, default=0)
        start, end, _, _ = parts[first]
        if end - start <= room:
            break
    else:
        return start, start
    while first and end - parts[first - 1].start <= room and start - parts[first - 1].start <= room * _LEAD_IN:
        first -= 1
    while last + 1 < len(parts) and parts[last + 1].end - parts[first].start <= room:
        last += 1
    return parts[first].start, parts[last].end


def _label(start: int, headings: str) -> str:
    return f"[start={start}] {headings}".rstrip() + "\n"


def _closing(passage: Passage) -> str:
    return f"\n{passage.tail}\n" if passage.tail else "\n"
