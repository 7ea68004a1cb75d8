"""Cuts a pruned tree down to its main content."""

from itertools import accumulate, compress

from fetchward_worker.extract.html.clean.normalize import ACCEPTED
from fetchward_worker.extract.html.locate.boxes import Layout, lay_out
from fetchward_worker.extract.html.locate.classifier import Classifier
from fetchward_worker.extract.html.locate.features import PageFeatures
from fetchward_worker.extract.html.locate.rest import Rest
from fetchward_worker.extract.html.locate.rules import choose
from fetchward_worker.extract.html.metadata import Metadata
from fetchward_worker.extract.html.tree import BLOCKS, HEADINGS, Element, discard, empty, first, prepend

_NEAR_EMPTY = 100  # Bytes of text.


def keep_content(root: Element, about: Metadata, classifier: Classifier, rest: Rest) -> bool:
    """Move all but the content to `rest`, and say whether enough is left. A page too large to judge stays whole."""
    page = lay_out(root)
    if page is None or not page.blocks:
        return page is None
    features = PageFeatures(page, about)
    kept = choose(features, classifier.judge(features))
    rest.add(block for block, keep in zip(page.blocks, kept, strict=True) if not keep)
    _drop_the_rest(page, kept)
    shown = list(compress(page.blocks, kept))
    titled = any(each.tag in HEADINGS for each in shown[:3]) or any(each.tag == "h1" for each in shown)
    if not titled and first(root, "h1") is None:
        prepend(root, "h1", about.title)
    return sum(compress(features.sizes, kept)) >= _NEAR_EMPTY


def _drop_the_rest(page: Layout, kept: list[bool]) -> None:
    for image, at in page.images:
        is_amid_content = at and kept[at - 1] and (at == len(kept) or kept[at] or image.tag != "img")
        if not is_amid_content or "avatar" in f"{image.get('class')} {image.get('alt')}":
            discard(image)
    before = list(accumulate(kept, initial=0))
    live = {box for box in page.boxes if before[box.end] > before[box.start]}
    for box in reversed(page.boxes):
        if box not in live and box.parent in live:
            empty(box.element)
    for block, keep in zip(page.blocks, kept, strict=True):
        if not keep and block in live:
            _drop_own_text(block.element)


def _drop_own_text(element: Element) -> None:
    """Take away the text that stands between a box's blocks."""
    element.text = None
    for child in element:
        child.tail = None
        if child.tag not in BLOCKS and child.tag != ACCEPTED and first(child, *BLOCKS) is None:
            discard(child)
