"""How well each passage matches a query: BM25, with some credit for its headings and its surroundings."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from fetchward_worker.deadline import Deadline
from fetchward_worker.pipeline.passages.splitting import Passage, Splitter
from fetchward_worker.pipeline.passages.terms import INSIDE, Term, fold

_K1, _B = 1.2, 0.5  # BM25's: how soon repeats stop counting, and how much length counts against a passage.

# What a word counts for in a passage's context, where 1 is in the passage itself.
HEADING, OUTER_HEADING, TABLE_HEAD = 0.8, 0.25, 0.5

# An answer often stands beside the words of its question. These are shares of the score of other passages.
_NEIGHBOUR = 0.2
_BEST_IN_GROUP = 0.5
GROUP = 20  # Passages in a row, within one section.
_AT_THE_TOP = 0.15  # Pages say first what matters most.

# A passage beyond the usual size takes the room of others, so its score is divided by a root of the excess.
_USUAL_SIZE, _SIZE_EXPONENT = 400, 0.3
_MAX_DISCOUNT = 1.7  # It stays ahead of the neighbours to which it lends its score.

_ONLY_INSIDE = 0.25  # `rent` in `current` is a poor match, which must not hide a real one elsewhere.

_LINK_TARGET = re.compile(r"\]\([^\s)]*+\)?")
_CHUNK = 20_000  # Characters that one call may take.


class Index:
    """Texts, folded and joined, so that one search goes through them all."""

    def __init__(self, texts: Iterable[str], deadline: Deadline) -> None:
        self._deadline = deadline
        folded = [self._fold(text) for text in texts]
        self.lengths = [len(each) for each in folded]
        self._ends = list(accumulate(self.lengths))
        self._joined = b"".join(folded)

    def _fold(self, text: str) -> bytes:
        self._deadline.left()
        if len(text) > _CHUNK:
            return b" %b " % b"".join(self._fold(text[at : at + _CHUNK])[1:-1] for at in range(0, len(text), _CHUNK))
        return fold(_LINK_TARGET.sub("", text) if "](" in text else text)

    def counts(self, needle: bytes) -> dict[int, int]:
        """How often it stands in each text that has it."""
        self._deadline.left()
        counts, end = {}, 0
        while (at := self._joined.find(needle, end)) >= 0:
            number = bisect_right(self._ends, at)
            end = self._ends[number]
            if count := self._joined.count(needle, at, end):
                counts[number] = count
        return counts


@dataclass(frozen=True)
class Context:
    """A heading or a table's head, and the passages that it speaks for."""

    text: str
    passages: range
    weight: float


class Ranking:
    def __init__(
        self, splitter: Splitter, passages: Sequence[Passage], terms: Sequence[Term], contexts: Sequence[Context] = ()
    ) -> None:
        self._passages, deadline = passages, splitter.deadline
        self._index = Index((splitter.text[each.start : each.end] for each in passages), deadline)
        self._contexts, self._context_index = contexts, Index((each.text for each in contexts), deadline)
        lengths = self._index.lengths
        mean = sum(lengths) / len(lengths) if lengths else 1
        self._norms = [1 - _B + _B * length / mean for length in lengths]
        self._scores = [0.0] * len(lengths)
        self._rarities: dict[Term, float] = {}  # Of the query's words.
        self._held = [0.0] * len(lengths)  # The rarities of those that each passage has.
        for term in terms:
            shares = _shares((weight, self._score(needle, weight)) for needle, weight in term.forms)
            if term.is_word:
                rarity = self._rarities[term] = self._rarity(len(shares))
                for number, share in shares.items():
                    self._held[number] += rarity * share

    def _rarity(self, holders: int) -> float:
        return math.log((len(self._scores) + 1) / (holders + 0.5))

    def _score(self, needle: bytes, weight: float) -> Iterable[int]:
        frequencies = {number: count / self._norms[number] for number, count in self._index.counts(needle).items()}
        weight *= self._rarity(len(frequencies))
        for found in self._context_index.counts(needle):
            context = self._contexts[found]
            for number in context.passages:
                frequencies[number] = frequencies.get(number, 0) + context.weight
        for number, frequency in frequencies.items():
            self._scores[number] += weight * frequency / (frequency + _K1)
        return frequencies

    @property
    def coverage(self) -> float:
        """The greatest share of the query that one passage has, where rare words count for more."""
        return max(self._held, default=0) / (sum(self._rarities.values()) or 1)

    def coverage_of(self, others: Index) -> dict[int, float]:
        """The same share for each of some other texts that has any."""
        total, shares = sum(self._rarities.values()), dict[int, float]()
        for term, rarity in self._rarities.items():
            for number, share in _shares((weight, others.counts(needle)) for needle, weight in term.forms).items():
                shares[number] = shares.get(number, 0) + rarity * share / total
        return shares

    def scores(self, groups: Iterable[range]) -> dict[int, float]:
        """Those of the passages that match, or are next to one that does."""
        padded, scores = [0.0, *self._scores, 0.0], {}
        for group in groups:
            best = max(self._scores[group.start : group.stop])
            for number in group:
                before, own, after = padded[number : number + 3]
                if near := own + _NEIGHBOUR * (before + after):
                    place = 1 + _AT_THE_TOP * (1 - number / len(padded))
                    size = (self._passages[number].end - self._passages[number].start) / _USUAL_SIZE
                    discount = min(max(1, size**_SIZE_EXPONENT), _MAX_DISCOUNT)
                    scores[number] = (near + _BEST_IN_GROUP * best) * place / discount
        return scores


def _shares(holders: Iterable[tuple[float, Iterable[int]]]) -> dict[int, float]:
    """How much of a term each text has, from the weight of each of its forms and the texts with that form."""
    shares: dict[int, float] = {}
    for weight, numbers in sorted(holders, key=lambda pair: pair[0]):
        shares |= dict.fromkeys(numbers, 1 if weight > INSIDE else _ONLY_INSIDE)
    return shares
