"""Takes out of the tree what a person at a browser cannot see or open."""

import re
from collections.abc import Iterator

from lxml import etree

from fetchward_worker.extract import styles
from fetchward_worker.extract.formulas import FORMULA_CLASSES, FORMULAS, settle_formula
from fetchward_worker.extract.tree import BLOCKS, Element, discard, first, text_of, words

# Never drawn, drawn as something other than their text, or a form's controls.
_UNDRAWN = words(
    "audio canvas datalist iframe noembed noframes object rp script select style svg template textarea title video"
)
# HTML gives these no content, but libxml2 puts all that follows inside them.
_VOID = words("bgsound embed keygen source track wbr")
# The same in every CSS framework that has them.
_HIDING_CLASSES = words(
    "d-none element-invisible hidden hide invisible is-hidden is-sr-only screen-reader-only screen-reader-text "
    "show-for-sr sr-only u-hidden visually-hidden visuallyhidden"
)
_SHOWN_AGAIN = re.compile(
    r":!?(?:block|flex|grid|inline|table|contents|visible|not-sr-only)|\bd-(?:sm|md|lg|x+l)-(?!none)|\bshow-for-[ml]"
)
# How widgets name the parts that a click opens.
_PANEL = re.compile(r"accordion|collaps|(?<![a-z])tab(?:s|bed|pane|panel|content)?(?![a-z])|toggle|faq|spoiler", re.I)
_CONTROLS = etree.XPath("//@aria-controls | //@data-bs-target | //@data-target", smart_strings=False)
_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)")
_LITTLE_TEXT = 250


def prune(root: Element) -> None:
    """Leave only what can be seen, with each formula as its TeX."""
    _place_streamed_parts(root)
    sight = _Sight(root)
    reserves = sight.prune(root)
    if not reserves:
        return
    sizes = [_length(reserve) for reserve in reserves]
    shown = _length(root) - sum(sizes) if max(sizes) > _LITTLE_TEXT else _LITTLE_TEXT
    for reserve, size in zip(reserves, sizes, strict=True):
        # A page that shows little is waiting for a script: to unhide it, or to replace its <noscript> twin.
        if size > max(_LITTLE_TEXT, 2 * shown) and shown < 10 * _LITTLE_TEXT:
            reserve.tag = "div"
            for nested in sight.prune(reserve):
                discard(nested)
        else:
            discard(reserve)


def _length(element: Element) -> int:
    return len("".join(text_of(element).split()))


def _place_streamed_parts(root: Element) -> None:
    """React sends slow parts last, as <div hidden id="S:1">, and moves each to its <template id="B:1">."""
    slots = {slot.get("id"): slot for slot in root.iter("template") if ":" in slot.get("id", "")}
    for part in [part for part in root.iter("div") if part.get("hidden") is not None] if slots else []:
        name = _STREAMED.fullmatch(part.get("id", "")[:100])
        slot = slots.pop(f"{name[1]}B:{name[2]}", slots.pop(f"{name[1]}P:{name[2]}", None)) if name else None
        if slot is not None and part not in slot.iterancestors():
            slot.clear(keep_tail=True)
            slot.tag, part.tail = "div", None
            del part.attrib["hidden"]
            slot.append(part)


class _Sight:
    """One page's verdicts. Pages repeat their classes and styles, so each is judged once."""

    def __init__(self, root: Element) -> None:
        sheets = (each for each in root.iter("style") if each.get("media", "all") in ("all", "screen", ""))
        self._sheet = styles.Sheet("".join(each.text or "" for each in sheets if _is_live(each)))
        self._root = root
        self._controlled: set[str] | None = None
        self._classes: dict[str, str] = {}
        self._styles: dict[str, tuple[bool, dict[str, bool]]] = {}
        self._veiled: dict[Element, dict[str, bool]] = {}

    def prune(self, top: Element) -> list[Element]:
        """Prune all below `top`, and give back, untouched, the hidden parts that may be the page itself."""
        reserves = []
        walk = etree.iterwalk(top, events=("start",))
        next(walk)
        for _, element in walk:
            tag = element.tag
            if tag in FORMULAS and settle_formula(element) and not self._hides(element):
                walk.skip_subtree()
            elif tag in _UNDRAWN and not _is_shadow_root(element):
                walk.skip_subtree()
                discard(element)
            elif tag == "noscript":
                walk.skip_subtree()
                reserves.append(element)
            elif self._hides(element) and tag not in _VOID and tag != "body" and not self._opens(element):
                if tag in ("div", "main") and first(element, "h1", "main") is not None:
                    walk.skip_subtree()
                    reserves.append(element)
                elif not _spare_what_follows(element):
                    walk.skip_subtree()
                    discard(element)
        for element in self._veiled:
            _blank(element)
        self._veiled.clear()
        return reserves

    def _hides(self, element: Element) -> bool:
        hidden, veils = element.tag == "dialog" and element.get("open") is None, None
        for name, value in element.items():
            if name == "class":
                if (kind := self._classes.get(value)) is None:
                    kind = self._classes[value] = self._kind_of_class(value)
                if kind == "formula":
                    settle_formula(element)
                elif kind:
                    hidden = True
            elif name == "style":
                if value not in self._styles:
                    style = styles.declarations(value)
                    self._styles[value] = styles.removes(style), styles.veils(style)
                removed, veils = self._styles[value]
                hidden |= removed and element.get("data-w-id") is None  # Webflow fades such elements in.
            elif name == "id":
                hidden |= value in self._sheet.ids and self._sheet.hides(f"#{value}")
            elif name == "hidden":
                hidden |= value.lower() != "until-found"
        if veils or self._veiled:
            self._inherit_veils(element, veils or {})
        return hidden

    def _kind_of_class(self, value: str) -> str:
        names = value.split()
        if not FORMULA_CLASSES.isdisjoint(names):
            return "formula"
        hidden = (
            not _HIDING_CLASSES.isdisjoint(names)
            or not self._sheet.classes.isdisjoint(names)
            and any(self._sheet.hides(f".{name}") for name in self._sheet.classes.intersection(names))
        )
        return "hidden" if hidden and not _SHOWN_AGAIN.search(value) else ""

    def _inherit_veils(self, element: Element, own: dict[str, bool]) -> None:
        parent = element.getparent()
        veils = own if parent not in self._veiled else self._veiled[parent] | own
        if any(veils.values()) and element.tag != "body" and not self._opens(element):
            self._veiled[element] = veils

    def _opens(self, element: Element) -> bool:
        """Whether a hidden element is a tab or a folded section."""
        if element.get("role") in ("dialog", "menu", "listbox", "tooltip") or element.tag not in BLOCKS:
            return False
        parent = element.getparent()
        names = (element.get("class"), element.get("data-testid"), None if parent is None else parent.get("class"))
        if element.get("role") == "tabpanel" or any(name and _PANEL.search(name[:200]) for name in names):
            return True
        if not element.get("id"):
            return False
        if self._controlled is None:
            self._controlled = {name.lstrip("#") for names in _CONTROLS(self._root) for name in names.split()}
        return element.get("id") in self._controlled


def _is_live(style: Element) -> bool:
    parent = style.getparent()
    return parent is not None and parent.tag not in ("noscript", "template")


def _is_shadow_root(element: Element) -> bool:
    return element.tag == "template" and element.get("shadowrootmode") is not None


def _spare_what_follows(element: Element) -> bool:
    """Where a browser would have ended a hidden element that lacks its end tag, empty it only up to there."""
    enders = {"p": BLOCKS, "li": {"li"}, "dt": {"dt", "dd"}, "dd": {"dt", "dd"}}.get(str(element.tag), ())
    if not enders or not any(child.tag in enders for child in element):
        return False
    element.text = None
    for child in _until(element, enders):
        discard(child)
        child.tail = None
    return True


def _until(element: Element, tags) -> Iterator[Element]:
    for child in element:
        if child.tag in tags:
            return
        yield child


def _blank(element: Element) -> None:
    """Take away an element's own text, and leave its children."""
    element.text = None
    if element.tag in ("img", "math"):
        discard(element)
    for child in element:
        child.tail = None
