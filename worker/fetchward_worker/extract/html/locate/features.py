"""What the classifier knows about a page's blocks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, repeat
from operator import mul, truediv

from fetchward_worker.extract.html.locate.boxes import Box, Layout
from fetchward_worker.extract.html.locate.forest import Features
from fetchward_worker.extract.html.locate.groups import Groups, running_sums, total
from fetchward_worker.extract.html.locate.traits import is_price, tokens
from fetchward_worker.extract.html.metadata import Metadata
from fetchward_worker.extract.html.tree import HEADINGS

Lexicon = Mapping[bytes, float]  # How much each word speaks for content.

FADE = 0.8  # How much of a box's name score reaches its children.
_PROSE = 80  # Bytes from which a block counts as prose.
_OPENING = 48  # The characters of a block that are read.
_SUMMARY = 30  # Those of the page's description that are looked for.
# In rough order of how often they are content, so that one threshold can part them.
_KINDS = {"li": 1, "dt": 2, "dd": 2, "td": 2, "figcaption": 3, "h6": 4, "h5": 4, "h4": 5, "h3": 6, "h2": 7, "h1": 8}
_KINDS |= {"p": 10, "blockquote": 10, "table": 12, "pre": 14}
_PAGE_KINDS = ("product", "", "thread", "article")
_FULL_STOPS = '.!?:。！？：।؟”")'


def _odds(parts: Iterable[float], whole: float) -> list[float]:
    """Each part against the rest. On the classifier's logarithmic scale, shares near 1 would all look alike."""
    whole = 1.001 * whole + 0.001
    return [part / (whole - part) for part in parts]


def _sums_by(keys: Sequence[int], values: Iterable[float], count: int) -> list[float]:
    sums = [0.0] * count
    for key, value in zip(keys, values, strict=True):
        sums[key] += value
    return sums


class PageFeatures:
    def __init__(self, layout: Layout, about: Metadata) -> None:
        self.boxes, self.blocks, self.about = layout.boxes, layout.blocks, about
        self.groups, self._images = Groups(layout), layout.images
        self.sizes = [block.size for block in self.blocks]
        self.prices = list(map(is_price, self.blocks))
        self.headings = [at for at, block in enumerate(self.blocks) if block.tag in HEADINGS]
        self._openings = [block.text[:_OPENING] for block in self.blocks]
        seen: dict[str, int] = {}  # How far back each block's opening first stood.
        self.repeats = [at - seen.setdefault(text, at) for at, text in enumerate(self._openings)]
        self.words = list(map(tokens, self._openings))
        self._size = running_sums(self.sizes)
        self._linked = running_sums([block.linked for block in self.blocks])
        self._group_sizes = self.groups.totals(self._size)
        # Blocks are kin if they and their parents have the same names. Each is known by the place of the first.
        firsts: dict[tuple[str, str], int] = {}
        self._kin = [
            firsts.setdefault((block.label, (block.parent or block).label), at) for at, block in enumerate(self.blocks)
        ]
        self._kin_sizes = _sums_by(self._kin, self.sizes, len(self.blocks))

    def size(self, box: Box) -> float:
        return total(self._size, box)

    def linked(self, box: Box) -> float:
        return total(self._linked, box)

    def sections(self) -> list[int]:
        """For each block, the place of the heading that it stands under, or -1."""
        under = [-1] * len(self.blocks)
        for at in self.headings:
            box = self.blocks[at]
            while box.end <= at + 2 and box.group:
                box = box.group
            under[at : box.end] = [at] * (box.end - at)
        return under

    def appearance(self) -> Features:
        """What a block and its groups look like, and where it stands."""
        blocks, groups, count = self.blocks, self.groups, len(self.blocks)
        prose_sizes = [block.size - block.linked if block.size > _PROSE else 0 for block in blocks]
        prose = running_sums(prose_sizes)
        all_prose = prose[-1] + 1
        title = next((at for at in self.headings if blocks[at].tag == "h1"), 0)
        links = list(map(truediv, groups.totals(self._linked), self._group_sizes))
        best = self._best_candidate(links)
        own_prose = _odds(_sums_by(groups.rings[0], prose_sizes, len(links)), all_prose)
        labels = [box.label for box in groups.boxes]
        path = self.about.links.base.partition("?")[0].partition("//")[2].partition("/")[2]
        title_words = {word for word in tokens(self.about.title or "") if len(word) > 3}
        return Features(
            blocks={
                "size": self.sizes,
                "links": [(block.linked - block.in_controls) / block.size for block in blocks],
                "kind": [_KINDS.get(block.tag, 0) for block in blocks],
                "sentence": [block.text[-1] in _FULL_STOPS for block in blocks],
                "repeat": self.repeats,
                "kin_count": list(map(Counter(self._kin).__getitem__, self._kin)),
                "kin_size": [self._kin_sizes[kin] / self._size[-1] for kin in self._kin],
                "place": _odds(self._size[:-1], self._size[-1]),
                "prose_before": _odds(prose[:-1], all_prose),
                "prose_past_title": [each - prose[title] for each in prose[:-1]],
                "past_title": groups.steps_from(title, title + 1),
                "past_best": groups.steps_from(best.start, best.end),
                "prose_from_title": groups.distances(title, prose),
                "blocks_from_title": groups.distances(title, range(count + 1)),
                "from_summary": self._from_summary(prose),
                "in_main": self._in_main(),
            },
            groups={
                "linked": links,
                "mean_size": list(map(truediv, self._group_sizes, groups.counts)),
                "twins": list(map(Counter(labels).__getitem__, labels)),
                "own_prose": own_prose,
                "prices": groups.means(self.prices),
                "images": groups.means(
                    _sums_by([min(at, count - 1) for _, at in self._images], [1] * len(self._images), count)
                ),
                "title_words": groups.means(map(len, map(title_words.intersection, self.words))),
            },
            page={
                "page_prose": all_prose / 100,
                "page_prose_share": all_prose / self._size[-1],
                "page_links": self._linked[-1] / self._size[-1],
                "page_own_prose": max(own_prose),
                "page_prices": sum(self.prices),
                "page_first_price": next((at - title for at in range(title, count) if self.prices[at]), -1),
                "page_path": len(path) + 1,  # Front pages and lists have short ones.
                "page_kind": _PAGE_KINDS.index(self.about.kind),
                "best_share": total(prose, best) / all_prose,
                "best_mean_size": self.size(best) / (best.end - best.start),
            },
        )

    def _best_candidate(self, links: list[float]) -> Box:
        """The group that reader modes would choose: paragraphs score for their group, and half for the next."""
        points = [0.0] * len(links)
        for size, group in zip(self.sizes, self.groups.rings[0], strict=True):
            if size >= 25:
                points[group] += (worth := 2 + size / 60)
                points[self.groups.outer[group]] += worth / 2
        scores = [each * (1 - linked) for each, linked in zip(points, links, strict=True)]
        return self.groups.boxes[scores.index(max(scores))]

    def _from_summary(self, prose: Sequence[float]) -> list[float]:
        """How far each block is from the one that opens with the page's description."""
        summary = (self.about.description or "")[:_SUMMARY]
        for at, text in enumerate(self._openings if len(summary) == _SUMMARY else ()):
            if summary in text:
                return self.groups.distances(at, prose)
        return [-1] * len(self.blocks)

    def _in_main(self) -> Sequence[float]:
        main = next((box for box in self.boxes if box.tag == "main"), None)
        if main is None:
            return [0.5] * len(self.blocks)
        return [0] * main.start + [1] * (main.end - main.start) + [0] * (len(self.blocks) - main.end)

    def wording(self, names: Lexicon, openings: Lexicon, headings: Lexicon) -> Features:
        """What is suggested by the names of a block's boxes, by its first words, and by those of its heading."""
        zeros = repeat(0.0)
        own: dict[str, float] = {}
        paths: dict[Box | None, float] = {None: 0}
        for box in self.boxes:
            if (score := own.get(box.label)) is None:
                score = own[box.label] = sum(map(names.get, tokens(box.label), zeros))
            paths[box] = score + FADE * paths[box.parent]
        by_names = list(map(paths.__getitem__, self.blocks))
        by_words = [sum(map(openings.get, words, zeros)) for words in self.words]
        by_heading = {at: sum(map(headings.get, self.words[at], zeros)) for at in self.headings}
        return Features(
            blocks={"names": by_names, "words": by_words, "heading": list(map(by_heading.get, self.sections(), zeros))},
            groups={"group_names": self.groups.means(by_names), "group_words": self.groups.means(by_words)},
            page={},
        )

    def context(self, guesses: list[float]) -> Features:
        """How the first round judged a block's neighbours, its groups and its kin."""
        masses = list(map(mul, guesses, self.sizes))
        mass = running_sums(masses)
        whole = mass[-1] + 1
        core, odds = self.groups.smallest_with(mass, 0.8), _odds(guesses, 1)
        kin_masses = _sums_by(self._kin, masses, len(masses))
        return Features(
            blocks={
                "guess": odds,
                "guess_before": [0, *odds[:-1]],
                "guess_after": [*odds[1:], 0],
                "best_after": [*reversed([*accumulate(odds[:0:-1], max)]), 0],
                "mass_before": _odds(mass[:-1], whole),
                "kin_mass": [kin_masses[kin] / whole for kin in self._kin],
                "kin_guess": [kin_masses[kin] / (self._kin_sizes[kin] - kin_masses[kin] + 0.01) for kin in self._kin],
                "past_core": self.groups.steps_from(core.start, core.end),
            },
            groups={"group_guess": _odds(map(truediv, self.groups.totals(mass), self._group_sizes), 1)},
            page={"page_mass": whole / 100, "page_doubt": 1 - sum(map(mul, masses, guesses)) / whole},
        )
