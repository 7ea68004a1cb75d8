"""Lines of a page, and the running text that they make."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from fetchward_worker.extract.documents.pdf.spans import Link, Span
from fetchward_worker.extract.documents.pdf.tables import LEADER, Table
from fetchward_worker.extract.html.markdown.escaping import escape_inline, escape_label

CONTINUED = -1  # The level of a heading's further lines.
UNSPACED = re.compile(r"[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef]")  # Chinese and Japanese.
_WORD = re.compile(r"[^\W\d_]++(?:-[^\W\d_]++)*+-?")
_FIRST_HALF, _SECOND_HALF = re.compile(r"[^\W\d_]{1,40}(?=-$)"), re.compile(r"[^\W\d_]+")
_SHORTEST_WORD = 3  # In a compound. Shorter ones are as often syllables: "in-", "be-", "-on".


@dataclass(slots=True)
class Line(Span):
    parts: tuple[Span, ...] = ()
    level: int = 0  # If it is a heading.


def with_lines(items: Iterable[Span | Table]) -> Iterator[Line | Table]:
    parts: list[Span] = []
    for item in items:
        if parts and (isinstance(item, Table) or not item.is_level_with(parts[-1]) or item.left < parts[-1].left):
            yield _line(parts)
            parts = []
        if isinstance(item, Table):
            yield item
        else:
            parts.append(item)
    if parts:
        yield _line(parts)


def _line(parts: list[Span]) -> Line:
    first, main = parts[0], max(parts, key=lambda part: len(part.text))
    gap = "  " if len(parts) > 2 else " "  # Columns that made no table can still be told apart.
    text, links = _concatenate([(part.text + gap, part.links) for part in parts])
    line = Line(first.left, first.top, first.right, first.bottom, text.rstrip(), main.size, main.is_bold, links=links)
    line.parts = tuple(parts)
    line.is_code = main.is_code and all(part.is_code or part.text.isdigit() for part in parts)
    for part in parts:
        line.take_in(part)
    return line


class Joiner:
    """Joins lines. The document's own words tell a hyphen that belongs to a word from one that only breaks it."""

    def __init__(self, spans: Iterable[Span]) -> None:
        text = "\n".join(span.text for span in spans).lower()
        self._words = Counter(_WORD.findall(re.sub(r"-\n\w+", "-", text)))

    def markdown(self, lines: Sequence[Span]) -> str:
        """The lines as one line of Markdown."""
        ended = [(self._ended(line, after), line.links) for line, after in pairwise(lines)]
        text, links = _concatenate([*ended, *((last.text, last.links) for last in lines[-1:])])
        pieces, done = [], 0
        for start, end, url in links:
            label = text[start:end]
            is_spelled_out = label.rstrip("/") == url.rstrip("/")
            pieces += [
                _escaped(text[done:start]),
                label if is_spelled_out else f"[{escape_label(_escaped(label))}]({url})",
            ]
            done = end
        return "".join([*pieces, _escaped(text[done:])])

    def _ended(self, line: Span, after: Span) -> str:
        """The line's text, with what goes between it and the next."""
        text = line.text
        if (
            line.links
            and after.links
            and text[line.links[-1].start :] + after.text[: after.links[0].end] in line.links[-1].url
        ):
            return text  # A URL that is spelled out goes on.
        if text.endswith("-") and text[-2:-1].isalnum():
            return text[:-1] if self._is_broken(text[-41:], after.text) else text
        return text if UNSPACED.match(text[-1]) and UNSPACED.match(after.text) else f"{text} "

    def _is_broken(self, before: str, after: str) -> bool:
        first, second = _FIRST_HALF.search(before), _SECOND_HALF.match(after)
        if not first or not second:
            return False
        halves = first[0].lower(), second[0].lower()
        joined, hyphenated = self._words["".join(halves)], self._words["-".join(halves)]
        if joined or hyphenated:
            return joined >= hyphenated
        if second[0][0].isupper() != first[0].isupper():
            return False
        return not all(len(half) >= _SHORTEST_WORD and self._words[half] for half in halves)


def _concatenate(pieces: list[tuple[str, list[Link]]]) -> tuple[str, list[Link]]:
    """A link that goes on in the next piece becomes one."""
    links: list[Link] = []
    offset = 0
    for text, own in pieces:
        for start, end, url in own:
            link = Link(offset + start, offset + min(end, len(text)), url)
            if links and links[-1].url == url and link.start - links[-1].end <= 1:
                link = link._replace(start=links.pop().start)
            links.append(link)
        offset += len(text)
    return "".join(text for text, _ in pieces), links


def _escaped(text: str) -> str:
    return escape_inline(LEADER.sub(" … ", text))
