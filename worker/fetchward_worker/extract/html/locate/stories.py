"""Rules that drop blocks. A news story has teasers and stock photographs around and among its paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import compress, islice

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.selection import Selection
from fetchward_worker.extract.html.locate.traits import LINE, MOST, PARAGRAPH, SURE, is_heading, is_links, outwards
from fetchward_worker.extract.html.tree import first

_PROBABLE = 0.6  # A chance.
_SECTIONS = 4  # Headings.
_PARTS = ("li", "dt", "dd", "pre", "table")
_NO_PHOTOGRAPH = ("blockquote", "pre", "table")
_FILES = (".csv", ".docx", ".pdf", ".xlsx", ".zip")
_CAPTION = re.compile(r"[Cc]aption|[Cc]redit|photo")
_PICTURE = re.compile(f"{_CAPTION.pattern}|[Ii]mage")
_STOCK = ("file photo", "Getty Images", "AP Photo")
# A caption that is numbered, names a chart or gives figures is part of the argument.
_FACTS = re.compile(
    r"\A\W*(?:fig|table|map|exhibit|abb)|\b(?:chart|graph|diagram|source:|per ?cent)|%|\d[.,]\d|"
    r"\A\W*\w+\.? ?\d+[.:]|\d{4} ?[-–] ?\d\d|\((?:blue|red|green|dashed|dotted|solid)\b|"
    r"\b(?:to|from|by|per|between) \d|\b\d{2,3} [a-z]|\b(?:line|bar|axis|curve)s? (?:show|mark|give)",
    re.IGNORECASE,
)


def _is_story(selection: Selection) -> bool:
    return selection.features.about.kind == "article" and not selection.is_thread


def around_a_story(selection: Selection) -> Iterator[int]:
    """Doubtful scraps and cards go from around an article's body. Its own paragraphs and lists stay."""
    if not _is_story(selection) or not (body := _body(selection)):
        return
    own = selection.around_title_and(selection.blocks[body.start])
    for at, block in compress(enumerate(selection.blocks), selection.kept):
        chance = selection.chances[at]
        if at in body or chance >= SURE:
            continue
        is_scrap = block.tag not in _PARTS and block.size - block.linked <= PARAGRAPH
        is_far = not own.start <= at < max(own.end, body.stop) and chance < _PROBABLE
        if is_scrap or is_far or selection.is_in_a_card(block):
            yield at


def _body(selection: Selection) -> range | None:
    """The blocks of the boxes, alike in name, whose own paragraphs make up most of an article."""
    prose: Counter[Box] = Counter()
    for at in selection.paragraphs:
        block = selection.blocks[at]
        if block.tag in ("p", "div") and selection.chances[at] > _PROBABLE:
            holder = block.group if block.end - block.start == 1 else block
            prose[holder or block] += block.size - block.linked
    parts = [max(prose, key=prose.__getitem__)] if prose else []
    if parts and parts[0].classes:
        parts = [box for box in selection.boxes if box.label == parts[0].label]
    kept = sum(block.size - MOST * block.linked for block in compress(selection.blocks, selection.kept))
    if sum(prose[box] for box in parts) <= max(MOST * prose.total(), kept / 3):
        return None
    return range(min(box.start for box in parts), max(box.end for box in parts))


def teasers(selection: Selection) -> Iterator[int]:
    """Headlines that link to the site's other pages, among an article's paragraphs."""
    if not _is_story(selection):
        return
    holders = Counter(selection.blocks[at].parent for at in selection.paragraphs)
    for at, block in compress(enumerate(selection.blocks), selection.kept):
        if is_links(block) and 2 * block.size > PARAGRAPH and not _is_part_of_the_text(selection, block):
            link, is_among = first(block.element, "a"), any(holders[box] > 2 for box in islice(outwards(block), 4))
            href = "/" if link is None else link.get("href", "")  # Without one, it is part of a card that is one link.
            is_page = selection.features.about.links.is_on_site(href) and not href.lower().endswith(_FILES)
            if is_among and is_page and not (is_heading(block) and selection.chances[at] > SURE):
                yield at


def _is_part_of_the_text(selection: Selection, block: Box) -> bool:
    """Whether it is data, or in a list that a short sentence leads up to."""
    if block.tag in ("pre", "table"):
        return True
    if block.tag != "li" or not block.parent or not block.parent.start:
        return False
    before = selection.blocks[block.parent.start - 1]
    return before.tag == "p" and before.size < LINE and before.text.endswith(".")


def photo_captions(selection: Selection) -> Iterator[int]:
    """News has stock photographs. In a piece with sections, a picture is more often part of the argument."""
    sections = [at for at in selection.features.headings if selection.chances[at] > _PROBABLE]
    if _is_story(selection) and sum(not selection.blocks[at].linked for at in sections) <= _SECTIONS:
        for at, block in compress(enumerate(selection.blocks), selection.kept):
            is_stock = any(credit in block.text for credit in _STOCK) and _is_caption(block, _PICTURE)
            if is_stock or (_is_caption(block, _CAPTION) and not _FACTS.search(block.text)):
                yield at


def _is_caption(block: Box, names: re.Pattern[str]) -> bool:
    if block.parent and block.parent.tag == "figure" and first(block.parent.element, *_NO_PHOTOGRAPH) is not None:
        return False
    return block.tag not in ("pre", "table") and any(
        box.end - box.start < 4 and names.search(box.label) for box in islice(outwards(block), 3)
    )
