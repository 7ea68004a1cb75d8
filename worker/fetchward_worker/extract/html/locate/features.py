"""What the classifier knows about a page's blocks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, repeat
from operator import mul, truediv

from readability import Document

from fetchward_worker.extract.html.locate.boxes import Box, Layout
from fetchward_worker.extract.html.locate.forest import Features
from fetchward_worker.extract.html.metadata import Metadata

FADE = 0.8  # How much of a box's name score reaches its children.
_PROSE = 80  # Bytes from which a block counts as prose.
_LOWER_OR_SPACE = bytes(byte if bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
# In rough order of how often they are content, so that one threshold can part them.
_KINDS = {"li": 1, "dt": 2, "dd": 2, "td": 2, "figcaption": 3, "h6": 4, "h5": 4, "h4": 5, "h3": 6, "h2": 7, "h1": 8}
_KINDS |= {"p": 10, "blockquote": 10, "table": 12, "pre": 14}
_PAGE_KINDS = ("product", "", "thread", "article")
_FULL_STOPS = '.!?:。！？：।؟”")'
_READABILITY = Document("")


def name_tokens(label: str) -> list[bytes]:
    """The words in a box's tag, class and id."""
    return label.encode().translate(_LOWER_OR_SPACE).split()


def running_sums(values: Iterable[float]) -> list[float]:
    """From these, the sum over any box takes one subtraction."""
    return list(accumulate(values, initial=0))


def _odds(parts: Iterable[float], whole: float) -> list[float]:
    """Each part against the rest. On the classifier's logarithmic scale, shares near 1 would all look alike."""
    whole = 1.001 * whole + 0.001
    return [part / (whole - part) for part in parts]


class PageFeatures:
    """A layout with its groups: the group of a box is the nearest one around it that holds more blocks."""

    def __init__(self, layout: Layout, about: Metadata) -> None:
        self.boxes, self.blocks, self.about = layout.boxes, layout.blocks, about
        self.sizes = [block.size for block in self.blocks]
        self._size = running_sums(self.sizes)
        self._linked = running_sums([block.linked for block in self.blocks])
        root = self.boxes[0]
        for box in self.boxes:
            if parent := box.parent:
                box.group = (parent.group or root) if parent.start == box.start and parent.end == box.end else parent
        self._groups = list(dict.fromkeys([box.group or root for box in self.boxes]))
        self._group_sizes = self._totals(self._size)
        number = {box: n for n, box in enumerate(self._groups)}
        self._outer = outer = [number[box.group or root] for box in self._groups]
        inner = [number[block.group or root] for block in self.blocks]
        self.rings = inner, [outer[n] for n in inner]

    def size(self, box: Box) -> float:
        return self._size[box.end] - self._size[box.start]

    def linked(self, box: Box) -> float:
        return self._linked[box.end] - self._linked[box.start]

    def _totals(self, sums: Sequence[float]) -> list[float]:
        return [sums[box.end] - sums[box.start] for box in self._groups]

    def _densities(self, sums: Sequence[float]) -> list[float]:
        return list(map(truediv, self._totals(sums), self._group_sizes))

    def _inside(self, tag: str) -> bytearray:
        flags, done = bytearray(len(self.blocks)), 0
        for box in [box for box in self.boxes if box.tag == tag]:
            if box.end > done:
                flags[box.start : box.end], done = b"\1" * (box.end - box.start), box.end
        return flags

    def _past(self, start: int, end: int) -> list[int]:
        """How many blocks each one is before a stretch (negative) or after it."""
        return [*range(-start, 0), *repeat(0, end - start), *range(1, len(self.blocks) - end + 1)]

    def _distance(self, at: int, sums: Sequence[float]) -> list[float]:
        """For each block, the odds of a running sum in the smallest group that holds both it and block `at`."""
        shares, start, end, box = [0.0] * len(self.blocks), at, at + 1, self.blocks[at]
        while end - start < len(shares):
            box = box.group or box
            inside = sums[box.end] - sums[box.start]
            share = inside / (sums[-1] - inside + 10)
            shares[box.start : start], shares[end : box.end] = [share] * (start - box.start), [share] * (box.end - end)
            start, end = box.start, box.end
        return shares

    def appearance(self) -> Features:
        """What a block and its groups look like, and where it stands."""
        blocks, about = self.blocks, self.about
        prose = running_sums([block.size - block.linked if block.size > _PROSE else 0 for block in blocks])
        all_prose = prose[-1] + 1
        texts = [block.text[:_PROSE] for block in blocks]
        kinds = [_KINDS.get(block.tag, 0) for block in blocks]
        title = kinds.index(_KINDS["h1"]) if _KINDS["h1"] in kinds else 0
        summary = (about.description or "")[:30]
        summed = next((at for at, text in enumerate(texts) if summary in text), None) if len(summary) == 30 else None
        links = self._densities(self._linked)
        best = self._best_candidate(links)
        labels = [box.label for box in self._groups]
        counts = [box.end - box.start for box in self._groups]
        in_main = self._inside("main")
        return Features(
            blocks={
                "size": self.sizes,
                "links": [(block.linked - block.in_controls) / block.size for block in blocks],
                "kind": kinds,
                "sentence": [block.text[-1] in _FULL_STOPS for block in blocks],
                "copies": list(map(Counter(texts).__getitem__, texts)),
                "past_title": self._past(title, title + 1),
                "in_best": [0] * best.start + [1] * (best.end - best.start) + [0] * (len(blocks) - best.end),
                "from_title": self._distance(title, prose),
                "from_summary": [-1] * len(blocks) if summed is None else self._distance(summed, prose),
                "in_main": in_main if any(in_main) else [0.5] * len(blocks),
            },
            groups={
                "linked": links,
                "mean_size": list(map(truediv, self._group_sizes, counts)),
                "twins": list(map(Counter(labels).__getitem__, labels)),
            },
            page={
                "page_prose": all_prose / 100,
                "page_prose_share": all_prose / self._size[-1],
                "best_share": (prose[best.end] - prose[best.start]) / all_prose,
                "best_mean_size": self.size(best) / (best.end - best.start),
                "page_kind": _PAGE_KINDS.index(about.kind),
            },
        )

    def _best_candidate(self, links: list[float]) -> Box:
        """Readability's choice. Its own pass over the paragraphs reads the same text many times, and is not used."""
        points = [0.0] * len(self._groups)
        for size, group in zip(self.sizes, self.rings[0], strict=True):
            if size >= 25:
                points[group] += (worth := 2 + size / 60)
                points[self._outer[group]] += worth / 2

        def score(group: int) -> float:
            named: float = _READABILITY.score_node(self._groups[group].element)["content_score"]
            return (points[group] + named) * (1 - links[group])

        return self._groups[max(sorted(range(len(points)), key=points.__getitem__, reverse=True)[:3], key=score)]

    def naming(self, names: Mapping[bytes, float]) -> Features:
        """What the names of a block's boxes suggest. Its own words are not read, so its language does not matter."""
        zeros = repeat(0.0)
        own: dict[str, float] = {}
        paths: dict[Box | None, tuple[float, float]] = {None: (0, 0)}  # The faded sum of the scores, and the least.
        for box in self.boxes:
            if (score := own.get(box.label)) is None:
                score = own[box.label] = sum(map(names.get, name_tokens(box.label), zeros))
            above, least = paths[box.parent]
            paths[box] = score + FADE * above, score if score < least else least
        sums, worst = zip(*map(paths.__getitem__, self.blocks), strict=True)
        groups: dict[str, Sequence[float]] = {"group_names": [paths[box][0] for box in self._groups]}
        return Features(blocks={"names": sums, "worst_name": worst}, groups=groups, page={})

    def context(self, guesses: list[float]) -> Features:
        """How the first round judged a block's neighbours, its groups and the blocks that are built like it."""
        masses = list(map(mul, guesses, self.sizes))
        mass = running_sums(masses)
        total = mass[-1] + 1
        core, odds = self.core(mass, 0.8), _odds(guesses, 1)
        kin = [block.label + (block.parent or block).label for block in self.blocks]
        kin_mass = dict.fromkeys(kin, 0.0)
        for key, each in zip(kin, masses, strict=True):
            kin_mass[key] += each / total
        return Features(
            blocks={
                "guess": odds,
                "guess_before": [0, *odds[:-1]],
                "guess_after": [*odds[1:], 0],
                "mass_before": _odds(mass[:-1], total),
                "kin_mass": list(map(kin_mass.__getitem__, kin)),
                "past_core": self._past(core.start, core.end),
            },
            groups={"group_guess": _odds(self._densities(mass), 1)},
            page={"page_mass": total / 100, "page_doubt": 1 - sum(map(mul, masses, guesses)) / total},
        )

    def core(self, mass: Sequence[float], share: float) -> Box:
        """The smallest group that holds a share, over half, of some running sum."""
        enough = share * mass[-1]
        return next(box for box in reversed(self._groups) if mass[box.end] - mass[box.start] >= enough)
