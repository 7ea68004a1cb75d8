"""The blocks that are kept so far, and what the rules need to know about them."""

from collections.abc import Iterable, Iterator
from operator import mul

from fetchward_worker.extract.html.locate.boxes import Box
from fetchward_worker.extract.html.locate.features import PageFeatures
from fetchward_worker.extract.html.locate.groups import running_sums
from fetchward_worker.extract.html.locate.traits import LINE, is_heading, is_links, is_prose, outwards, tokens

NAVIGATION = frozenset(
    tokens(
        "ad ads advert advertisement breadcrumb breadcrumbs comments consent cookie cookies feedback footer localtoc "
        "menu nav navbar navfooter navheader navigation navpath newsletter pager pagination promo related search "
        "share sharing sidebar social sphinxsidebar subscribe toc"
    )
)
CLUTTER = NAVIGATION.union(
    tokens(
        "author banner bio byline comment credit cta modal more popular popup recirc recommended respond signup "
        "sponsored tags trending widget"
    )
)

# The bar that maximises F1 is about half of the F1 to be expected: the less sure the page, the more is kept.
_CAUTION = 0.65
_LONG, _LENIENCE = (
    170,
    0.62,
)  # From this many bytes a block is costly to lose, and need only reach this much of the bar.
_CARD = 6  # Blocks, at most.
_HEADLINE = 30  # Bytes, at least.


class Selection:
    """Blocks are known by their places in `blocks`."""

    def __init__(self, features: PageFeatures, chances: list[float]) -> None:
        self.features, self.boxes, self.blocks, self.chances = features, features.boxes, features.blocks, chances
        masses = list(map(mul, chances, features.sizes))
        sure = running_sums(map(mul, masses, chances))
        bar = _CAUTION * sure[-1] / sum(masses)
        bars = [_LENIENCE * bar if size > _LONG else bar for size in features.sizes]
        self.kept = [chance > least for chance, least in zip(chances, bars, strict=True)]
        self.core = features.groups.smallest_with(sure, 0.9)  # The box that holds nearly all of the likely text.
        self.paragraphs = [at for at, block in enumerate(self.blocks) if chances[at] > bar and is_prose(block)]
        self.opening = self.paragraphs[0] if self.paragraphs else masses.index(max(masses))
        titles = [at for at in features.headings if self.blocks[at].tag == "h1"]
        # The <h1> nearest before the text, or else the first one.
        self.title = max((at for at in titles if at <= self.opening), default=min(titles, default=None))
        self.is_thread = False  # The rule for threads finds out.

    def holds_title(self, box: Box) -> bool:
        return self.title is not None and box.start <= self.title < box.end

    def around_title_and(self, box: Box) -> Box:
        """The smallest box that holds both. With no title, that is the core."""
        return next(filter(self.holds_title, outwards(box)), self.core)

    def is_in_a_card(self, block: Box) -> bool:
        """Whether it is a link, or stands in a small box with a linked headline, as a teaser does."""
        group = block.group or block
        others = self.blocks[group.start : group.end] if group.end - group.start <= _CARD else ()
        return is_links(block) or any(is_links(each) and (is_heading(each) or each.size > _HEADLINE) for each in others)

    def uncluttered(self, top: Box, names: frozenset[bytes], among: Iterable[int] | None = None) -> Iterator[int]:
        """The blocks in a box that are not yet kept, less those in a part of it that is named as clutter."""
        named = {top: False}
        for at in range(top.start, top.end) if among is None else among:
            if self.kept[at]:
                continue
            path, box = [], self.blocks[at]
            while box not in named:
                path.append(box)
                box = box.parent or top
            for each in reversed(path):
                named[each] = named[each.parent or top] or self.is_clutter(each, names)
            if not named[self.blocks[at]]:
                yield at

    def is_clutter(self, box: Box, names: frozenset[bytes]) -> bool:
        if "elementor-widget" in box.label:  # That page builder calls every box a widget.
            names = names - {b"widget"}
        if names.isdisjoint(tokens(box.label)) or is_heading(box) or box.tag in ("dt", "pre"):
            return False
        if box.parent and box.parent.tag in ("blockquote", "figure"):  # Such as the footer that names its source.
            return False
        if self.holds_title(box) or (box.start <= self.core.start and self.core.end <= box.end):
            return False
        if names.isdisjoint(tokens(f"{box.tag} {box.classes}")):
            # An id is often made from a heading or a signature, and then says nothing of the box's use.
            opener = self.blocks[box.start]
            from_text = opener is not box and not names.isdisjoint(tokens(opener.text[:LINE]))
            return not (box.end <= self.core.end and (from_text or self._is_section(box)))
        is_within_the_text = bool(self.paragraphs) and self.opening < box.start and box.end <= self.paragraphs[-1]
        return not (is_within_the_text and self._is_section(box))

    def _is_section(self, box: Box) -> bool:
        """Whether it is a heading with prose under it, and neither a form nor a list of other pages."""
        opener, *others = self.blocks[box.start : min(box.end, box.start + _CARD)]
        return (
            is_heading(opener)
            and any(map(is_prose, others))
            and not any(is_links(block) and block.tag != "li" for block in others[:1])
            and not any(block.in_controls or (is_heading(block) and is_links(block)) for block in others)
        )
