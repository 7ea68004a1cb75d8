"""Boosted oblivious trees, run on all of a page's blocks at once.

Every level of such a tree asks one question, so the answers, as bits, number a block's leaf. Each block has one byte
in a long integer. A tree then costs a few operations for the whole page, which makes numpy unnecessary.
"""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import Any

# _ABOVE[n] translates a bin to 1 if it is above n, and otherwise to 0.
_ABOVE = [bytes(n + 1).ljust(256, b"\1") for n in range(256)]
_IN_ORDER = bytes([*range(128, 256), *range(127, -1, -1)])  # A float's first bit is its sign.
_LARGEST = 60_000


def _bins(values: Sequence[float]) -> bytes:
    """Each value as the first byte of a 16-bit float: a logarithmic scale, with four steps to a doubling."""
    try:
        return struct.pack(f">{len(values)}e", *values)[::2].translate(_IN_ORDER)
    except (OverflowError, struct.error):  # The first for a float, the second for an integer.
        return _bins([max(-_LARGEST, min(value, _LARGEST)) for value in values])


@dataclass
class Features:
    """Numbers about each block, about each group of blocks, and about the whole page."""

    blocks: dict[str, Sequence[float]]
    groups: dict[str, Sequence[float]]
    page: dict[str, float]

    def __or__(self, other: "Features") -> "Features":
        return Features(self.blocks | other.blocks, self.groups | other.groups, self.page | other.page)

    def binned(self, rings: Sequence[Sequence[int]]) -> dict[str, bytes]:
        """Every feature as one byte for each block. `rings` gives the groups around each block."""
        bins = {name: _bins(values) for name, values in self.blocks.items()}
        table, width = b"".join(map(_bins, self.groups.values())), len(self.groups)
        groups = len(table) // width
        rows = [table[group::groups] for group in range(groups)]
        for n, ring in enumerate(rings, 1):
            picked = b"".join([rows[group] for group in ring])
            bins |= {f"{name}{n}": picked[column::width] for column, name in enumerate(self.groups)}
        return bins | {name: _bins([value]) * len(rings[0]) for name, value in self.page.items()}


class Forest:
    def __init__(self, data: Mapping[str, Any]) -> None:
        self._questions: list[tuple[str, bytes]] = [(name, _ABOVE[border]) for name, border in data["questions"]]
        self._trees = [(levels, bytes.fromhex(leaves).ljust(256, b"\0")) for levels, leaves in data["trees"]]
        self._step: float = data["step"]  # A leaf is a whole number of these.
        self._bias: float = data["bias"]

    def predict(self, bins: Mapping[str, bytes], count: int) -> list[float]:
        """For each of `count` blocks, the probability that it is content."""
        answers = [int.from_bytes(bins[name].translate(above)) for name, above in self._questions]
        votes, wide = 0, bytearray(2 * count)  # Two bytes for each block hold the sum of 257 trees.
        for levels, leaves in self._trees:
            leaf = 0
            for question in levels:
                leaf = leaf << 1 | answers[question]
            wide[1::2] = leaf.to_bytes(count).translate(leaves)
            votes += int.from_bytes(wide)
        bias, step = self._bias, self._step
        return [1 / (1 + exp(-bias - step * each)) for each in struct.unpack(f">{count}H", votes.to_bytes(2 * count))]
