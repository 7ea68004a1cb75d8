"""One walk over the tree, which writes Markdown or plain text.

A tag's rule is called where its element starts, and returns what to call where it ends.
"""

from collections.abc import Callable
from functools import partial

from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.html.clean.normalize import ACCEPTED, APART
from fetchward_worker.extract.html.links import Links
from fetchward_worker.extract.html.markdown import block_rules, inline_rules, lists
from fetchward_worker.extract.html.markdown.code import PREFORMATTED
from fetchward_worker.extract.html.markdown.spacing import Spacing
from fetchward_worker.extract.html.markdown.writer import Ending, Writer, written
from fetchward_worker.extract.html.tree import BLOCKS, HEADINGS, Element

_RULES: dict[object, Callable[[Writer, Element], Ending]] = {
    **dict.fromkeys(BLOCKS, block_rules.block),
    **dict.fromkeys(HEADINGS, block_rules.heading),
    **dict.fromkeys(PREFORMATTED, block_rules.code_block),
    "textarea": block_rules.code_block,
    "blockquote": block_rules.quote,
    "hr": block_rules.divider,
    **dict.fromkeys(("ul", "ol", "menu", "dir"), lists.whole_list),
    "li": lists.item,
    "table": block_rules.table,
    **dict.fromkeys(("thead", "tbody", "tfoot"), block_rules.row_group),
    "tr": block_rules.row,
    **dict.fromkeys(("td", "th"), block_rules.cell),
    "a": inline_rules.link,
    "img": inline_rules.image,
    "frame": inline_rules.frame,
    "iframe": inline_rules.embedded,
    **dict.fromkeys(("time", "relative-time"), inline_rules.time),
    ACCEPTED: block_rules.accepted,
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


def write(root: Element, links: Links, source: Source, page_size: int) -> Extraction:
    """The text of a cleaned tree, with its anchors and outline. `page_size` is the length of its markup."""
    writer = Writer(links, source, page_size)
    pieces, flush, block = writer.paragraph.pieces, writer.flush, block_rules.block
    spacing = Spacing(pieces)
    around: list[tuple[Element, Ending]] = []
    element, entering = root, True
    ending: Ending = None
    while entering or around:  # Stepping from element to element is faster than iterwalk.
        if entering:
            rule = _RULES.get(tag := element.tag)
            if name := element.get(b"id"):
                inline_rules.anchor(writer, element, name)
            if tag == "a" and (name := element.get(b"name")):
                inline_rules.anchor(writer, element, name)
            if pieces and tag not in BLOCKS and not pieces[-1][-1:].isspace():
                spacing.before(element)
            if rule is None:
                ending = None
            elif rule is block and not pieces:  # Most blocks are wrappers, with no paragraph to end.
                ending = flush
            else:
                ending = rule(writer, element)
            if ending is written:
                entering = False
                continue
            text = element.text
            if entering := len(element) > 0:
                around.append((element, ending))
                element = element[0]
        else:
            if ending and (pieces or ending is not flush):
                ending()
            if (text := element.tail) and pieces and text[0].isalnum():
                spacing.after(element, text)
            if (following := element.getnext()) is None:
                element, ending = around.pop()
            else:
                element, entering = following, True
        if text and (pieces or not text.isspace()):
            pieces.append(text)
    writer.flush()
    found = writer.anchors.finish("\n\n".join(writer.frame.blocks).removesuffix("\n\n---"))
    writer.allowance.check(found.text)
    return found
