"""A page's blocks in their groups. The group of a box is the nearest one around it that holds more blocks."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, repeat
from operator import truediv

from fetchward_worker.extract.html.locate.boxes import Box, Layout


def running_sums(values: Iterable[float]) -> list[float]:
    """From these, the sum over any box takes one subtraction."""
    return list(accumulate(values, initial=0))


def total(sums: Sequence[float], box: Box) -> float:
    return sums[box.end] - sums[box.start]


class Groups:
    def __init__(self, layout: Layout) -> None:
        self._blocks, root = layout.blocks, layout.boxes[0]
        for box in layout.boxes:
            if parent := box.parent:
                box.group = (parent.group or root) if parent.start == box.start and parent.end == box.end else parent
        self.boxes = list(dict.fromkeys([box.group or root for box in layout.boxes]))  # Outermost first.
        self.counts = [box.end - box.start for box in self.boxes]
        number = {box: n for n, box in enumerate(self.boxes)}
        self.outer = outer = [number[box.group or root] for box in self.boxes]
        inner = [number[block.group or root] for block in layout.blocks]
        middle = [outer[n] for n in inner]
        self.rings = inner, middle, [outer[n] for n in middle]  # Each block's group, that one's, and the next.

    def totals(self, sums: Sequence[float]) -> list[float]:
        return [sums[box.end] - sums[box.start] for box in self.boxes]

    def means(self, values: Iterable[float]) -> list[float]:
        """For each group, the mean of a value that each block has."""
        return list(map(truediv, self.totals(running_sums(values)), self.counts))

    def smallest_with(self, sums: Sequence[float], share: float) -> Box:
        """The smallest group that holds a share, over half, of some running sum."""
        enough = share * sums[-1]
        return next(box for box in reversed(self.boxes) if sums[box.end] - sums[box.start] >= enough)

    def steps_from(self, start: int, end: int) -> list[int]:
        """How many blocks each one is before a stretch (negative) or after it."""
        return [*range(-start, 0), *repeat(0, end - start), *range(1, len(self._blocks) - end + 1)]

    def distances(self, at: int, sums: Sequence[float]) -> list[float]:
        """For each block, the odds of a running sum in the smallest group that holds both it and block `at`."""
        shares, start, end, box = [0.0] * len(self._blocks), at, at + 1, self._blocks[at]
        while end - start < len(shares):
            box = box.group or box
            inside = total(sums, box)
            share = inside / (sums[-1] - inside + 10)
            shares[box.start : start], shares[end : box.end] = [share] * (start - box.start), [share] * (box.end - end)
            start, end = box.start, box.end
        return shares
