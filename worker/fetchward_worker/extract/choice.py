"""Which blocks are kept.

The classifier's likely ones come first. Rules then give back what a reader would miss, since a lost paragraph costs
an agent more than a stray one. No rule takes anything away.
"""

import re
from collections.abc import Iterator
from itertools import islice
from operator import mul

from fetchward_worker.extract.features import Survey, name_tokens, running_sums
from fetchward_worker.extract.outline import Box
from fetchward_worker.extract.tree import HEADINGS

_CAUTION = 0.55
_POSSIBLE = 0.1
_PARAGRAPH = 60  # Bytes.
_FEW_BLOCKS = 25
_NEAR = 15  # Blocks.

_NAVIGATION = frozenset(
    name_tokens(
        "ad ads advert advertisement breadcrumb breadcrumbs comments consent cookie cookies feedback footer localtoc "
        "menu nav navbar navfooter navheader navigation navpath newsletter pager pagination promo related search "
        "share sharing sidebar social sphinxsidebar subscribe toc"
    )
)
_CLUTTER = _NAVIGATION.union(
    name_tokens("author banner byline credit cta modal more popup recirc recommended signup sponsored tags widget")
)
_MANUAL_GENERATORS = re.compile(
    r"antora|asciidoc|docbook|docfx|docusaurus|docutils|doxygen|exdoc|gitbook|javadoc|makeinfo|mediawiki|mkdocs|"
    r"pandoc|pdoc|rustdoc|sphinx|starlight|texi2|vitepress|vuepress"
)
_MANUAL_BODIES = re.compile(r"markdown-body|rst-content|documentwrapper|mw-parser-output")
_PRICE = re.compile(r"[$€£¥₹₩]\s?\d|\d\s?[$€£¥₹₩円元]")


def choose(survey: Survey, chances: list[float]) -> list[bool]:
    choice = _Choice(survey, chances)
    for rule in RULES:
        for at in list(rule(choice)):
            choice.kept[at] = True
    return choice.kept


class _Choice:
    def __init__(self, survey: Survey, chances: list[float]) -> None:
        self._survey, self._blocks, self._chances = survey, survey.blocks, chances
        masses = list(map(mul, chances, survey.sizes))
        sure = running_sums(map(mul, masses, chances))
        # The bar that maximises F1 is about half of the F1 to be expected: the less sure the page, the more is kept.
        bar = _CAUTION * sure[-1] / sum(masses)
        self.kept = [chance > bar for chance in chances]
        self._core = survey.core(sure, 0.9)
        self._opening = next((at for at, size in enumerate(survey.sizes) if self.kept[at] and size > _PARAGRAPH), 0)
        titles = [at for at, block in enumerate(self._blocks) if block.tag == "h1"]
        self._title = max((at for at in titles if at <= self._opening), default=min(titles, default=None))

    def title(self) -> Iterator[int]:
        """The <h1> nearest before the text, or else the first one."""
        if self._title is not None:
            yield self._title

    def price(self) -> Iterator[int]:
        """The first price under the title."""
        if self._title is not None:
            near = enumerate(self._blocks[self._title : self._title + _NEAR], self._title)
            yield from islice((at for at, block in near if block.size < _PARAGRAPH and _PRICE.search(block.text)), 1)

    def manual(self) -> Iterator[int]:
        """In documentation, a list of links or a bare signature is as much content as a paragraph."""
        around = list(_outwards(self._core))
        titled = [box for box in around if self._holds_title(box)] or around
        top = next((box for box in titled if _is_main(box)), titled[0])
        marks = len(list(islice(top.element.iter("pre", "code", "tt", "var", "samp"), 1000)))
        if (
            (marks >= 3 and 1000 * marks > self._survey.size(top))
            or _MANUAL_GENERATORS.search(self._survey.about.generator)
            or any(_MANUAL_BODIES.search(self._survey.labels[box]) for box in around)
        ):
            for at in self._uncluttered(top, _NAVIGATION):
                if at >= self._core.start or _is_main(top) or not _is_links(self._blocks[at]):
                    yield at

    def running_text(self) -> Iterator[int]:
        """What stands between two paragraphs of one box belongs to their text."""
        spans: dict[Box, list[int]] = {}
        for at, block in enumerate(self._blocks):
            if self.kept[at] and block.tag == "p" and block.size > _PARAGRAPH and block.parent:
                spans.setdefault(block.parent, [at, at])[1] = at
        done = 0
        for box, (start, end) in spans.items():
            if start >= done and not all(self.kept[start:end]):
                done = end
                yield from self._uncluttered(box, _CLUTTER, range(start, end))

    def small_page(self) -> Iterator[int]:
        """A page of a few blocks has little to gain from a choice, and gives little to base one on."""
        if len(self._blocks) <= _FEW_BLOCKS:
            for at in self._uncluttered(self._survey.boxes[0], _NAVIGATION):
                if not _is_links(self._blocks[at]) or any(self.kept[:at]):
                    yield at

    def code_and_data(self) -> Iterator[int]:
        for at, block in enumerate(self._blocks):
            if block.tag in ("pre", "table") and self._chances[at] > _POSSIBLE:
                yield at

    def headings(self) -> Iterator[int]:
        """A heading stays with the text under it."""
        for at, block in enumerate(self._blocks[:-1]):
            if block.tag in HEADINGS and self.kept[at + 1] and self._chances[at] > _POSSIBLE:
                yield at

    def _holds_title(self, box: Box) -> bool:
        return self._title is not None and box.start <= self._title < box.end

    def _uncluttered(self, top: Box, names: frozenset[bytes], among: range | None = None) -> Iterator[int]:
        """The blocks in a box that are not yet kept, less those in a part of it that is named as clutter."""
        named = {top: False}
        for at in among or range(top.start, top.end):
            if self.kept[at]:
                continue
            path, box = [], self._blocks[at]
            while box not in named:
                path.append(box)
                box = box.parent or top
            for each in reversed(path):
                named[each] = named[each.parent or top] or self._is_clutter(each, names)
            if not named[self._blocks[at]]:
                yield at

    def _is_clutter(self, box: Box, names: frozenset[bytes]) -> bool:
        found = names.intersection(name_tokens(self._survey.labels[box]))
        if not found or box.tag in (*HEADINGS, "dt", "pre") or self._holds_title(box):
            return False
        if box.start <= self._core.start and self._core.end <= box.end:
            return False
        # An id is often made from a heading or a signature, and then says nothing of the box's use.
        from_text = found.issubset(name_tokens(self._blocks[box.start].text)) and self._blocks[box.start] is not box
        return not from_text or not found.isdisjoint(name_tokens(box.element.get("class", "")))


RULES = [
    _Choice.manual,
    _Choice.running_text,
    _Choice.small_page,
    _Choice.code_and_data,
    _Choice.title,
    _Choice.price,
    _Choice.headings,
]


def _is_main(box: Box) -> bool:
    return box.tag in ("main", "article") or box.element.get("role") == "main"


def _is_links(block: Box) -> bool:
    return block.linked > 0.7 * block.size


def _outwards(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent
