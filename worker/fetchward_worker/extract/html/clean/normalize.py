"""Markup that only CSS or a script makes sense of, rewritten as the plain HTML that it stands for."""

import re
from contextlib import suppress
from itertools import islice

from lxml import etree

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.clean.media import is_in_a_cell
from fetchward_worker.extract.html.links import unmask_email
from fetchward_worker.extract.html.tree import BLOCKS, HEADINGS, Element, discard, first, text_of, words

APART = "x-apart"  # An inline element that CSS sets apart from its neighbours.
ACCEPTED = "x-accepted"  # Stands first in an answer that only a colour or a tick marks as accepted.

_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)")
_KEEPS_LINES = re.compile(r"white-space: ?pre-(?:wrap|line)")
_LINE_KEEPERS = words("whitespace-pre-line whitespace-pre-wrap")
_OWN_LINE = re.compile(r"display: ?(?:block|flex|grid)")
# Icon fonts, which draw a word as a picture, and the tooltips, links and second copies that generators add.
_ICON_FONTS = words("material-icons material-icons-outlined material-symbols-outlined material-symbols-rounded")
_WIDGETS = _ICON_FONTS | words(
    "CodeMirror-linenumber crayon-plain mw-editsection ttc twoslash-completion-list twoslash-popup-container "
    "viewcode-back"
)
_RAISED = words("align-super sup superscript")
_OFF_THE_LINE = re.compile(r"vertical-align: ?(sup|sub)")
_SET_APART = words("badge block d-block d-flex flex")
_ACCEPTED = words("accepted-answer message--solution")
_MAX_BREAKS, _MAX_MARK = 200, 10
_MAX_PARTS = 50  # Elements in a heading or a phrase.
_TABLE_ROLES = {"table": "table", "grid": "table", "rowgroup": "tbody", "row": "tr", "cell": "td", "gridcell": "td"}
_TABLE_ROLES |= {"columnheader": "th", "rowheader": "th"}
_REWRITTEN_ROLES = words("grid heading table")

CLASSES = _WIDGETS | _SET_APART | _LINE_KEEPERS | _ACCEPTED | _RAISED | {"line-through", "__cf_email__"}
STYLES = re.compile(f"color|line-through|user-select|white-space|{_OFF_THE_LINE.pattern}|{_OWN_LINE.pattern}")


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
    if "line-through" in classes:
        _strike(element)
    elif not _SET_APART.isdisjoint(classes) and element.tag == "span":
        element.tag = APART
    elif not _RAISED.isdisjoint(classes) and _is_a_mark(element):
        element.tag = "sup"
    elif not _ICON_FONTS.isdisjoint(classes) and is_in_a_cell(element):
        name = one_line(text_of(element))
        element.clear(keep_tail=True)
        element.set("title", name.replace("_", " "))
    elif not _WIDGETS.isdisjoint(classes):
        discard(element)
    elif not _ACCEPTED.isdisjoint(classes):
        _mark_accepted(element)
    elif "__cf_email__" in classes and (text := unmask_email(element.get("data-cfemail", ""))):
        del element[:]
        element.tag, element.text = "span", text


def rewrite_by_style(element: Element, style: str) -> None:
    if _KEEPS_LINES.search(style):
        _break_lines(element)
    if "line-through" in style:
        _strike(element)
    elif element.tag == "span" and "user-select" in style and (element.text or "").strip().isdigit():
        element.set("class", "linenos")
    elif element.tag == "span" and _OWN_LINE.search(style):
        element.tag = APART
    elif (shifted := _OFF_THE_LINE.search(style)) and _is_a_mark(element):
        element.tag = shifted[1]


def _is_a_mark(element: Element) -> bool:
    """Whether it is short enough for an exponent or a note's number, and not yet marked as one."""
    is_marked = any(each.tag in ("sub", "sup") for each in islice(element.iterancestors(), 2))
    return element.tag == "span" and not len(element) and len(element.text or "") < _MAX_MARK and not is_marked


def rewrite_by_tag(elements: list[Element]) -> None:
    for element in elements:
        if element.tag != "tfoot":
            _flatten_heading(element)
        elif (parent := element.getparent()) is not None:
            parent.append(element)  # HTML 4 had it written before the body.


def rewrite_by_role(root: Element) -> None:
    """Tables and headings that are made of <div>s, and the answer that was accepted among several."""
    boxes = list(root.iter("div", "article"))
    for div in [div for div in boxes if div.get(b"role") in _REWRITTEN_ROLES]:
        if div.get("role") == "heading":
            div.tag = tag if (tag := f"h{div.get('aria-level')}") in HEADINGS else "h2"
        elif div.tag == "div":  # Otherwise it was within another table.
            for element in div.iter("div", "span"):
                element.tag = _TABLE_ROLES.get(element.get("role", ""), str(element.tag))
    accepted = [each for each in boxes if "acceptedAnswer" in each.get(b"itemprop", "")]
    if len(accepted) == 1:  # A list of questions calls every answer accepted.
        _mark_accepted(accepted[0])


def _mark_accepted(answer: Element) -> None:
    if answer.tag in BLOCKS and answer.find(ACCEPTED) is None and (mark := _start_with(answer, ACCEPTED)) is not None:
        mark.tail, mark.text = mark.text, None


def _strike(element: Element) -> None:
    if element.tag == "span":
        element.tag = "s"
    elif element.tag not in ("s", "del", "ol", "ul", "table", "tbody", "tr") and _is_one_phrase(element):
        children = list(element)
        if (struck := _start_with(element, "s")) is not None:
            struck.extend(children)


def _is_one_phrase(element: Element) -> bool:
    parts = list(islice(element.iterdescendants(), _MAX_PARTS))
    return len(parts) < _MAX_PARTS and BLOCKS.isdisjoint(part.tag for part in parts)


def _start_with(element: Element, tag: str) -> Element | None:
    """A new first child, which takes over the element's opening text."""
    child = etree.Element(tag)
    with suppress(ValueError):  # lxml refuses to store a control character.
        child.text, element.text = element.text, None
        element.insert(0, child)
        return child
    return None


def _break_lines(element: Element) -> None:
    """Messages and reviews are often bare text whose newlines CSS shows."""
    if len(element) or element.tag not in ("div", "p") or "\n" not in (element.text or ""):
        return
    if next(element.iterancestors("pre", "code"), None) is None:
        element.text, *rest = map(one_line, text_of(element).split("\n", _MAX_BREAKS))
        for line in rest:
            etree.SubElement(element, "br").tail = line


def _flatten_heading(heading: Element) -> None:
    """A <div> in a heading is part of its line, unless the heading lacks its end tag and holds what follows."""
    if len(heading) and first(heading, "div") is not None:
        parts = list(islice(heading.iterdescendants(), _MAX_PARTS))
        if len(parts) < _MAX_PARTS and all(part.tag == "div" or part.tag not in BLOCKS for part in parts):
            for part in parts:
                part.tag = APART if part.tag == "div" else part.tag
