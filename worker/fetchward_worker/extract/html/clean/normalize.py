"""Markup that only CSS or a script makes sense of, rewritten as the plain HTML that it stands for."""

import re
from itertools import islice

from lxml import etree

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.tree import BLOCKS, HEADINGS, Element, discard, first, text_of, words

APART = "x-apart"  # An inline element that CSS sets apart from its neighbours.

_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)")
_PRESERVES = re.compile(r"white-space:\s*pre\s*(?:;|$)")
_KEEPS_LINES = re.compile(r"white-space: ?pre-(?:wrap|line)")
_LINE_KEEPERS = words("whitespace-pre-line whitespace-pre-wrap")
_OWN_LINE = re.compile(r"display: ?(?:block|flex)")
_LINE = re.compile(r"\bline\b")
# Icon fonts, which draw a word as a picture, and the tooltips, links and second copies that generators add.
_WIDGETS = words(
    "CodeMirror-linenumber crayon-plain material-icons material-icons-outlined material-symbols-outlined "
    "mw-editsection ttc viewcode-back"
)
_SET_APART = words("badge block d-block d-flex flex")
_CODE_BOXES = words("CodeMirror-code cm-content crayon-pre fragment")  # CodeMirror, Crayon, Doxygen.
_CODE_CELLS = words("blob-code hljs-ln-code line-content")  # Tables with a row for each line.
_MAX_BREAKS = 200
_HEADING_PARTS = 50  # Elements.
_NO_CODE_BLOCK = HEADINGS | words("dt pre td th")
_TABLE_ROLES = {"table": "table", "grid": "table", "rowgroup": "tbody", "row": "tr", "cell": "td", "gridcell": "td"}
_TABLE_ROLES |= {"columnheader": "th", "rowheader": "th"}
_REWRITTEN_ROLES = words("grid heading table")
REWRITTEN_CLASSES = (
    _WIDGETS | _SET_APART | _CODE_BOXES | _CODE_CELLS | _LINE_KEEPERS | {"line-through", "syntaxhighlighter"}
)
_REWRITTEN_STYLES = re.compile(f"monospace|line-through|user-select|{_OWN_LINE.pattern}|{_KEEPS_LINES.pattern}")


def place_streamed_parts(root: Element, templates: list[Element]) -> None:
    """React sends slow parts last, as <div hidden id="S:1">, and moves each to its <template id="B:1">."""
    slots = {slot.get("id"): slot for slot in templates if ":" in slot.get("id", "")}
    for part in [part for part in root.iter("div") if part.get("hidden") is not None] if slots else []:
        name = _STREAMED.fullmatch(part.get("id", "")[:100])
        slot = slots.pop(f"{name[1]}B:{name[2]}", slots.pop(f"{name[1]}P:{name[2]}", None)) if name else None
        if slot is not None and part not in slot.iterancestors():
            slot.clear(keep_tail=True)
            slot.tag, part.tail = "div", None
            del part.attrib["hidden"]
            slot.append(part)


def rewrite_by_class(element: Element, classes: list[str]) -> None:
    if not _LINE_KEEPERS.isdisjoint(classes):
        _break_lines(element)
    if element.tag == "span" and not _SET_APART.isdisjoint(classes):
        element.tag = APART
    elif element.tag == "span" and "line-through" in classes:
        element.tag = "s"
    elif not _WIDGETS.isdisjoint(classes):
        discard(element)
    elif not _CODE_BOXES.isdisjoint(classes):
        if "CodeMirror-code" in classes or any(
            _LINE.search(each.get("class", "")) for each in element.iterchildren("div")
        ):
            element.tag = "pre"
    elif "syntaxhighlighter" in classes and element.tag == "div" and element.find("table") is not None:
        element.tag = "pre"
    elif (
        not _CODE_CELLS.isdisjoint(classes) and (owner := next(element.iterancestors("table", "pre"), None)) is not None
    ):
        owner.tag = "pre"


def rewrite_by_tag(elements: list[Element]) -> None:
    for element in elements:
        if (parent := element.getparent()) is None:
            continue
        if element.tag == "tfoot":
            parent.append(element)  # HTML 4 had it written before the body.
        elif element.tag != "code":
            _flatten_heading(element)
        elif parent.tag not in _NO_CODE_BLOCK and _has_lines(element, parent):
            element.tag = "pre"


def rewrites_style(style: str) -> bool:
    return bool(_REWRITTEN_STYLES.search(style))


def rewrite_by_style(element: Element, style: str) -> None:
    if _KEEPS_LINES.search(style):
        _break_lines(element)
    if element.tag == "div" and "monospace" in style and _PRESERVES.search(style):  # Pasted from an editor.
        element.tag = "pre"
    elif element.tag == "span" and "line-through" in style:
        element.tag = "s"
    elif element.tag == "span" and "user-select" in style and (element.text or "").strip().isdigit():
        element.set("class", "linenos")
    elif element.tag == "span" and _OWN_LINE.search(style):
        element.tag = APART


def _break_lines(element: Element) -> None:
    """Messages and reviews are often bare text whose newlines CSS shows."""
    if len(element) or element.tag not in ("div", "p") or "\n" not in (element.text or ""):
        return
    if next(element.iterancestors("pre", "code"), None) is None:
        element.text, *rest = map(one_line, text_of(element).split("\n", _MAX_BREAKS))
        for line in rest:
            etree.SubElement(element, "br").tail = line


def name_icons(drawings: list[Element]) -> None:
    """A drawing in a table's cell is often its value, such as a tick. Its label counts as an image's description."""
    for drawing in drawings:
        label = drawing.get(b"aria-label")
        if label and label.isprintable() and any(each.tag == "td" for each in islice(drawing.iterancestors(), 3)):
            del drawing[:]
            drawing.tag, drawing.text = "img", None
            drawing.set("alt", label)


def rewrite_by_role(root: Element) -> None:
    """Tables and headings that are made of <div>s."""
    for div in [div for div in root.iter("div") if div.get(b"role") in _REWRITTEN_ROLES]:
        if div.get("role") == "heading":
            div.tag = tag if (tag := f"h{div.get('aria-level')}") in HEADINGS else "h2"
        elif div.tag == "div":  # Otherwise it was within another table.
            for element in div.iter("div", "span"):
                element.tag = _TABLE_ROLES.get(element.get("role", ""), str(element.tag))


def _flatten_heading(heading: Element) -> None:
    """A <div> in a heading is part of its line, unless the heading lacks its end tag and holds what follows."""
    if len(heading) and first(heading, "div") is not None:
        parts = list(islice(heading.iterdescendants(), _HEADING_PARTS))
        if len(parts) < _HEADING_PARTS and all(part.tag == "div" or part.tag not in BLOCKS for part in parts):
            for part in parts:
                part.tag = APART if part.tag == "div" else part.tag


def _has_lines(code: Element, parent: Element) -> bool:
    """In a sentence, a newline in code is only how the source was wrapped. In code that stands alone it is meant."""
    if len(code) and next(code.iterchildren("br", "div"), None) is not None:
        return True
    if parent.tag not in ("div", "figure", "section", "article") or (code.tail or "").strip():
        return False
    before = code.getprevious()
    leading = parent.text if before is None else before.tail
    return not (leading or "").strip() and first(code, "code") is None and "\n" in text_of(code).strip()
