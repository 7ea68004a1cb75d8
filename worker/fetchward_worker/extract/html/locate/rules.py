"""Which blocks are kept.

The classifier's likely ones come first. Rules then trim a news story, and give back what a reader would miss, since a
lost paragraph costs an agent more than a stray one. A rule yields the places of the blocks that it keeps or drops.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from operator import mul

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.features import PageFeatures
from fetchward_worker.extract.html.locate.groups import running_sums, total
from fetchward_worker.extract.html.locate.records import (
    catalogue,
    customer_reviews,
    look_alikes,
    records,
    second_description,
    specifications,
)
from fetchward_worker.extract.html.locate.selection import NAVIGATION, Selection
from fetchward_worker.extract.html.locate.stories import around_a_story, photo_captions, teasers
from fetchward_worker.extract.html.locate.texts import between, introduced, own_parts, stray_links, whole_lists
from fetchward_worker.extract.html.locate.threads import thread
from fetchward_worker.extract.html.locate.traits import (
    NEAR,
    PARAGRAPH,
    SURE,
    is_control,
    is_heading,
    is_links,
    is_main,
    outwards,
)

_POSSIBLE = 0.2  # A chance.
_FEW_BLOCKS = 20
_OFFER = 6  # Blocks.
_FRAME = re.compile(r"^aside | (?:site-)?(?:footer|sidebar)(?: |$)|cookie|consent")
_STOCK = re.compile(r"stock|availab", re.IGNORECASE)
_MANUAL_GENERATORS = re.compile(
    r"antora|asciidoc|docbook|docfx|docusaurus|docutils|doxygen|exdoc|gitbook|javadoc|makeinfo|mediawiki|mkdocs|"
    r"pandoc|pdoc|rustdoc|sphinx|starlight|texi2|vitepress|vuepress"
)
_MANUAL_BODIES = re.compile(r"markdown-body|rst-content|documentwrapper|mw-parser-output")


def choose(features: PageFeatures, chances: list[float]) -> list[bool]:
    selection = Selection(features, chances)
    for rule, keep in RULES:
        for at in list(rule(selection)):
            selection.kept[at] = keep
    return selection.kept


def manual(selection: Selection) -> Iterator[int]:
    """In documentation, a list of links or a bare signature is as much content as a paragraph."""
    if selection.is_thread:
        return
    features, core = selection.features, selection.core
    titled = list(outwards(selection.around_title_and(core)))
    top = next(filter(is_main, titled), None) or _widened(features, titled[0])
    marks = len(list(islice(top.element.iter("pre", "code", "tt", "var", "samp"), 1000)))
    if (
        (marks >= 3 and 1000 * marks > features.size(top))
        or _MANUAL_GENERATORS.search(features.about.generator)
        or any(_MANUAL_BODIES.search(box.label) for box in outwards(core))
    ):
        for at in selection.uncluttered(top, NAVIGATION):
            if at >= core.start or is_main(top) or not is_links(selection.blocks[at]):
                yield at


def _widened(features: PageFeatures, box: Box) -> Box:
    """Without a landmark, a manual reaches out for as long as what that adds is not mostly links."""
    while outer := box.group:
        added = features.size(outer) - features.size(box)
        if added < 2 * PARAGRAPH or 2 * (features.linked(outer) - features.linked(box)) > added:
            break
        box = outer
    return box


def frame(selection: Selection) -> Iterator[int]:
    """A page with little text leaves the classifier in doubt. What is named as its frame still goes."""
    mass = running_sums(map(mul, selection.kept, selection.features.sizes))
    bodies = {selection.blocks[at].parent for at in selection.paragraphs if selection.chances[at] >= SURE}
    done = 0
    for box in selection.boxes:
        if box.start < done or mass[box.end] == mass[box.start]:
            continue
        if is_main(box):
            done = box.end
        elif _FRAME.search(box.label) and 2 * total(mass, box) < mass[-1] and not selection.holds_title(box):
            done = box.end
            if box.parent not in bodies and max(selection.chances[box.start : box.end]) < SURE:
                yield from range(box.start, box.end)


def small_page(selection: Selection) -> Iterator[int]:
    """A page of a few blocks has little to gain from a choice, and gives little to base one on."""
    if len(selection.blocks) <= _FEW_BLOCKS:
        for at in selection.uncluttered(selection.boxes[0], NAVIGATION):
            if not is_links(selection.blocks[at]) or any(selection.kept[:at]):
                yield at


def code_and_data(selection: Selection) -> Iterator[int]:
    """Code and tables are seldom clutter, and costly to lose. So are the comments between two parts of one listing."""
    blocks = selection.blocks
    found = [
        at
        for at, block in enumerate(blocks)
        if block.tag in ("pre", "table") and (selection.kept[at] or selection.chances[at] > _POSSIBLE)
    ]
    yield from found
    for before, after in pairwise(found):
        if (top := blocks[before].group) and top is blocks[after].group and blocks[before].tag == "pre":
            remarks = selection.uncluttered(top, NAVIGATION - {b"comments"}, range(before, after))
            yield from (at for at in remarks if not is_control(blocks[at]))


def title(selection: Selection) -> Iterator[int]:
    if selection.title is not None:
        yield selection.title


def price(selection: Selection) -> Iterator[int]:
    """The title's price stays, with the old price beside it and whether the thing is in stock."""
    if (found := _price_of_the_title(selection)) is None:
        return
    for at, block in enumerate(selection.blocks[found : found + _OFFER], found):
        is_stock = block.size < PARAGRAPH and _STOCK.search(block.label + block.text)
        if is_stock or (selection.features.prices[at] and at < found + 3):
            yield at


def _price_of_the_title(selection: Selection) -> int | None:
    """The first one under it. A product's may instead be in a box before it, ahead of other offers, or far down."""
    blocks, title = selection.blocks, selection.title
    if title is None:
        return None
    prices = [at for at, is_price in enumerate(selection.features.prices) if is_price and not is_links(blocks[at])]
    found = [at for at in prices if 0 < at - title < NEAR]
    if selection.features.about.kind == "product":
        found += [at for at in prices if 0 < title - at < NEAR and "price" in blocks[at].label.lower()]
        found += [at for at in prices if at > title]
    return found[0] if found else None


def headings(selection: Selection) -> Iterator[int]:
    """A heading stays with the text under it."""
    blocks = selection.blocks
    for at in selection.features.headings:
        if at + 1 < len(blocks) and selection.kept[at + 1]:
            is_doubtful = selection.is_thread or is_heading(blocks[at + 1]) or is_links(blocks[at])
            if not is_doubtful or selection.chances[at] > _POSSIBLE:
                yield at


def attributions(selection: Selection) -> Iterator[int]:
    """A short line that ends in a colon stays with the text after it, as when it names who is quoted."""
    for at, block in enumerate(selection.blocks[:-1]):
        if selection.kept[at + 1] and block.size < PARAGRAPH and block.text[-1] in ":：":
            yield at


def twins(selection: Selection) -> Iterator[int]:
    """A paragraph is often there twice, in boxes of different names, for small screens and for large."""
    for at, (before, block) in enumerate(pairwise(selection.blocks), 1):
        if block.size == before.size > PARAGRAPH and block.text == before.text and selection.kept[at - 1]:
            names = [[box.classes for box in islice(outwards(each), 3)] for each in (before, block)]
            if names[0] != names[1] and block.tag == before.tag != "pre" and not selection.is_thread:
                yield at


KEEP, DROP = True, False
RULES: list[tuple[Callable[[Selection], Iterator[int]], bool]] = [  # In order.
    (small_page, KEEP),
    (frame, DROP),
    (between, KEEP),
    (thread, KEEP),
    (records, KEEP),
    (look_alikes, KEEP),
    (around_a_story, DROP),
    (own_parts, KEEP),
    (teasers, DROP),
    (photo_captions, DROP),
    (customer_reviews, DROP),
    (stray_links, DROP),
    (catalogue, KEEP),
    (specifications, KEEP),
    (introduced, KEEP),
    (whole_lists, KEEP),
    (manual, KEEP),
    (code_and_data, KEEP),
    (title, KEEP),
    (price, KEEP),
    (attributions, KEEP),
    (headings, KEEP),
    (second_description, DROP),
    (twins, DROP),
]
