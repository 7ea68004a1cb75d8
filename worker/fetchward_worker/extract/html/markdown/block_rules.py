"""How headings, quotes, code, lists and tables are written."""

import re

from fetchward_worker.extract.html.markdown.code import fence, is_gutter, language, read_code
from fetchward_worker.extract.html.markdown.inline_rules import inner_anchors
from fetchward_worker.extract.html.markdown.paragraph import MARKDOWNIFY, Span
from fetchward_worker.extract.html.markdown.tables import Grid, holds_data
from fetchward_worker.extract.html.markdown.writer import Ending, Frame, Writer, written
from fetchward_worker.extract.html.tree import Element, first

_MAX_QUOTES = 8
_INTEGER = re.compile(r"[0-9]{1,8}")
_ITEM = re.compile(r"- |\d+\. ")
_INTERRUPTS = ("- ", "1. ")  # Only these lists may follow a paragraph with no blank line.
_LINE_START = re.compile(r"\n(?!\n)")


def block(writer: Writer, _: Element) -> Ending:
    writer.flush()
    return writer.flush


def heading(writer: Writer, element: Element) -> Ending:
    if writer.frame.flat or (len(element) and first(element, "p", "pre", "ul", "table") is not None):
        return block(writer, element)  # One that lacks its end tag holds what follows.

    def finish(lines: list[str]) -> None:
        if linked:
            writer.paragraph.close()
        if not (text := " ".join(lines)):
            return
        if not writer.plain:
            text = f"{text[:-1]}\\#" if text.rstrip("#")[-1:] in ("", " ") else text  # It would close the heading.
            text = f"{'#' * level} {' '.join(text.split())}"
        writer.emit(writer.anchors.mark_heading(text, level, " ".join(" ".join(title).split())))

    level = int(str(element.tag)[1])
    title: list[str] = []
    ending = writer.open(Frame("heading", flat=True, title=title), finish)
    linked = writer.card is not None and writer.paragraph.open(Span("a", writer.card))
    writer.card = None
    return ending


def quote(writer: Writer, element: Element) -> Ending:
    if writer.plain or writer.frame.flat or writer.is_deep(_MAX_QUOTES):
        return block(writer, element)

    def finish(blocks: list[str]) -> None:
        text = "\n\n".join(blocks)
        writer.allowance.spend(len("> ") * text.count("\n"))
        writer.emit_whole(MARKDOWNIFY.convert_blockquote(None, text, ()).strip())

    return writer.open(Frame("quote"), finish)


def divider(writer: Writer, _: Element) -> Ending:
    writer.flush()
    if writer.frame.kind == "page" and writer.frame.blocks[-1:] not in ([], ["---"]) and not writer.plain:
        writer.emit_whole("---")
    return None


def code_block(writer: Writer, element: Element) -> Ending:
    writer.flush()
    text, names = read_code(element)
    if writer.frame.flat:
        writer.anchors.waiting += (name for _, name in names)
        for line in text.split("\n"):
            writer.paragraph.add_code(line)
            writer.flush()
    elif text:
        text = writer.anchors.mark_lines(text, names)
        writer.emit(text if writer.plain else fence(text, language(element)))
    return written


def whole_list(writer: Writer, element: Element) -> Ending:
    if writer.frame.flat or writer.is_deep():
        return block(writer, element)
    frame, outer = Frame("list"), writer.frame
    if element.tag == "ol":
        frame.step = 1 if element.get("reversed") is None else -1
        frame.number = _integer(element.get("start"), 1 if frame.step == 1 else len(element))

    def finish(blocks: list[str]) -> None:
        if blocks and outer.kind == "list" and outer.blocks and (marker := _ITEM.match(outer.blocks[-1])):
            blocks = [
                _indented(writer, " " * marker.end(), "\n".join(blocks))
            ]  # Browsers nest it, though it is in no item.
        writer.emit_whole("".join(_gap(each, bool(_ITEM.match(each))) + each for each in blocks).lstrip("\n"))

    return writer.open(frame, finish)


def item(writer: Writer, element: Element) -> Ending:
    owner, marker = writer.frame, "- "
    if owner.flat or writer.is_deep():
        return block(writer, element)
    if owner.number is not None:
        number = _integer(element.get("value"), owner.number)
        owner.number, marker = max(number + owner.step, 0), f"{number}. "

    def finish(blocks: list[str]) -> None:
        for at in range(1, len(blocks)):
            blocks[at] = _gap(blocks[at], blocks[at].startswith(_INTERRUPTS)) + blocks[at]
        if blocks:
            writer.emit_whole(_indented(writer, marker, "".join(blocks)))

    return writer.open(Frame("item"), finish)


def _gap(block: str, is_item: bool) -> str:
    return "\n" if is_item or block.lstrip(" ").startswith(_INTERRUPTS) else "\n\n"


def _indented(writer: Writer, marker: str, text: str) -> str:
    if "\n" not in text:
        return marker + text
    writer.allowance.spend(len(marker) * text.count("\n"))
    return marker + _LINE_START.sub("\n" + " " * len(marker), text)


def _integer(text: str | None, default: int) -> int:
    return int(text) if text and _INTEGER.fullmatch(text) else default


def table(writer: Writer, element: Element) -> Ending:
    if writer.is_deep() or not holds_data(element):
        return block(writer, element)
    grid = Grid(writer.allowance, None if writer.frame.flat else writer.anchors)

    def finish(blocks: list[str]) -> None:
        grid.end_row()
        writer.frame.blocks += blocks  # The caption, and text outside any cell.
        if writer.frame.flat:
            writer.frame.blocks += grid.lines(", ")
        else:
            writer.emit_whole("\n".join(grid.lines("\t")) if writer.plain else grid.markdown())

    return writer.open(Frame("table", grid=grid), finish)


def row_group(writer: Writer, element: Element) -> Ending:
    return writer.frame.grid.end_group if writer.frame.grid else block(writer, element)


def row(writer: Writer, element: Element) -> Ending:
    return writer.frame.grid.end_row if writer.frame.grid else block(writer, element)


def cell(writer: Writer, element: Element) -> Ending:
    grid = writer.frame.grid
    if grid is None:
        return inner_anchors(writer, element) if is_gutter(element) else block(writer, element)
    if len(element):
        separator = "; " if writer.plain else "<br>"
        return writer.open(Frame("cell", flat=True), lambda lines: grid.add(element, separator.join(lines)))
    writer.flush()
    writer.paragraph.pieces.append(element.text or "")
    grid.add(element, writer.paragraph.take())
    return written
