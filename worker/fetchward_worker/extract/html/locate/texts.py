"""Rules that keep a text whole: what stands in it, before it and after it."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise, takewhile

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.groups import running_sums, total
from fetchward_worker.extract.html.locate.selection import CLUTTER, Selection
from fetchward_worker.extract.html.locate.traits import (
    LISTS,
    NEAR,
    PARAGRAPH,
    is_control,
    is_date,
    is_heading,
    is_links,
    is_main,
    is_prose,
    outwards,
)
from fetchward_worker.extract.html.tree import first

_AMID_THE_TEXT = CLUTTER | {b"carousel", b"swiper"}
_BESIDE_THE_TEXT = CLUTTER | {b"aside", b"form"}
_BESIDE_AN_ARTICLE = (CLUTTER | {b"form"}) - {b"footer"}  # Its own asides and footer hold facts and corrections.
_FACTS = 4  # Blocks, at least.
_TITLE = 20  # Bytes, at least.
_NOTES = re.compile(r"footnotes|endnotes|ingredients|recipe-(?:card|container|directions|instructions)")
_SOURCES = re.compile(
    r"[\W\d]*(?:(?:article |notes and )?(?:sources?|references?)|bibliogra\w+|citations|works cited|further reading"
    r"|documents|attachments|quellen|literatur|einzelnachweise|références|fuentes|referencias|font[ei]s?|referências"
    r"|bronnen|источники|литература|参考文献|参考资料)[\W\d]*",
    re.IGNORECASE,
)
_POINTS_AHEAD = re.compile(r"\b(?:the following|as follows|below|here are)\b[^.]{0,60}\.$", re.IGNORECASE)
_TEASING = re.compile(r"\W*(?:read|related|more|also|watch|don.t miss|share|follow|you (?:may|might))\b.{0,25}", re.I)


def between(selection: Selection) -> Iterator[int]:
    """What stands between two kept paragraphs or sections of one box belongs to their text."""
    blocks = selection.blocks
    for before, after in pairwise(selection.paragraphs):
        if all(selection.kept[before:after]):
            continue
        top = next(box for box in outwards(blocks[before]) if box.end > after)
        ends = blocks[before], blocks[after]
        is_running = all(block.group is top for block in ends)
        if is_running or all(block.tag == "p" and top in islice(outwards(block), 4) for block in ends):
            for at in selection.uncluttered(top, _AMID_THE_TEXT, range(before, after)):
                if is_running or not (is_control(blocks[at]) or selection.is_in_a_card(blocks[at])):
                    yield at


def own_parts(selection: Selection) -> Iterator[int]:
    """In the box that holds a text and its title, prose and lists are its own: a lead, a verdict, a correction."""
    title, features = selection.title, selection.features
    if title is None or len(selection.paragraphs) < 3 or selection.is_thread or features.about.kind == "product":
        return
    top = selection.around_title_and(selection.core)
    article = next((box for box in islice(outwards(top), 3) if box.tag == "article"), None)
    # With no landmark around it, that box may be the whole page, and only what is close to the text counts.
    end = (article or top).end if any(map(is_main, outwards(top))) else min(top.end, selection.core.end + 3)
    names = _BESIDE_AN_ARTICLE if article else _BESIDE_THE_TEXT
    for at in selection.uncluttered(article or top, names, range(title, end)):
        block = selection.blocks[at]
        if is_control(block) or (features.repeats[at] and is_prose(block)):
            continue
        is_own = _says_something(selection, block) and not selection.is_in_a_card(block)
        if is_own or (block.tag == "li" and _cites(selection, block)):
            yield at
    yield from _lead(selection, title, article or top)


def _lead(selection: Selection, title: int, top: Box) -> Iterator[int]:
    """A sentence next to the title, whatever its tag or its name."""
    for at in (title - 1, title + 1):
        if top.start <= at < top.end and not is_control(block := selection.blocks[at]):
            is_sentence = block.size > _TITLE and block.text[-1] in ".。" and not (block.linked or is_date(block))
            is_beside = (at > title or block.tag == "p") and block.group is selection.blocks[title].group
            if (is_sentence and is_beside) or (at > title and is_heading(block) and block.size > PARAGRAPH):
                yield at


def _says_something(selection: Selection, block: Box) -> bool:
    """Whether it is a sentence, an item or part of a box of facts, and not a byline, a label or a date."""
    if block.tag in ("li", "dt", "dd", "summary"):
        return 2 * block.linked < block.size
    if block.text[-1] in ".?。" and " " in block.text and not is_heading(block):
        return True
    if is_prose(block):
        return not is_date(block)
    if block.group and _has_a_twin(block.group) and _is_plain(selection, block.group):  # A step, among steps.
        return True
    around = (block.group or block).group or block
    return _FACTS <= around.end - around.start <= NEAR and _is_plain(selection, around)


def _has_a_twin(box: Box) -> bool:
    if not box.classes or box.end - box.start > _FACTS or first(box.element, "img") is not None:
        return False
    beside = box.element.getprevious(), box.element.getnext()
    return any(each is not None and each.get("class") == box.classes for each in beside)


def _is_plain(selection: Selection, box: Box) -> bool:
    inside = selection.blocks[box.start : box.end]
    return not selection.holds_title(box) and not any(
        each.linked or each.in_controls or is_date(each) for each in inside
    )


def _cites(selection: Selection, item: Box) -> bool:
    """Whether it links a title to another site, as a source does."""
    link = first(item.element, "a")
    href = "" if link is None else link.get("href", "")
    return item.size > _TITLE and href.startswith("http") and not selection.features.about.links.is_on_site(href)


def introduced(selection: Selection) -> Iterator[int]:
    """What a kept line introduces with a colon stays, even if it is all links. So does a list under "Sources"."""
    blocks, kept = selection.blocks, selection.kept
    for at, intro in enumerate(blocks[:-1]):
        if kept[at] and (intro.text[-1] in ":：" or _points_to_links(intro, blocks[at + 1])):
            if not _TEASING.fullmatch(intro.text):
                yield from _part_at(selection, at + 1)
                yield from _links_after(selection, at)
        elif _names_sources(intro) and blocks[at + 1].tag in ("li", "p") and any(kept[max(at - NEAR, 0) : at]):
            yield from (at, *_part_at(selection, at + 1))


def _points_to_links(intro: Box, following: Box) -> bool:
    if not is_links(following) or not _POINTS_AHEAD.search(intro.text[-100:]):
        return False
    is_next = intro.element.getnext() in (following.element, following.element.getparent())
    return is_next and (following.tag == "li" or following.element.find("br") is not None)


def _links_after(selection: Selection, at: int) -> Iterator[int]:
    blocks = selection.blocks
    following = range(at + 1, min(at + NEAR, len(blocks)))
    return takewhile(lambda each: blocks[each].parent is blocks[at].parent and is_links(blocks[each]), following)


def _names_sources(block: Box) -> bool:
    return block.size < PARAGRAPH and not block.linked and bool(_SOURCES.fullmatch(block.text))


def _part_at(selection: Selection, at: int) -> range:
    """The blocks of the list, or else of the small box, that starts at a block."""
    boxes = list(takewhile(lambda box: box.start == at, outwards(selection.blocks[at])))
    part = next((box for box in reversed(boxes) if box.tag in LISTS or box.end - at <= NEAR), None)
    return range(at, part.end) if part else range(0)


def whole_lists(selection: Selection) -> Iterator[int]:
    """A list is kept whole or not at all. A text's own lists stay, and so do its recipe and its footnotes."""
    blocks, kept = selection.blocks, running_sums(selection.kept)
    bodies = {blocks[a].parent for a, b in pairwise(selection.paragraphs) if blocks[a].parent is blocks[b].parent}
    done = 0
    for box in selection.boxes:
        count = box.end - box.start
        if count < 2 or box.start < done or (shown := total(kept, box)) == count:
            continue
        # A list with many blocks to an item is a run of records, and one with a stray item kept is a menu.
        is_partly_kept = box.tag in LISTS and 4 * shown >= count and count < 3 * len(box.element)
        if is_partly_kept or (bodies and box.start > selection.opening and _is_the_texts(selection, box, bodies)):
            done = box.end
            yield from selection.uncluttered(box, CLUTTER)


def stray_links(selection: Selection) -> Iterator[int]:
    """The other half of that: a few links that were kept from a long list are a menu's."""
    kept = running_sums(selection.kept)
    for box in selection.boxes:
        if box.tag in LISTS and 0 < 4 * total(kept, box) < box.end - box.start:
            shown = [at for at in range(box.start, box.end) if selection.kept[at]]
            if all(selection.blocks[at].tag == "li" and is_links(selection.blocks[at]) for at in shown):
                yield from shown


def _is_the_texts(selection: Selection, box: Box, bodies: set[Box | None]) -> bool:
    is_list = box.tag in LISTS and not bodies.isdisjoint((box.parent, box.group))
    if not (_NOTES.search(box.label) or (is_list and not selection.is_clutter(box, CLUTTER))):
        return False
    return 2 * selection.features.linked(box) < selection.features.size(box) and first(box.element, "figure") is None
