"""One walk over the tree, which writes Markdown or plain text.

Each tag has a rule. A rule is called where its element starts, and returns what to call where it ends, or `SKIP` if
it has written the element whole.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

from lxml import etree

from fetchward_worker.extract import code
from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.escaping import escape_line
from fetchward_worker.extract.inline import RULES, Atom, Paragraph, Span
from fetchward_worker.extract.links import Links
from fetchward_worker.extract.roles import is_control, is_decoration, is_note_mark, is_permalink
from fetchward_worker.extract.tables import Allowance, Grid, holds_data
from fetchward_worker.extract.tree import BLOCKS, HEADINGS, Element, first, text_of

Ending: TypeAlias = Callable[[], None] | None

_MAX_NESTING = 16  # Deeper lists and quotes are written flat, since every level adds to every line.
_SPANS = {"b": "b", "strong": "b", "i": "i", "em": "i", "s": "s", "del": "s", "strike": "s", "sup": "sup", "sub": "sub"}
_INTEGER = re.compile(r"[0-9]{1,8}")
_STARTS_A_LIST = re.compile(r"- |1\. ")  # Only these may follow a paragraph with no blank line.


def SKIP() -> None:  # noqa: N802  # A constant, of the type that rules return.
    pass


@dataclass(slots=True)
class _Frame:
    """The page, a list, an item, a quote, a table, a cell or a heading, while it is written."""

    kind: str
    flat: bool = False  # In a cell or a heading, where Markdown has no blocks.
    blocks: list[str] = field(default_factory=list)
    number: int | None = None
    grid: Grid | None = None


def render(root: Element, links: Links, plain: bool) -> str:
    """The text of a pruned tree."""
    return _Writer(links, plain).write(root)


class _Writer:
    def __init__(self, links: Links, plain: bool) -> None:
        self._links, self._plain = links, plain
        self._paragraph = Paragraph(plain)
        self._frames = [_Frame("page")]
        self._allowance = Allowance()

    def write(self, root: Element) -> str:
        pieces = self._paragraph.pieces
        endings: list[Ending] = []
        walk = etree.iterwalk(root, events=("start", "end"))
        for event, element in walk:
            if event == "start":
                rule = _RULES.get(element.tag)  # type: ignore[arg-type]
                endings.append(ending := rule(self, element) if rule else None)
                if ending is SKIP:
                    walk.skip_subtree()
                elif (text := element.text) and (pieces or not text.isspace()):
                    pieces.append(text)
            else:
                if ending := endings.pop():
                    ending()
                if (text := element.tail) and (pieces or not text.isspace()):
                    pieces.append(text)
        self._flush()
        return "\n\n".join(self._frames[0].blocks)

    def _flush(self) -> None:
        """End the paragraph."""
        if not self._paragraph.pieces or not (text := self._paragraph.take()):
            return
        frame = self._frames[-1]
        if frame.flat:
            frame.blocks += filter(None, map(str.strip, text.split("\n")))
        elif "\n" not in text:
            frame.blocks.append(text if self._plain else escape_line(text))
        else:
            lines = (line.strip() if self._plain else escape_line(line.strip()) for line in text.split("\n"))
            frame.blocks.append(("\n" if self._plain else "  \n").join(filter(None, lines)))

    def _open(self, frame: _Frame, close: Callable[["_Writer", _Frame], None]) -> Ending:
        self._flush()
        frame.flat |= self._frames[-1].flat
        self._frames.append(frame)

        def ending() -> None:
            self._flush()
            close(self, self._frames.pop())

        return ending

    def _emit(self, block: str) -> None:
        if block:
            self._frames[-1].blocks.append(block)

    def _nests(self) -> bool:
        return len(self._frames) < 2 * _MAX_NESTING and not self._frames[-1].flat

    # Blocks

    def block(self, _: Element) -> Ending:
        if self._paragraph.pieces:
            self._flush()
        return self._flush

    def heading(self, element: Element) -> Ending:
        if self._frames[-1].flat or (len(element) and first(element, "p", "pre", "ul", "table") is not None):
            return self.block(element)
        return self._open(_Frame("heading", flat=True, number=int(str(element.tag)[1])), _Writer._end_heading)

    def _end_heading(self, frame: _Frame) -> None:
        text = " ".join(frame.blocks)
        if text and not self._plain:
            text = f"{text[:-1]}\\#" if text.rstrip("#")[-1:] in ("", " ") else text  # It would close the heading.
            text = RULES.convert_hN(frame.number, None, text, ()).strip()
        self._emit(text)

    def quote(self, element: Element) -> Ending:
        if self._plain or not self._nests():
            return self.block(element)
        return self._open(_Frame("quote"), _Writer._end_quote)

    def _end_quote(self, frame: _Frame) -> None:
        self._emit(RULES.convert_blockquote(None, "\n\n".join(frame.blocks), ()).strip("\n"))

    def rule(self, _: Element) -> Ending:
        self._flush()
        frame = self._frames[-1]
        if frame.kind == "page" and frame.blocks[-1:] not in ([], ["---"]) and not self._plain:
            self._emit("---")
        return None

    def pre(self, element: Element) -> Ending:
        self._flush()
        text = code.code_text(element)
        if self._frames[-1].flat:
            for line in text.split("\n"):
                self._add_code(line)
                self._flush()
        elif text:
            self._emit(text if self._plain else code.fence(text, code.language(element)))
        return SKIP

    # Lists

    def list(self, element: Element) -> Ending:
        if not self._nests():
            return self.block(element)
        number = _integer(element.get("start"), 1) if element.tag == "ol" else None
        return self._open(_Frame("list", number=number), _Writer._end_list)

    def _end_list(self, frame: _Frame) -> None:
        self._emit("\n".join(frame.blocks))

    def item(self, element: Element) -> Ending:
        if not self._nests():
            return self.block(element)
        owner, number = self._frames[-1], None
        if owner.kind == "list" and owner.number is not None:
            number = _integer(element.get("value"), owner.number)
            owner.number = number + 1
        return self._open(_Frame("item", number=number), _Writer._end_item)

    def _end_item(self, frame: _Frame) -> None:
        if frame.blocks:
            marker = "- " if frame.number is None else f"{frame.number}. "
            rest = (("\n" if _STARTS_A_LIST.match(block) else "\n\n") + block for block in frame.blocks[1:])
            text = frame.blocks[0] + "".join(rest)
            self._emit(marker + (_LINE_START.sub("\n" + " " * len(marker), text) if "\n" in text else text))

    def checkbox(self, element: Element) -> Ending:
        if element.get("type") == "checkbox" and self._frames[-1].kind in ("item", "cell"):
            self._paragraph.pieces.append("[ ] " if element.get("checked") is None else "[x] ")
        return None

    # Tables

    def table(self, element: Element) -> Ending:
        if len(self._frames) >= 2 * _MAX_NESTING:
            return self.block(element)
        grid = Grid(self._allowance) if holds_data(element) else None
        return self._open(_Frame("table", grid=grid), _Writer._end_table) if grid else self.block(element)

    def _end_table(self, frame: _Frame) -> None:
        assert frame.grid  # noqa: S101
        frame.grid.end_row()
        self._frames[-1].blocks += frame.blocks  # The caption, and text outside any cell.
        if frame.flat:
            self._frames[-1].blocks += frame.grid.lines(", ")
        else:
            self._emit("\n".join(frame.grid.lines("\t")) if self._plain else frame.grid.markdown())

    def row_group(self, element: Element) -> Ending:
        grid = self._frames[-1].grid
        return grid.end_group if grid else self.block(element)

    def row(self, element: Element) -> Ending:
        grid = self._frames[-1].grid
        return grid.end_row if grid else self.block(element)

    def cell(self, element: Element) -> Ending:
        grid = self._frames[-1].grid
        if grid is None:
            return (
                SKIP if code.is_gutter(element) and not re.search(r"[^\d\s]", text_of(element)) else self.block(element)
            )
        if not len(element) and not self._paragraph.spans:
            self._flush()
            self._paragraph.pieces.append(element.text or "")
            grid.add(element, self._paragraph.take())
            return SKIP
        return self._open(_Frame("cell", flat=True), partial(_Writer._end_cell, grid=grid, cell=element))

    def _end_cell(self, frame: _Frame, grid: Grid, cell: Element) -> None:
        grid.add(cell, ("; " if self._plain else "<br>").join(frame.blocks))

    # Within a paragraph

    def span(self, element: Element) -> Ending:
        kind = _SPANS[str(element.tag)]
        if kind == "i" and is_decoration(element):
            return SKIP
        if kind in "bi" and self._frames[-1].kind == "heading":
            return None
        return self._paragraph.close if self._paragraph.open(Span(kind)) else None

    def link(self, element: Element) -> Ending:
        href = element.get("href", "").strip()
        if "#" in href and is_permalink(element):
            return SKIP
        if not self._plain and (url := self._links.target(href)):
            return self._paragraph.close if self._paragraph.open(Span("a", url)) else None
        if self._links.is_local(href) and is_note_mark(element):
            self._paragraph.pieces.append(f"[{text_of(element).strip().strip('[]')}]")
            return SKIP
        return None

    def code(self, element: Element) -> Ending:
        if not len(element):
            self._add_code(element.text or "")
        elif first(element, "pre", "p", "kbd") is not None:
            return None
        else:
            text, link = text_of(element), first(element, "a")
            ending = self.link(link) if link is not None and text_of(link) == text else None
            self._add_code(text)
            if ending:
                ending()
        return SKIP

    def _add_code(self, text: str) -> None:
        self._paragraph.pieces += [" "] * text[:1].isspace()
        if line := one_line(text):
            self._paragraph.add(Atom("code", line))
            self._paragraph.pieces += [" "] * text[-1].isspace()

    def math(self, element: Element) -> Ending:
        if tex := one_line(text_of(element)):
            sign = "" if self._plain else "$$" if element.get("display") == "block" else "$"
            self._paragraph.add(Atom("math", f"{sign}{tex}{' ' * tex.endswith(chr(92))}{sign}"))
        return SKIP

    def image(self, element: Element) -> Ending:
        alt = one_line(element.get("alt", ""))
        if alt and "emoji" in element.get("class", ""):
            self._paragraph.pieces.append(alt)
        elif alt and not self._plain and not is_decoration(element):
            self._paragraph.add(Atom("image", alt, self._links.image(element)))
        return None

    def line_break(self, _: Element) -> Ending:
        if self._paragraph.ends_with_break():
            self._flush()
        elif self._paragraph.pieces:
            self._paragraph.add(Atom("br"))
        return None

    def button(self, element: Element) -> Ending:
        if self._frames[-1].kind != "heading" and is_control(element):
            return SKIP
        return self.enclosed(element, " ", " ")

    def enclosed(self, _: Element, opening: str, closing: str) -> Ending:
        self._paragraph.pieces.append(opening)
        return partial(self._paragraph.pieces.append, closing)


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and _INTEGER.fullmatch(text) else default


_LINE_START = re.compile(r"\n(?!\n)")
_RULES: dict[str, Callable[[_Writer, Element], Ending]] = {
    **dict.fromkeys(BLOCKS, _Writer.block),
    **dict.fromkeys(HEADINGS, _Writer.heading),
    **dict.fromkeys(code.PREFORMATTED, _Writer.pre),
    **dict.fromkeys(_SPANS, _Writer.span),
    **dict.fromkeys(("ul", "ol", "menu", "dir"), _Writer.list),
    **dict.fromkeys(("thead", "tbody", "tfoot"), _Writer.row_group),
    **dict.fromkeys(("td", "th"), _Writer.cell),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), _Writer.code),
    "a": _Writer.link,
    "blockquote": _Writer.quote,
    "br": _Writer.line_break,
    "button": _Writer.button,
    "hr": _Writer.rule,
    "img": _Writer.image,
    "input": _Writer.checkbox,
    "label": partial(_Writer.enclosed, opening=" ", closing=" "),
    "li": _Writer.item,
    "math": _Writer.math,
    "q": partial(_Writer.enclosed, opening='"', closing='"'),
    "rt": partial(_Writer.enclosed, opening="(", closing=")"),
    "table": _Writer.table,
    "tr": _Writer.row,
}
