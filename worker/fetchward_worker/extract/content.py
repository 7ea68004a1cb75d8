"""Cuts a pruned tree down to its main content.

The classifier judges each block. Rules then give back what a reader would miss, since a lost paragraph costs an
agent more than a stray one: the title, the insides of running text, and the whole of a reference page.
"""

import re
from collections.abc import Iterator
from itertools import accumulate, islice

from fetchward_worker.extract.classifier import Classifier
from fetchward_worker.extract.features import Survey, name_tokens
from fetchward_worker.extract.outline import Box, Outline, outline
from fetchward_worker.extract.tree import BLOCKS, HEADINGS, Element, discard, first, words

_LIKELY = 0.42
_POSSIBLE = 0.1
_PARAGRAPH = 60  # Bytes.
_FEW_BLOCKS = 25
_NEAR = 15  # Blocks.
_NAVIGATION = words(
    "breadcrumb breadcrumbs contentinfo feedback footer localtoc nav navbar navfooter navheader navigation navpath "
    "pager pagination search sidebar sphinxsidebar toc menu dialog cookie consent share sharing social comments "
    "related newsletter subscribe ad ads advert advertisement promo banner"
)
_CLUTTER = _NAVIGATION | words(
    "author byline cta modal more popup recirc recommended signup sponsor sponsored tags widget caption credit"
)
_PRICE = re.compile(r"[$€£¥₹₩]\s?\d|\d\s?[$€£¥₹₩円元]")


def keep_content(root: Element, classifier: Classifier) -> Box | None:
    """Empty all that is not content, and give the first block left. A page too large to judge is left whole."""
    page = outline(root)
    if page is None or not page.blocks:
        return None
    survey = Survey(page)
    kept = _Choice(survey, classifier.judge(survey)).blocks()
    _drop_the_rest(page, kept)
    return next((block for block, keep in zip(page.blocks, kept, strict=True) if keep), None)


class _Choice:
    def __init__(self, survey: Survey, chances: list[float]) -> None:
        self._survey, self._blocks, self._chances = survey, survey.blocks, chances
        self._kept = [chance > _LIKELY for chance in chances]
        mass = (chance**2 * size for chance, size in zip(chances, survey.sizes, strict=True))
        self._core = survey.core(list(accumulate(mass, initial=0.0)), 0.9)
        self._title = self._find_title()
        self._clutter: dict[tuple[Box, frozenset[str]], bool] = {}

    def blocks(self) -> list[bool]:
        for rule in RULES:
            for at in list(rule(self)):
                self._kept[at] = True
        return self._kept

    def _find_title(self) -> int | None:
        """The <h1> nearest before the text, or else the first one in it."""
        titles = [at for at, block in enumerate(self._blocks) if block.tag == "h1"]
        start = next((at for at, size in enumerate(self._survey.sizes) if self._kept[at] and size > _PARAGRAPH), 0)
        return max((at for at in titles if at <= start), default=min(titles, default=None))

    def _uncluttered(self, top: Box, names: frozenset[str]) -> Iterator[int]:
        """The blocks in a box, less those in a part of it that is named as clutter."""
        named = {top: False}
        for at in range(top.start, top.end):
            path, box = [], self._blocks[at]
            while box not in named:
                path.append(box)
                box = box.parent or top
            for each in reversed(path):
                named[each] = named[each.parent or top] or self._is_named(each, names)
            if not named[self._blocks[at]]:
                yield at

    def _is_named(self, box: Box, names: frozenset[str]) -> bool:
        found = names.intersection(name_tokens(self._survey.labels[box]))
        if (
            not found
            or box.tag in HEADINGS
            or box.tag in ("dt", "pre")
            or 2 * self._survey.size(box) > self._survey.size(self._core)
        ):
            return False
        # A section's id is often made from its heading, and then says nothing of its use.
        head = self._blocks[box.start]
        slug = (
            head.tag in HEADINGS
            and found <= name_tokens(head.text)
            and not found & name_tokens(box.element.get("class", ""))
        )
        return not slug

    def title(self) -> Iterator[int]:
        if self._title is not None:
            yield self._title

    def plain_page(self) -> Iterator[int]:
        """A page of a few blocks has little to gain from a choice, and gives little to base one on."""
        if len(self._blocks) <= _FEW_BLOCKS:
            yield from (
                at
                for at in self._uncluttered(self._survey.boxes[0], _NAVIGATION)
                if self._survey.links[at] < 0.9 or self._inside(at)
            )

    def _inside(self, at: int) -> bool:
        return any(self._kept[:at]) and any(self._kept[at:])

    def reference(self) -> Iterator[int]:
        """In documentation, a list of links or a bare signature is as much content as a paragraph."""
        top = self._core
        if self._title is not None:
            while top.parent and not top.start <= self._title < top.end:
                top = top.parent
        top = next((box for box in _outwards(top) if _is_main(box)), top)
        marks = len(list(islice(top.element.iter("pre", "code", "tt", "var", "samp"), 1000)))
        if marks >= 3 and marks * 1000 > self._survey.size(top):
            yield from self._uncluttered(top, _NAVIGATION)

    def running_text(self) -> Iterator[int]:
        """What stands between two paragraphs of one box belongs to their text."""
        spans: dict[Box, list[int]] = {}
        for at, block in enumerate(self._blocks):
            if self._kept[at] and block.tag == "p" and self._survey.sizes[at] > _PARAGRAPH and block.parent:
                spans.setdefault(block.parent, [at, at])[1] = at
        done = 0
        for box, (start, end) in spans.items():
            if start >= done and not all(self._kept[start:end]):
                done = end
                yield from (
                    at for at in self._uncluttered(box, _CLUTTER) if start < at < end and self._chances[at] > GAP
                )

    def code_and_data(self) -> Iterator[int]:
        for at, block in enumerate(self._blocks):
            if block.tag in ("pre", "data") and self._chances[at] > _POSSIBLE:
                yield at

    def headings(self) -> Iterator[int]:
        """A heading stays with the text under it."""
        for at, block in enumerate(self._blocks[:-1]):
            if block.tag in HEADINGS and self._kept[at + 1] and self._chances[at] > _POSSIBLE:
                yield at

    def price(self) -> Iterator[int]:
        """The first price under the title."""
        if self._title is not None:
            near = range(self._title, min(self._title + _NEAR, len(self._blocks)))
            yield from islice(
                (at for at in near if len(self._blocks[at].text) < _PARAGRAPH and _PRICE.search(self._blocks[at].text)),
                1,
            )


GAP = 0.0
RULES = [
    _Choice.reference,
    _Choice.running_text,
    _Choice.plain_page,
    _Choice.code_and_data,
    _Choice.title,
    _Choice.price,
    _Choice.headings,
]


def _outwards(box: Box | None) -> Iterator[Box]:
    while box:
        yield box
        box = box.parent


def _is_main(box: Box) -> bool:
    return box.tag in ("main", "article") or box.element.get("role") == "main"


def _drop_the_rest(page: Outline, kept: list[bool]) -> None:
    before = list(accumulate(kept, initial=0))
    live = {box for box in page.boxes if before[box.end] > before[box.start]}
    # A box without text, such as an image's, stays only next to the content, on both sides.
    gaps = [box for box in page.empty if not (0 < box.start < len(kept) and kept[box.start - 1] and kept[box.start])]
    for box in (*page.boxes, *gaps):
        if box not in live and (box.parent is None or box.parent in live):
            box.element.clear(keep_tail=True)
    for block, keep in zip(page.blocks, kept, strict=True):
        if not keep and block in live:
            _drop_own_text(block.element)


def _drop_own_text(element: Element) -> None:
    """Take away the text that stands between a box's blocks."""
    element.text = None
    for child in element:
        child.tail = None
        if child.tag not in BLOCKS and first(child, *BLOCKS) is None:
            discard(child)
