"""One walk over the tree, which writes Markdown or plain text.

A tag's rule is called where its element starts, and returns what to call where it ends.
"""

from collections.abc import Callable
from functools import partial

from lxml import etree

from fetchward_worker.extract import block_rules, inline_rules
from fetchward_worker.extract.code import PREFORMATTED
from fetchward_worker.extract.idioms import APART
from fetchward_worker.extract.links import Links
from fetchward_worker.extract.tree import BLOCKS, HEADINGS, Element
from fetchward_worker.extract.writer import Ending, Writer, written

_RULES: dict[object, Callable[[Writer, Element], Ending]] = {
    **dict.fromkeys(BLOCKS, block_rules.block),
    **dict.fromkeys(HEADINGS, block_rules.heading),
    **dict.fromkeys(PREFORMATTED, block_rules.code_block),
    "textarea": block_rules.code_block,
    "blockquote": block_rules.quote,
    "hr": block_rules.divider,
    **dict.fromkeys(("ul", "ol", "menu", "dir"), block_rules.whole_list),
    "li": block_rules.item,
    "table": block_rules.table,
    **dict.fromkeys(("thead", "tbody", "tfoot"), block_rules.row_group),
    "tr": block_rules.row,
    **dict.fromkeys(("td", "th"), block_rules.cell),
    "a": inline_rules.link,
    "img": inline_rules.image,
    "br": inline_rules.line_break,
    "math": inline_rules.formula,
    "input": inline_rules.checkbox,
    "button": inline_rules.button,
    **dict.fromkeys(("code", "kbd", "samp", "tt"), inline_rules.code),
    **dict.fromkeys(("b", "strong"), partial(inline_rules.span, "b")),
    **dict.fromkeys(("i", "em"), partial(inline_rules.span, "i")),
    **dict.fromkeys(("s", "del", "strike"), partial(inline_rules.span, "s")),
    "sup": partial(inline_rules.span, "sup"),
    "sub": partial(inline_rules.span, "sub"),
    **dict.fromkeys(("label", APART), partial(inline_rules.enclosed, " ", " ")),
    "q": partial(inline_rules.enclosed, '"', '"'),
    "rt": partial(inline_rules.enclosed, "(", ")"),
}


def render(root: Element, links: Links, plain: bool) -> str:
    """The text of a pruned tree."""
    writer = Writer(links, plain)
    pieces = writer.paragraph.pieces
    endings: list[Ending] = []
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            rule = _RULES.get(element.tag)
            endings.append(ending := rule(writer, element) if rule else None)
            if ending is written:
                walk.skip_subtree()
                continue
            text = element.text
        else:
            if ending := endings.pop():
                ending()
            text = element.tail
        if text and (pieces or not text.isspace()):
            pieces.append(text)
    writer.flush()
    return "\n\n".join(writer.frame.blocks).removesuffix("\n\n---")
