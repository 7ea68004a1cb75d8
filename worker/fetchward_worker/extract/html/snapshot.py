"""A browser's snapshot of a rendered page, written as HTML and then read like any page.

Shadow roots and frames stand where they were drawn. What the computed styles say is written as inline styles, so the
rules for hidden text, which spare tabs and folds, are the same with and without a browser.
"""

import re
from dataclasses import dataclass
from html import escape

import msgspec

from fetchward_worker.computed_style import ComputedStyle
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.html import page
from fetchward_worker.extract.html.clean.openable import RENDERED
from fetchward_worker.extract.html.clean.visibility import HIDING_CLASSES
from fetchward_worker.extract.html.drawn import Box, Look, inline_style, lift_clipping
from fetchward_worker.extract.html.links import resolve
from fetchward_worker.extract.html.tree import BLOCKS, words

_ELEMENT, _TEXT = 1, 3
_NAME = re.compile(r"[a-z][\w:.-]*", re.ASCII)
_VOID = words("area base br col embed hr img input link meta source track wbr")
_SPENT = words("base link noembed noframes noscript script style template")  # They have had their effect.
_DATA_SCRIPTS = ("application/ld+json", "math/tex")
# Markup inside the first three would be read as text.
_RENAMED = {"xmp": "pre", "plaintext": "pre", "iframe": "div", "frame": "div", "frameset": "div"}
_RENAMED_IN_FRAMES = _RENAMED | {"html": "div", "body": "div", "main": "div"}
_UNDRAWN_BY_NATURE = words("head html meta option optgroup script title wbr")
_APART = ("block", "flex", "grid", "table", "list-item", "flow-root")  # Values of `display`.
# A name for screen readers' text holds even if its stylesheet could not be fetched.
_OVERRULED_CLASSES = {name for name in HIDING_CLASSES if not re.search("sr|reader|visually", name)}
_TINY_FRAME = 10  # Pixels.


class _Sparse(msgspec.Struct):
    index: list[int] = []
    value: list[int] = []


class _Nodes(msgspec.Struct, rename="camel"):
    """Columns, with a row for each node in the order of the page. A text is a number in the table of strings."""

    parent_index: list[int]
    node_type: list[int]
    node_name: list[int]
    node_value: list[int]
    attributes: list[list[int]]
    content_document_index: _Sparse = msgspec.field(default_factory=_Sparse)


class _Layout(msgspec.Struct, rename="camel"):
    node_index: list[int]
    styles: list[tuple[int, ...]]
    bounds: list[Box]


class _Document(msgspec.Struct):
    url: int = msgspec.field(name="documentURL")
    base: int = msgspec.field(name="baseURL")
    nodes: _Nodes
    layout: _Layout


class _Snapshot(msgspec.Struct):
    documents: list[_Document]
    strings: list[str]


@dataclass(frozen=True)
class _Open:
    """An element whose end tag is still to be written."""

    index: int
    end_tag: str
    look: Look
    is_folded: bool  # Its content was not laid out, so the snapshot cannot say what of it would be seen.


def read(body: bytes, source: Source) -> Extraction:
    return page.read_markup(to_markup(body), source)


def to_markup(body: bytes) -> str:
    writer = _Writer(msgspec.json.decode(body, type=_Snapshot))
    writer.write_document(0)
    return "".join(writer.parts)


class _Writer:
    def __init__(self, snapshot: _Snapshot) -> None:
        self._unwritten = dict(enumerate(snapshot.documents))
        self._strings = [*snapshot.strings, ""]  # An empty string is number -1.
        self._styles: dict[tuple[int, ...], ComputedStyle] = {}
        self.parts = ["<!doctype html>"]

    def write_document(self, number: int) -> None:
        document, strings = self._unwritten.pop(number, None), self._strings
        if document is None or strings[document.url].startswith("chrome-error:"):
            return
        nodes, base = document.nodes, strings[document.base]
        frames = dict(zip(nodes.content_document_index.index, nodes.content_document_index.value, strict=True))
        drawn = self._drawn(document.layout)
        lift_clipping(drawn, nodes.parent_index)
        holders = _holders(drawn, nodes.parent_index)
        stack = [_Open(0, "", Look(), is_folded=False)]
        skipped: set[int] = set()

        for index, parent_index in enumerate(nodes.parent_index[1:], 1):
            if parent_index in skipped:
                skipped.add(index)
                continue
            while stack[-1].index != parent_index:
                self.parts.append(stack.pop().end_tag)
            parent, kind = stack[-1], nodes.node_type[index]
            if kind == _TEXT:
                self._write_text(strings[nodes.node_value[index]], parent, drawn.get(index))
                continue
            tag, attributes = strings[nodes.node_name[index]].lower(), self._attributes(nodes.attributes[index])
            if kind != _ELEMENT or _is_spent(tag, attributes) or (number and tag == "head"):
                skipped.add(index)
                continue
            if number:
                _resolve_links(attributes, base)
            elif tag == "html":
                attributes[RENDERED] = ""
            tag = (_RENAMED_IN_FRAMES if number else _RENAMED).get(tag, tag if _NAME.fullmatch(tag) else "span")
            stack.append(self._start(index, tag, attributes, parent, drawn.get(index), index in holders))
            if tag == "head":
                self.parts.append(f'<base href="{escape(base)}">')
            elif index in frames and (index not in drawn or min(drawn[index][1][2:]) >= _TINY_FRAME):
                self.write_document(frames[index])
            if index in frames:
                skipped.add(index)  # Its own children are for browsers that have no frames.
        self.parts += [each.end_tag for each in reversed(stack)]

    def _drawn(self, layout: _Layout) -> dict[int, tuple[ComputedStyle, Box]]:
        for numbers in set(layout.styles) - self._styles.keys():
            self._styles[numbers] = ComputedStyle(*(self._strings[number] for number in numbers))
        rows = zip(layout.node_index, layout.styles, layout.bounds, strict=True)
        return {index: (self._styles[numbers], box) for index, numbers, box in rows}

    def _attributes(self, numbers: list[int]) -> dict[str, str]:
        texts = [self._strings[number] for number in numbers]
        return dict(zip(texts[::2], texts[1::2], strict=True))

    def _write_text(self, text: str, parent: _Open, drawn: tuple[ComputedStyle, Box] | None) -> None:
        if parent.end_tag == "</script>":
            self.parts.append(text.replace("</", r"<\/").replace("<!--", ""))
        elif drawn is None or text.isspace() or parent.look.shows_text(*drawn):
            self.parts.append(escape(text, quote=False))

    def _start(
        self,
        index: int,
        tag: str,
        attributes: dict[str, str],
        parent: _Open,
        drawn: tuple[ComputedStyle, Box] | None,
        holds_drawn: bool,
    ) -> _Open:
        look, is_folded, space = parent.look, parent.is_folded, ""
        if drawn:
            style, box = drawn
            if tag == "img":  # It was not loaded, so it may have no size.
                style = style._replace(overflow_y="visible")
            look = parent.look.inside(style, box)
            written = inline_style(style, box, parent.look, attributes.get("style", ""))
            is_folded = style.content_visibility == "auto" or (tag == "details" and "open" not in attributes)
            _unhide(attributes, written)
            tag, space = _laid_out(tag, attributes, style, parent.look)
        elif holds_drawn:  # It has no box of its own, as with `display: contents`.
            _unhide(attributes, "")
        elif not is_folded and tag not in _UNDRAWN_BY_NATURE:
            attributes["style"], is_folded = "display:none", True
            tag = "div" if tag == "p" else tag  # A script can put blocks in it, at which a parser would end it.
        is_folded = is_folded or tag == "head"
        written = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items() if _NAME.fullmatch(name))
        self.parts.append(f"{space}<{tag}{written}>")
        return _Open(index, space if tag in _VOID else f"</{tag}>{space}", look, is_folded)


def _laid_out(tag: str, attributes: dict[str, str], style: ComputedStyle, around: Look) -> tuple[str, str]:
    """The tag that stands for how an element was laid out, and the space on each side of it."""
    if not style.display.startswith(_APART) or "math" in style.display or around.is_code:
        return tag, ""
    if tag in ("span", "div") or "-" in tag:  # These say nothing themselves.
        if around.is_one_line and "role" not in attributes and not style.white_space_collapse.startswith("preserve"):
            return "span", " "
        if around.stacks_children or "role" in attributes:
            return "div", ""
    return tag, "" if tag in BLOCKS else " "


def _holders(drawn: dict[int, tuple[ComputedStyle, Box]], parents: list[int]) -> set[int]:
    """The nodes that have something drawn inside them."""
    found = set()
    for index in range(len(parents) - 1, 0, -1):
        if index in drawn or index in found:
            found.add(parents[index])
    return found


def _is_spent(tag: str, attributes: dict[str, str]) -> bool:
    if tag == "script":
        return not attributes.get("type", "").startswith(_DATA_SCRIPTS)
    if tag == "link":
        return "stylesheet" in attributes.get("rel", "")
    return tag in _SPENT or tag.startswith("::") or attributes.get("http-equiv", "").lower() == "refresh"


def _resolve_links(attributes: dict[str, str], base: str) -> None:
    """A frame's links are relative to the frame."""
    for name in attributes.keys() & {"href", "src"}:
        attributes[name] = resolve(base, attributes[name]) or ""


def _unhide(attributes: dict[str, str], style: str) -> None:
    """The browser drew this element, whatever its markup suggests."""
    attributes.pop("hidden", None)
    attributes.pop("style", None)
    if style:
        attributes["style"] = style
    if not _OVERRULED_CLASSES.isdisjoint(names := attributes.get("class", "").split()):
        attributes["class"] = " ".join(name for name in names if name not in _OVERRULED_CLASSES)
