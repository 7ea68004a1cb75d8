"""Markup that only CSS or a script makes sense of, rewritten as the plain HTML that it stands for."""

import re
from itertools import islice

from fetchward_worker.extract.tree import HEADINGS, Element, discard, words

APART = "x-apart"  # An inline element that CSS sets apart from its neighbours.

_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)")
_PRESERVES = re.compile(r"white-space:\s*pre\s*(?:;|$)")
# Icon fonts, which draw a word as a picture, Doxygen's tooltips and MediaWiki's edit links.
_WIDGETS = words("material-icons material-icons-outlined material-symbols-outlined mw-editsection ttc")
_SET_APART = words("badge block d-block d-flex flex")
_CODE_BOXES = words("CodeMirror-code cm-content fragment")  # CodeMirror, Doxygen.
_CODE_CELLS = words("blob-code hljs-ln-code line-content")  # Tables with a row for each line.
_TABLE_ROLES = {"table": "table", "grid": "table", "rowgroup": "tbody", "row": "tr", "cell": "td", "gridcell": "td"}
_TABLE_ROLES |= {"columnheader": "th", "rowheader": "th"}
_REWRITTEN_ROLES = words("grid heading table")
IDIOM_CLASSES = _WIDGETS | _SET_APART | _CODE_BOXES | _CODE_CELLS | {"line-through"}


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
    if element.tag == "span" and not _SET_APART.isdisjoint(classes):
        element.tag = APART
    elif element.tag == "span" and "line-through" in classes:
        element.tag = "s"
    elif not _WIDGETS.isdisjoint(classes):
        discard(element)
    elif not _CODE_BOXES.isdisjoint(classes):
        if any("line" in each.get("class", "") for each in element.iterchildren("div")):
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
        elif len(element) and _has_lines(element) and parent.tag not in ("pre", "td", "th", "dt", *HEADINGS):
            element.tag = "pre"


def is_idiom(style: str) -> bool:
    return "monospace" in style or "line-through" in style or "user-select" in style


def rewrite_by_style(element: Element, style: str) -> None:
    if element.tag == "div" and "monospace" in style and _PRESERVES.search(style):  # Pasted from an editor.
        element.tag = "pre"
    elif element.tag == "span" and "line-through" in style:
        element.tag = "s"
    elif element.tag == "span" and "user-select" in style and (element.text or "").strip().isdigit():
        element.set("class", "linenos")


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


def _has_lines(code: Element) -> bool:
    return next(code.iterchildren("br", "div"), None) is not None
