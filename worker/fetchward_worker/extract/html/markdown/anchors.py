"""Where each fragment and heading is in the finished text.

A block's offset is not known while it is written, since lists and quotes are indented later. So the line that a name
leads to ends in a mark, and `Anchors.finish` takes the marks out.
"""

import re
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from fetchward_worker.conversion import MAX_ANCHOR, MAX_ANCHORS, Extraction
from fetchward_worker.extract.headings import Heading, as_outline

_MARK = "\x01"  # No visible text holds a control character.
_FORGE_PREFIX = "user-content-"  # Forges add it to the ids in a README, and a script finds them without it.
_LINE_NAME = re.compile(r"(?:LC?|n)([0-9]{1,7})")
_MAX_NAMES = 5 * MAX_ANCHORS  # Past this, only headings are marked.


@dataclass(slots=True)
class _Target:
    names: list[str]
    level: int = 0  # Of a heading.
    title: str = ""


class Anchors:
    def __init__(self) -> None:
        self.waiting: list[str] = []  # These lead to the next block that is written.
        self._targets: list[_Target] = []

    def mark(self, block: str) -> str:
        """The block, with the waiting names on its first line."""
        if not self.waiting:
            return block
        first, newline, rest = block.partition("\n")
        return f"{first}{self.take()}{newline}{rest}"

    def take(self) -> str:
        """A mark for the waiting names, to end a line with."""
        names, self.waiting = self.waiting, []
        return self._add(_Target(names)) if names and len(self._targets) < _MAX_NAMES else ""

    def mark_heading(self, line: str, level: int, title: str) -> str:
        names, self.waiting = self.waiting, []
        return line + self._add(_Target(names, level, title))

    def add_to_heading(self, name: str) -> None:
        """For a permalink that follows its heading."""
        follows_heading = self._targets and self._targets[-1].level
        (self._targets[-1].names if follows_heading else self.waiting).append(name)

    def mark_lines(self, code: str, names: list[tuple[int, str]]) -> str:
        """Code, with each name on its line. Line numbers that stood in a column before it are waiting."""
        numbered = {name: int(found[1]) for name in self.waiting if (found := _LINE_NAME.fullmatch(name))}
        if len(numbered) > 1:
            self.waiting = [name for name in self.waiting if name not in numbered]
            first = min(numbered.values())
            names = [*names, *((number - first, name) for name, number in numbered.items())]
        if not names:
            return code
        lines = code.split("\n")
        for at, name in names[: max(_MAX_NAMES - len(self._targets), 0)]:
            if at < len(lines):
                line = _LINE_NAME.fullmatch(name)
                lines[at] += self._add(_Target([f"L{line[1]}" if line and name[0] == "L" else name]))
        return "\n".join(lines)

    def _add(self, target: _Target) -> str:
        self._targets.append(target)
        return f"{_MARK}{len(self._targets) - 1}{_MARK}"

    def finish(self, marked: str) -> Extraction:
        parts = marked.split(_MARK)
        runs = parts[::2]
        headings: list[Heading] = []
        places: dict[str, int] = {}
        of_headings: dict[str, int] = {}
        length = line_start = 0
        for run, number in zip(runs, parts[1::2], strict=False):
            if (newline := run.rfind("\n")) >= 0:
                line_start = length + newline + 1
            length += len(run)
            target = self._targets[int(number)]
            if target.level:
                headings.append((target.level, target.title, line_start))
            for name in _spellings(target.names):
                first_place = places.setdefault(name, line_start)
                if target.level:
                    of_headings[name] = first_place
        if len(places) > MAX_ANCHORS:
            places = dict(islice((of_headings | places).items(), MAX_ANCHORS))
        return Extraction("".join(runs), "raw-html", anchors=places, outline=as_outline(headings))


def _spellings(names: list[str]) -> list[str]:
    """The fragments that lead to these ids."""
    plain = [unquote(name) for name in names if len(name) <= MAX_ANCHOR]
    return plain + [name.removeprefix(_FORGE_PREFIX) for name in plain if name[:-1].startswith(_FORGE_PREFIX)]
