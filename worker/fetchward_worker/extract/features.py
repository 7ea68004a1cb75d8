"""What the classifier knows about each block: one column of numbers for each feature."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from heapq import nlargest
from itertools import accumulate, repeat
from operator import mul
from typing import TypeAlias

from readability import Document

from fetchward_worker.extract.outline import Box, Outline

Columns: TypeAlias = dict[str, Sequence[float]]

FADE = 0.8  # How much of a box's name score reaches its children.
_NAME = re.compile(r"[A-Z]?[a-z]{2,}")
# In rough order of how often they are content, so that one threshold can part them.
_KINDS = {"li": 1, "dt": 2, "dd": 2, "td": 2, "figcaption": 3, "h6": 4, "h5": 4, "h4": 5, "h3": 6, "h2": 7, "h1": 8}
_KINDS |= {"p": 9, "blockquote": 9, "data": 10, "pre": 11}
_FULL_STOPS = '.!?:。！？：।؟”")'
_MAIN, _ARTICLE, _ASIDE, _HEADER, _FORM, _ITEM, _QUOTE, _FIGURE = (1 << bit for bit in range(8))
_LANDMARKS = {"main": _MAIN, "article": _ARTICLE, "aside": _ASIDE, "header": _HEADER, "footer": _HEADER, "form": _FORM}
_LANDMARKS |= {"li": _ITEM, "blockquote": _QUOTE, "figure": _FIGURE, "complementary": _ASIDE, "banner": _HEADER}
_READABILITY = Document("")


def name_tokens(label: str) -> set[str]:
    """The words in a box's tag, role, class and id."""
    return set(map(str.lower, _NAME.findall(label))) | {f"<{label.partition(' ')[0]}>"}


def text_tokens(text: str) -> list[str]:
    """A block's opening words."""
    return text[:60].lower().split()


class Survey:
    """Sums over an outline, from which any box's share of anything takes one subtraction."""

    def __init__(self, outline: Outline) -> None:
        self.boxes, self.blocks = outline.boxes, outline.blocks
        # In bytes, so that a word of Chinese weighs about as much as one of English.
        self.sizes = [len(block.text.encode()) for block in self.blocks]
        self.links = [min(block.linked / len(block.text), 1) for block in self.blocks]
        self._size = _sums(self.sizes)
        self._linked = _sums(map(mul, self.sizes, self.links))
        # The group of a box is the nearest one around it that holds more blocks.
        root = self.boxes[0]
        self.group = group = {root: root}
        self.labels = {root: "html"}
        self._within = within = {root: 0}
        for box in self.boxes[1:]:
            parent, get = box.parent or root, box.element.get
            group[box] = group[parent] if parent.end - parent.start == box.end - box.start else parent
            role = get("role") or get("itemprop") or ""
            within[box] = within[parent] | _LANDMARKS.get(box.tag, 0) | _LANDMARKS.get(role, 0)
            self.labels[box] = (
                "body" if box.tag == "body" else f"{box.tag} {role} {get('id', '')} {get('class', '')}"[:150]
            )
        self._rings = [[group[block] for block in self.blocks]]
        for _ in range(2):
            self._rings.append([group[box] for box in self._rings[-1]])
        self._groups = set(group.values())

    def size(self, box: Box) -> float:
        return self._size[box.end] - self._size[box.start]

    def link_density(self, box: Box) -> float:
        return (self._linked[box.end] - self._linked[box.start]) / self.size(box)

    def _around(self, name: str, values: Mapping[Box, float], rings: int = 3) -> Columns:
        """A value of each block's group, of that one's group, and so on."""
        return {f"{name}{n}": list(map(values.__getitem__, ring)) for n, ring in enumerate(self._rings[:rings], 1)}

    def appearance(self) -> Columns:
        """What a block and its groups look like, and where it stands."""
        blocks, sizes, total = self.blocks, self.sizes, self._size[-1]
        prose = _sums(size * (1 - link) if size > 80 else 0 for size, link in zip(sizes, self.links, strict=True))
        all_prose = prose[-1] + 1
        copies = Counter(block.text for block in blocks)
        title = next((at for at, block in enumerate(blocks) if block.tag == "h1"), 0)
        best = self._best_candidate()
        within = [self._within[block] for block in blocks]
        present = {bit for bit in (_MAIN, _ARTICLE) if any(flags & bit for flags in set(within))}
        return {
            "size": sizes,
            "links": self.links,
            "pressed": [block.pressed / len(block.text) for block in blocks],
            "kind": [_KINDS.get(block.tag, 0) for block in blocks],
            "sentence": [block.text[-1] in _FULL_STOPS for block in blocks],
            "copies": [copies[block.text] for block in blocks],
            "size_before": [0, *sizes[:-1]],
            "size_after": [*sizes[1:], 0],
            "prose_before": [each / all_prose for each in prose[:-1]],
            "page_prose": [all_prose] * len(blocks),
            "page_prose_share": [all_prose / total] * len(blocks),
            "past_title": range(-title, len(blocks) - title),
            "past_best": [min(at - best.start, 0) + max(at - best.end + 1, 0) for at in range(len(blocks))],
            "best_share": [(prose[best.end] - prose[best.start]) / all_prose] * len(blocks),
            "in_main": [flags & _MAIN for flags in within] if _MAIN in present else [0.5] * len(blocks),
            "in_article": [flags & _ARTICLE for flags in within] if _ARTICLE in present else [1] * len(blocks),
            "in_margin": [flags & (_ASIDE | _HEADER | _FORM) for flags in within],
            "in_inset": [flags & (_ITEM | _QUOTE | _FIGURE) for flags in within],
            **self._around("prose", {box: (prose[box.end] - prose[box.start]) / all_prose for box in self._groups}),
            **self._around("links", {box: self.link_density(box) for box in self._groups}),
            **self._around("mean_size", {box: self.size(box) / (box.end - box.start) for box in self._groups}, 2),
            **self._around("blocks", {box: box.end - box.start for box in self._groups}, 1),
        }

    def _best_candidate(self) -> Box:
        """Readability's choice. Its own pass over the paragraphs reads the same text many times, and is not used."""
        scores: Counter[Box] = Counter()
        for block, size, group in zip(self.blocks, self.sizes, self._rings[0], strict=True):
            if size >= _READABILITY.min_text_length:
                points = 2 + block.text.count(",") + min(size // 100, 3)
                scores[group] += 2 * points
                scores[self.group[group]] += points

        def score(box: Box) -> float:
            named: float = _READABILITY.score_node(box.element)["content_score"]
            return (scores[box] / 2 + named) * (1 - self.link_density(box))

        return max(nlargest(5, scores, key=scores.__getitem__), key=score, default=self.boxes[0])

    def vocabulary(self, names: Mapping[str, float], words: Mapping[str, float]) -> Columns:
        """What the names of a block's boxes, and its own words, suggest."""
        own = {label: sum(map(names.get, name_tokens(label), repeat(0))) for label in set(self.labels.values())}
        path: dict[Box | None, float] = {None: 0}
        worst: dict[Box | None, float] = {None: 0}
        for box, label in self.labels.items():
            score, least = own[label], worst[box.parent]
            path[box] = score + FADE * path[box.parent]
            worst[box] = score if score < least else least
        said = [sum(map(words.get, tokens, repeat(0))) / len(tokens) ** 0.5 for tokens in self.openings]
        heard = _sums(said)
        return {
            "names": [path[block] for block in self.blocks],
            "worst_name": [worst[block] for block in self.blocks],
            "words": said,
            **self._around("names", {box: path[box] for box in self._groups}, 2),
            **self._around("words", {b: (heard[b.end] - heard[b.start]) / (b.end - b.start) for b in self._groups}, 2),
            **self._around("first_words", {box: said[box.start] for box in self._groups}, 2),
        }

    @cached_property
    def openings(self) -> list[list[str]]:
        return [text_tokens(block.text) for block in self.blocks]

    def context(self, guesses: Sequence[float]) -> Columns:
        """How the first round judged a block's neighbours, its groups and the blocks that are built like it."""
        count, size = len(guesses), self._size
        mass = _sums(map(mul, guesses, self.sizes))
        total = mass[-1] + 1
        core = self.core(mass, 0.8)
        kin = [(self.labels[block], self.labels[block.parent or block]) for block in self.blocks]
        kin_mass: dict[tuple[str, str], float] = dict.fromkeys(kin, 0)
        for key, guess, each in zip(kin, guesses, self.sizes, strict=True):
            kin_mass[key] += guess * each / total
        before = [mass[0]] * 4 + mass, [size[0]] * 4 + size
        after = mass[1:] + [mass[-1]] * 4, size[1:] + [size[-1]] * 4
        heading = accumulate(
            zip(guesses, self.blocks, strict=True),
            lambda last, pair: pair[0] if 4 <= _KINDS.get(pair[1].tag, 0) <= 8 else last,
            initial=0.5,
        )
        return {
            "guess": guesses,
            "guess_before": [0, *guesses[:-1]],
            "guess_after": [*guesses[1:], 0],
            "run_before": _window_means(*before, count),
            "run_after": _window_means(*after, count),
            "heading_guess": list(heading)[1:],
            "mass_before": [each / total for each in mass[:-1]],
            "page_mass": [total] * count,
            "kin_mass": [kin_mass[key] for key in kin],
            "past_core": [min(at - core.start, 0) + max(at - core.end + 1, 0) for at in range(count)],
            **self._around("guess", {box: (mass[box.end] - mass[box.start]) / self.size(box) for box in self._groups}),
            **self._around("mass", {box: (mass[box.end] - mass[box.start]) / total for box in self._groups}, 2),
        }

    def core(self, mass: Sequence[float], share: float) -> Box:
        """The smallest group that holds a share of some running sum."""
        enough = (box for box in self._groups if mass[box.end] - mass[box.start] >= share * mass[-1])
        return min(enough, key=lambda box: (box.end - box.start, box.start, box.parent is None))


def _sums(values: Iterable[float]) -> list[float]:
    return list(accumulate(values, initial=0))


def _window_means(mass: Sequence[float], size: Sequence[float], count: int) -> list[float]:
    return [(mass[at + 4] - mass[at]) / (size[at + 4] - size[at] + 1) for at in range(count)]
