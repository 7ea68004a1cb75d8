"""Rules for what a page repeats from one template, such as the products in a list or the items in a feed."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from operator import mul

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.groups import running_sums, total
from fetchward_worker.extract.html.locate.selection import NAVIGATION, Selection
from fetchward_worker.extract.html.locate.traits import (
    LINE,
    MOST,
    NEAR,
    is_author,
    is_control,
    is_date,
    is_heading,
    is_prose,
    kind_of,
)

_RECORD = 40  # Blocks, at most.
_SHELF, _CATALOGUE = 8, 24  # Products: the least that make a list, and more than a product's page recommends.
_LIKELY = 0.5  # A chance.
_REVIEWS = re.compile(r"(?<![Pp])[Rr]eview")
_SPECIFICATIONS = re.compile(r"(?<![a-z])spec(?:s|ifications?)?(?![a-z])|data-?sheet|product[-_]+attributes", re.I)
_NEARLY_ALL = 0.8
_UNDER_THE_TITLE = 15  # Blocks.


def _runs(selection: Selection, sums: Sequence[float]) -> list[list[Box]]:
    """Small boxes of one kind side by side, each of which has some of a running sum."""
    runs = defaultdict(list)
    for box in selection.boxes:
        if 1 < box.end - box.start <= _RECORD and box.group is box.parent and sums[box.end] > sums[box.start]:
            runs[box.parent, kind_of(box)].append(box)
    return [run for run in runs.values() if len(run) > 1]


def records(selection: Selection) -> Iterator[int]:
    """Each kept record of a run keeps its heading, price, author and date. A mostly kept one keeps the rest too."""
    if selection.is_thread:
        return
    blocks, features = selection.blocks, selection.features
    mass = running_sums(map(mul, selection.kept, features.sizes))
    for record in (box for run in _runs(selection, mass) for box in run if total(mass, box) < features.size(box)):
        if total(mass, record) > MOST * features.size(record):
            others = selection.uncluttered(record, NAVIGATION)
            yield from (at for at in others if not (blocks[at].linked or blocks[at].in_controls))
        lines = [at for at in range(record.start, record.end) if blocks[at].size < LINE]
        yield from islice((at for at in lines if features.prices[at]), 1)
        for is_part in (is_heading, is_author, is_date):
            yield from islice((at for at in lines if is_part(blocks[at])), 1)


def look_alikes(selection: Selection) -> Iterator[int]:
    """Where nearly all the blocks with the same classes are kept, so are the others."""
    labels = [block.label for block in selection.blocks]
    counts, kept = Counter(labels), Counter(compress(labels, selection.kept))
    wanted = {label for label, count in kept.items() if _NEARLY_ALL * counts[label] <= count < counts[label]}
    for at, block in enumerate(selection.blocks):
        if block.label in wanted and kind_of(block)[1] and not selection.features.repeats[at]:
            yield at


def catalogue(selection: Selection) -> Iterator[int]:
    """On a page that lists products, each keeps its name and its price."""
    blocks, prices = selection.blocks, selection.features.prices
    if sum(prices) < _SHELF:
        return
    run = max(_runs(selection, running_sums(prices)), key=len, default=[])
    if len(run) < _SHELF or (len(run) < _CATALOGUE and _sells_one_thing(selection, run[0])):
        return
    for card in run:
        yield next(at for at in range(card.start, card.end) if prices[at])
        if others := [at for at in range(card.start, card.end) if not (prices[at] or is_control(blocks[at]))]:
            yield max(others, key=lambda at: (is_heading(blocks[at]), min(blocks[at].linked, LINE), blocks[at].size))


def customer_reviews(selection: Selection) -> Iterator[int]:
    """Under a product, reviews can be ten times its description. Like comments under an article, they are left out."""
    if selection.features.about.kind != "product" or selection.title is None:
        return
    done = selection.title + 1
    for box in selection.boxes:
        if box.start >= done and _REVIEWS.search(box.label):
            done = box.end
            yield from (at for at in range(box.start, box.end) if selection.chances[at] < _LIKELY)


def specifications(selection: Selection) -> Iterator[int]:
    """A product's measures are short lines, which look like clutter when they are not in a table."""
    if selection.features.about.kind != "product" or selection.title is None:
        return
    features, done = selection.features, selection.title + 1
    for box in selection.boxes:
        if box.start >= done and box.end - box.start > 1 and _SPECIFICATIONS.search(box.label):
            done = box.end
            if 4 * features.linked(box) < features.size(box):
                yield from (at for at in selection.uncluttered(box, NAVIGATION) if not is_control(selection.blocks[at]))


def second_description(selection: Selection) -> Iterator[int]:
    """A shop repeats the prose under a product's title in a tab, a drawer or a layout for small screens."""
    if selection.features.about.kind != "product" or (title := selection.title) is None:
        return
    seen: set[str] = set()
    for at, block in compress(enumerate(selection.blocks), selection.kept):
        if block.text in seen:
            yield at
        elif at < title + NEAR and is_prose(block) and block.tag not in ("pre", "table"):
            seen.add(block.text)


def _sells_one_thing(selection: Selection, first_card: Box) -> bool:
    under_the_title = selection.features.prices[selection.title or 0 : first_card.start][:_UNDER_THE_TITLE]
    return selection.features.about.kind == "product" or any(under_the_title)
