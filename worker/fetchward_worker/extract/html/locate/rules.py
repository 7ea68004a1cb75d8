"""Which blocks are kept.

The classifier's likely ones come first. Rules then trim a news story, and give back what a reader would miss, since a
lost paragraph costs an agent more than a stray one.
"""

import re
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from itertools import compress, islice, takewhile
from operator import mul

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.features import PageFeatures, name_tokens, running_sums
from fetchward_worker.extract.html.locate.traits import (
    MOST,
    PARAGRAPH,
    first_class,
    is_author,
    is_heading,
    is_links,
    is_main,
    is_price,
    outwards,
)
from fetchward_worker.extract.html.tree import HEADINGS, first

_CAUTION = 0.53
_POSSIBLE, _PROBABLE, _SURE = 0.2, 0.6, 0.9  # Chances.
_FEW_BLOCKS = 20
_RECORD = 40  # Blocks, at most.
_SECTIONS = 4  # Headings.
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
_CAPTION = re.compile(r"[Cc]aption|[Cc]redit|photo")
_PARTS = re.compile(r"footnotes|endnotes|ingredients|recipe-(?:card|container|directions|instructions)")


def choose(features: PageFeatures, chances: list[float]) -> list[bool]:
    rules = _Rules(features, chances)
    for rule, keep in _RULES:
        for at in list(rule(rules)):
            rules.kept[at] = keep
    return rules.kept


class _Rules:
    def __init__(self, features: PageFeatures, chances: list[float]) -> None:
        self._features, self._blocks, self._chances = features, features.blocks, chances
        masses = list(map(mul, chances, features.sizes))
        sure = running_sums(map(mul, masses, chances))
        # The bar that maximises F1 is about half of the F1 to be expected: the less sure the page, the more is kept.
        bar = _CAUTION * sure[-1] / sum(masses)
        self.kept = [chance > bar for chance in chances]
        self._core = features.core(sure, 0.9)
        self._opening = next((at for at, size in enumerate(features.sizes) if self.kept[at] and size > PARAGRAPH), 0)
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
            yield from islice((at for at, block in near if is_price(block)), 1)

    def manual(self) -> Iterator[int]:
        """In documentation, a list of links or a bare signature is as much content as a paragraph."""
        around = list(outwards(self._core))
        titled = [box for box in around if self._holds_title(box)] or around
        top = next(filter(is_main, titled), None) or self._widened(titled[0])
        marks = len(list(islice(top.element.iter("pre", "code", "tt", "var", "samp"), 1000)))
        if (
            (marks >= 3 and 1000 * marks > self._features.size(top))
            or _MANUAL_GENERATORS.search(self._features.about.generator)
            or any(_MANUAL_BODIES.search(box.label) for box in around)
        ):
            for at in self._uncluttered(top, _NAVIGATION):
                if at >= self._core.start or is_main(top) or not is_links(self._blocks[at]):
                    yield at

    def _widened(self, box: Box) -> Box:
        """Without a landmark, a manual reaches out for as long as what that adds is not mostly links."""
        features = self._features
        while outer := box.group:
            added = features.size(outer) - features.size(box)
            if added < 2 * PARAGRAPH or 2 * (features.linked(outer) - features.linked(box)) > added:
                break
            box = outer
        return box

    def running_text(self) -> Iterator[int]:
        """What stands between two paragraphs of one box belongs to their text."""
        spans: dict[Box, list[int]] = {}
        for at, block in enumerate(self._blocks):
            if self.kept[at] and block.tag == "p" and block.size > PARAGRAPH and block.parent:
                spans.setdefault(block.parent, [at, at])[1] = at
        done = 0
        for box, (start, end) in spans.items():
            if start >= done and not all(self.kept[start:end]):
                done = end
                yield from self._uncluttered(box, _CLUTTER, range(start, end))

    def around_a_story(self) -> Iterator[int]:
        """An article with one body of paragraphs has little else to say, and has teasers strewn among them."""
        if not (body := self._story()):
            return
        # News has stock photographs. In a piece with sections, a figure is more often part of the argument.
        is_news = sum(is_heading(self._blocks[at]) and self.kept[at] for at in body) < _SECTIONS
        for at, block in compress(enumerate(self._blocks), self.kept):
            stray = at not in body and self._chances[at] < _SURE
            if stray or self._is_teaser(block) or (is_news and self._is_caption(block)):
                yield at

    def _story(self) -> range | None:
        """The blocks of the boxes, alike in name, whose own paragraphs make up most of an article."""
        if self._features.about.kind != "article":
            return None
        prose: Counter[Box] = Counter()
        for block, chance in zip(self._blocks, self._chances, strict=True):
            if chance > _PROBABLE and block.size > PARAGRAPH and block.tag in ("p", "div"):
                holder = block.group if block.end - block.start == 1 else block
                prose[holder or block] += block.size - block.linked
        parts = nlargest(1, prose, key=prose.__getitem__)
        if parts and parts[0].element.get("class"):
            parts = [box for box in self._features.boxes if box.label == parts[0].label]
        if sum(prose[box] for box in parts) <= MOST * prose.total():
            return None
        return range(min(box.start for box in parts), max(box.end for box in parts))

    def _is_caption(self, block: Box) -> bool:
        return block.tag not in ("pre", "table") and any(
            box.end - box.start < 4 and _CAPTION.search(box.label) for box in islice(outwards(block), 3)
        )

    def _is_teaser(self, block: Box) -> bool:
        """A headline that links to another page of the site."""
        if block.tag not in ("p", "div", "li") or not is_links(block):
            return False
        if (link := first(block.element, "a")) is None:  # It is part of a card, which is one link.
            return True
        return 2 * block.size > PARAGRAPH and self._features.about.links.is_on_site(link.get("href", ""))

    def small_page(self) -> Iterator[int]:
        """A page of a few blocks has little to gain from a choice, and gives little to base one on."""
        if len(self._blocks) <= _FEW_BLOCKS:
            for at in self._uncluttered(self._features.boxes[0], _NAVIGATION):
                if not is_links(self._blocks[at]) or any(self.kept[:at]):
                    yield at

    def records(self) -> Iterator[int]:
        """Each of a run of posts or products keeps its author, its heading and its price."""
        kept = running_sums(self.kept)
        runs: dict[tuple[Box, str, str], list[Box]] = {}
        for box in self._features.boxes:
            if 1 < box.end - box.start <= _RECORD and kept[box.end] > kept[box.start] and box.parent:
                kind = box.element.get(b"class", "").strip().partition(" ")[0]
                runs.setdefault((box.parent, box.tag, kind), []).append(box)
        records = [box for run in runs.values() if len(run) > 1 for box in run]
        records = [box for box in records if kept[box.end] - kept[box.start] < box.end - box.start]
        for record in records:
            short = [at for at in range(record.start, record.end) if self._blocks[at].size < 2 * PARAGRAPH]
            for is_part in (is_author, is_heading, is_price):
                yield from islice((at for at in short if is_part(self._blocks[at])), 1)

    def replies(self) -> Iterator[int]:
        """What follows a kept post in its likeness, each with an author, is a reply to it, however short."""
        around = takewhile(lambda box: not self._holds_title(box), outwards(self._blocks[self._opening]))
        posts = {box.parent: box for box in around if first_class(box)}
        for box in [box for box in self._features.boxes if box.parent in posts] if posts else ():
            post = posts[box.parent]
            if box.start < post.end or not 1 < box.end - box.start <= _RECORD or any(self.kept[box.start : box.end]):
                continue
            if (
                (box.tag, first_class(box)) == (post.tag, first_class(post))
                and self._is_signed(box)
                and self._is_signed(post)
            ):
                yield from self._reply(box)

    def _is_signed(self, post: Box) -> bool:
        return any(map(is_author, self._blocks[post.start : min(post.end, post.start + _RECORD)]))

    def _reply(self, post: Box) -> Iterator[int]:
        """Its author's name and its words, without the author's rank or the buttons."""
        found = [(at, self._blocks[at]) for at in self._uncluttered(post, _NAVIGATION)]
        yield from islice((at for at, block in found if is_author(block)), 1)
        yield from (at for at, block in found if not (block.in_controls or is_links(block) or is_author(block)))

    def lists_and_notes(self) -> Iterator[int]:
        """A text's own lists stay wherever they stand in it, and so do its recipe and its footnotes."""
        prose = Counter(
            block.parent for block in compress(self._blocks, self.kept) if block.tag == "p" and block.size > PARAGRAPH
        )
        bodies = {box for box, count in prose.items() if count > 2}
        done = 0
        for box in self._features.boxes if bodies else ():
            if box.end - box.start < 2 or box.start < done or box.start < self._opening:
                continue
            is_list = box.tag in ("ul", "ol", "dl") and box.parent in bodies
            if _PARTS.search(box.label) or (is_list and not self._is_clutter(box, _CLUTTER)):
                done = box.end
                if 2 * self._features.linked(box) < self._features.size(box) and first(box.element, "figure") is None:
                    yield from self._uncluttered(box, _CLUTTER)

    def code_and_data(self) -> Iterator[int]:
        """These are seldom clutter, and costly to lose."""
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
        found = names.intersection(name_tokens(box.label))
        if not found or box.tag in (*HEADINGS, "dt", "pre") or self._holds_title(box):
            return False
        if box.parent and box.parent.tag in ("blockquote", "figure"):  # Such as the footer that names its source.
            return False
        if box.start <= self._core.start and self._core.end <= box.end:
            return False
        # An id is often made from a heading or a signature, and then says nothing of the box's use.
        from_text = found.issubset(name_tokens(self._blocks[box.start].text)) and self._blocks[box.start] is not box
        return not from_text or not found.isdisjoint(name_tokens(box.element.get("class", "")))


_RULES = [  # In order, each with whether it keeps or drops.
    (_Rules.running_text, True),
    (_Rules.small_page, True),
    (_Rules.records, True),
    (_Rules.around_a_story, False),
    (_Rules.replies, True),
    (_Rules.lists_and_notes, True),
    (_Rules.manual, True),
    (_Rules.code_and_data, True),
    (_Rules.title, True),
    (_Rules.price, True),
    (_Rules.headings, True),
]
