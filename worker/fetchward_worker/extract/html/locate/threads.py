"""The rule for discussions: forums, questions and answers, issues and pull requests."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from operator import mul

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.groups import running_sums, total
from fetchward_worker.extract.html.locate.selection import NAVIGATION, Selection
from fetchward_worker.extract.html.locate.traits import (
    LINE,
    MOST,
    is_author,
    is_control,
    is_date,
    is_links,
    is_prose,
    kind_of,
    outwards,
    tokens,
)
from fetchward_worker.extract.html.tree import first

_SIGNED_WITHIN = 20  # Blocks from either end of a post.
_UNSIGNED = 3  # Boxes, after which a run with next to no signatures is given up.
_BADGE = 40  # Bytes.
_COMMENT = re.compile(r"comment|review|repl(?:y|ies)|conversation", re.IGNORECASE)
_MARK_NAME = re.compile(r"accepted|solution|solved|best-?answer|vote-?count|\bvotes?\b|post-score", re.IGNORECASE)
_MARK = re.compile(r"\b(?:accepted|best answer|solution|solved|resolved|approved|as answer)\b|[✓✔]", re.IGNORECASE)
_PROFILE = re.compile(r"join|regist|since", re.IGNORECASE)
_PROFILE_URL = re.compile(r"/(?:u|users?|members?|profiles?)/|member(?:list)?\.php|user\?id=")
_AROUND_A_POST = (NAVIGATION - {b"comments", b"footer"}).union(tokens("dropdown reactions respond sig signature"))


def thread(selection: Selection) -> Iterator[int]:
    """Every post stays, however short, with its author, its date, its marks and the comments on it."""
    if not (posts := _posts(selection)):
        return
    selection.is_thread = True
    blocks = selection.blocks
    for post in posts:
        lines = [at for at in range(post.start, post.end) if blocks[at].size < LINE and not is_control(blocks[at])]
        yield from islice((at for at in lines if _is_name(blocks[at]) and not is_date(blocks[at])), 1)
        yield from islice((at for at in lines if _is_date_of_posting(blocks[at])), 1)
    said = [blocks[at] for at in selection.paragraphs]
    bodies = {kind for block in said for kind in map(kind_of, islice(outwards(block), 2)) if kind[1]}
    # What stands between the posts is theirs too, and the box around them may end with comments on the last.
    top = next(box for box in outwards(posts[0]) if box.end >= posts[-1].end)
    for at in selection.uncluttered(top, _AROUND_A_POST, range(posts[0].start, top.end)):
        block, is_past = blocks[at], at >= posts[-1].end
        if is_control(block) or (selection.features.repeats[at] and block.size > LINE):  # Posts quote each other.
            continue
        if _is_comment(block) or (not is_past and (_is_mark(block) or _is_speech(block, bodies))):
            yield at


def _is_name(block: Box) -> bool:
    if block.size < 2:  # One letter stands in for a portrait.
        return False
    if is_author(block):
        return True
    link = first(block.element, "a") if block.linked else None
    return link is not None and bool(_PROFILE_URL.search(link.get(b"href", "")))


def _is_date_of_posting(block: Box) -> bool:
    is_profile = block.tag == "dd" or _PROFILE.search(block.text + (block.parent or block).label)  # When they joined.
    return is_date(block) and not is_profile


def _is_mark(block: Box) -> bool:
    return block.size < _BADGE and bool(_MARK.search(block.text) or _MARK_NAME.search(block.label))


def _is_speech(block: Box, bodies: set[tuple[str, str]]) -> bool:
    if block.tag in ("pre", "table") or (is_prose(block) and not is_author(block)):
        return True
    if block.tag == "p" and not is_links(block) and not is_author(block):
        return True
    return not bodies.isdisjoint(map(kind_of, islice(outwards(block), 2)))


def _is_comment(block: Box) -> bool:
    """Whether it is what a comment says, or who wrote it and when, and not a score or a link to act on it."""
    around = list(islice(outwards(block), 3))
    if not any(_COMMENT.search(box.label) for box in around) or any(box.tag == "form" for box in around):
        return False
    return not block.text.isdigit() and (block.size - block.linked > 1 or is_date(block))


def _posts(selection: Selection) -> list[Box]:
    """Signed boxes of one kind that hold much of the kept text."""
    mass = running_sums(map(mul, selection.kept, selection.features.sizes))
    kind, title = selection.features.about.kind, -1 if selection.title is None else selection.title
    by_kind = defaultdict(list)
    for box in selection.boxes:
        if box.end - box.start > 1 and not box.start <= title < box.end:
            by_kind[kind_of(box)].append(box)
    found = []
    is_signature = cache(_is_name), cache(is_date)  # Boxes of many kinds hold the same blocks.
    for (tag, name), boxes in by_kind.items():
        if len(boxes) < 2 or not (name or tag in ("article", "li")) or mass[boxes[0].start] == mass[-1]:
            continue
        twins = _outermost(boxes)
        share = sum([total(mass, box) for box in twins]) / mass[-1]
        # Comments under an article can outweigh it, but do not open the page.
        opens = twins[0].start <= selection.opening and share > MOST
        if len(twins) > 1 and (opens or (kind != "article" and share > (0 if kind == "thread" else 1 / 3))):
            found.append(_signed(selection.blocks, twins, *is_signature))
    return max(found, key=lambda posts: (len(posts), sum(box.end - box.start for box in posts)), default=[])


def _outermost(boxes: list[Box]) -> list[Box]:
    found = boxes[:1]
    for box in boxes:
        if box.start >= found[-1].end:
            found.append(box)
    return found


def _signed(blocks: list[Box], twins: list[Box], *tests: Callable[[Box], bool]) -> list[Box]:
    """Those with an author or a date, if most have one, and in the same markup."""
    found: dict[Box, tuple[str, str]] = {}
    for count, box in enumerate(twins):
        if count - len(found) >= min(_UNSIGNED, len(twins) / 2) and len(found) < 2:
            return []
        inside = blocks[box.start : box.end]
        ends = inside[:_SIGNED_WITHIN] + inside[_SIGNED_WITHIN:][-_SIGNED_WITHIN:]
        lines = [block for block in ends if block.size < LINE]
        if line := next((line for test in tests for line in filter(test, lines)), None):
            found[box] = kind_of(line)
    alike = max(Counter(found.values()).values(), default=0)
    return list(found) if alike > max(1, len(twins) / 2) else []
