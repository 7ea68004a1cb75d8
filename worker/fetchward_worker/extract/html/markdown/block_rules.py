"""How headings, quotes, code and tables are written."""

from fetchward_worker.extract.html.markdown.code import fence, read_code
from fetchward_worker.extract.html.markdown.code_lines import is_gutter
from fetchward_worker.extract.html.markdown.inline_rules import inner_anchors
from fetchward_worker.extract.html.markdown.paragraph import Span
from fetchward_worker.extract.html.markdown.tables import Grid, holds_data
from fetchward_worker.extract.html.markdown.writer import Ending, Frame, Writer, written
from fetchward_worker.extract.html.tree import Element, first

_MAX_QUOTES = 8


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
        if text:
            writer.emit_whole("\n".join([f"> {line}" if line else ">" for line in text.split("\n")]))

    return writer.open(Frame("quote"), finish)


def divider(writer: Writer, _: Element) -> Ending:
    writer.flush()
    if writer.frame.kind == "page" and writer.frame.blocks[-1:] not in ([], ["---"]) and not writer.plain:
        writer.emit_whole("---")
    return None


def code_block(writer: Writer, element: Element) -> Ending:
    writer.flush()
    code = read_code(element)
    if writer.frame.flat:
        writer.anchors.waiting += (name for _, name in code.anchors)
        for line in code.text.split("\n"):
            writer.paragraph.add_code(line)
            writer.flush()
    elif code.text:
        text = writer.anchors.mark_lines(code.text, code.anchors)
        writer.emit(text if writer.plain else fence(text, code.language))
    return written


def accepted(writer: Writer, _: Element) -> Ending:
    writer.flush()
    writer.emit("[Accepted answer]")
    return None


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

        def finish(lines: list[str]) -> None:
            grid.add(element, ("; " if writer.plain else "<br>").join(lines) or writer.icons.describe(element))

        return writer.open(Frame("cell", flat=True), finish)
    writer.flush()
    writer.paragraph.pieces.append(element.text or "")
    grid.add(element, writer.paragraph.take())
    return written
