"""Boosted oblivious trees, run on all of a page's blocks at once.

Every level of such a tree asks one question, so the answers, as bits, number a block's leaf. Each block has one byte
in a long integer. A tree then costs a few operations for the whole page, which makes numpy unnecessary.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from math import exp
from operator import itemgetter
from typing import Any

# _ABOVE[n] translates a bin to 1 if it is above n, and otherwise to 0.
_ABOVE = [bytes(n + 1).ljust(256, b"\1") for n in range(32)]


@dataclass
class Features:
    """Numbers about each block, about each group of blocks, and about the whole page."""

    blocks: dict[str, Sequence[float]]
    groups: dict[str, Sequence[float]]
    page: dict[str, float]

    def __or__(self, other: "Features") -> "Features":
        return Features(self.blocks | other.blocks, self.groups | other.groups, self.page | other.page)

    def binned(self, borders: Mapping[str, Sequence[float]], rings: Sequence[Sequence[int]]) -> dict[str, bytes]:
        """For each block, how many borders each value is above. `rings` gives each block's group, and that one's."""
        bins = {name: bytes(map(bisect_left, repeat(borders[name]), values)) for name, values in self.blocks.items()}
        pickers = [itemgetter(*ring, 0) for ring in rings]  # With a single index it would give no tuple.
        for name, values in self.groups.items():
            by_group = list(map(bisect_left, repeat(borders[name]), values))
            bins |= {f"{name}{n}": bytes(pick(by_group))[:-1] for n, pick in enumerate(pickers, 1)}
        count = len(rings[0])
        return bins | {name: bytes([bisect_left(borders[name], value)]) * count for name, value in self.page.items()}


class Forest:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._questions: list[tuple[str, bytes]] = [(name, _ABOVE[border]) for name, border in data["questions"]]
        self._trees = [(levels, bytes.fromhex(leaves).ljust(256, b"\0")) for levels, leaves in data["trees"]]
        self._step: float = data["step"]  # A leaf is a whole number of these.
        self._bias: float = data["bias"]

    def predict(self, bins: Mapping[str, bytes], count: int) -> list[float]:
        """For each of `count` blocks, the probability that it is content."""
        answers = [int.from_bytes(bins[name].translate(above)) for name, above in self._questions]
        votes = bytearray()
        for levels, leaves in self._trees:
            leaf = 0
            for question in levels:
                leaf = leaf << 1 | answers[question]
            votes += leaf.to_bytes(count).translate(leaves)
        return [1 / (1 + exp(-self._bias - self._step * sum(votes[at::count]))) for at in range(count)]
