"""Takes out of the tree what a person at a browser cannot see or open."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, islice, takewhile

from lxml import etree

from fetchward_worker.extract import styles
from fetchward_worker.extract.code import mark_code_blocks
from fetchward_worker.extract.formulas import FORMULA_CLASSES, settle_formulas, unwrap_formulas
from fetchward_worker.extract.sheets import Sheet
from fetchward_worker.extract.tree import BLOCKS, Element, attribute, discard, first, text_of, words

# Never drawn, drawn as something other than their text, or a form's controls.
_UNDRAWN = words(
    "audio canvas datalist iframe noembed noframes object rp script select style svg template textarea title video"
)
# A hidden <body> is waiting for a script. HTML gives the others no content, but libxml2 puts what follows in them.
_NEVER_HIDDEN = words("html body bgsound embed keygen source track wbr")
# The same in every CSS framework that has them, and the tooltips of Doxygen.
_HIDING_CLASSES = words(
    "d-none element-invisible hidden hide invisible is-hidden is-sr-only screen-reader-only screen-reader-text "
    "show-for-sr sr-only ttc u-hidden visually-hidden visuallyhidden"
)
_SHOWN_AGAIN = re.compile(
    r":!?(?:block|flex|grid|inline|table|contents|visible|not-sr-only)|\bd-(?:sm|md|lg|x+l)-(?!none)|\bshow-for-[ml]"
)
# How widgets name the parts that a click opens.
_PANEL = re.compile(r"accordion|collaps|(?<![a-z])tab(?:s|bed|pane|panel|content)?(?![a-z])|toggle|faq|spoiler")
_CONTROLS = etree.XPath("descendant::*/@aria-controls", smart_strings=False)
_HIDDEN = etree.XPath("descendant::*/@hidden")
# The tags at which a browser ends an element that lacks its end tag, where libxml2 may not.
_ENDERS = {"p": BLOCKS, "li": words("li"), "dt": words("dt dd"), "dd": words("dt dd")}
_STREAMED = re.compile(r"(.*)S:([0-9a-f]+)")
_LITTLE_TEXT = 250
_WHOLE_PAGE = 300  # Elements.


def prune(root: Element) -> None:
    """Leave only what can be seen, with each formula as a <math> of TeX and each code block as a <pre>."""
    _place_streamed_parts(root)
    sheet = Sheet(root)
    settle_formulas(root)
    for element in reversed(list(root.iter(*_UNDRAWN))):
        if element.tag != "template" or element.get("shadowrootmode") is None:
            discard(element)

    elements = list(root.iter())
    named = _having(elements, _HIDING_CLASSES | FORMULA_CLASSES | sheet.classes)
    unwrap_formulas([each for each, names in named if not FORMULA_CLASSES.isdisjoint(names)])
    sight = _Sight(root, elements)
    hidden = {each for each, names in named if _hidden_by_class(names, sheet)}
    hidden.update(_hidden_by_markup(root, elements, sheet), sight.removed)
    doomed = [each for each in filter(hidden.__contains__, elements) if not sight.spares(each)]
    sight.blank_veiled_text()
    stand_in = _stand_in(root, doomed)
    for element in reversed(doomed):  # Innermost first, so that nothing is walked twice.
        if element not in stand_in:
            _remove(element)
    mark_code_blocks(root)


def _having(elements: list[Element], wanted: frozenset[str]) -> list[tuple[Element, list[str]]]:
    """The elements with any of these classes, each with all of its classes."""
    classes = attribute(elements, b"class")
    values = {value for value in set(classes) if value and not wanted.isdisjoint(value.split())}
    return [(each, each.get("class", "").split()) for each in compress(elements, map(values.__contains__, classes))]


def _hidden_by_class(names: list[str], sheet: Sheet) -> bool:
    hidden = not _HIDING_CLASSES.isdisjoint(names) or any(
        sheet.hides(f".{name}") for name in sheet.classes.intersection(names)
    )
    return hidden and not _SHOWN_AGAIN.search(" ".join(names))


def _hidden_by_markup(root: Element, elements: list[Element], sheet: Sheet) -> Iterator[Element]:
    yield from root.iter("noscript")
    yield from (dialog for dialog in root.iter("dialog") if dialog.get("open") is None)
    yield from (value.getparent() for value in _HIDDEN(root) if value.lower() != "until-found")
    if sheet.ids:
        suspects = compress(elements, map(sheet.ids.__contains__, attribute(elements, b"id")))
        yield from (each for each in suspects if sheet.hides(f"#{each.get('id')}"))


class _Sight:
    """What the `style` attributes hide, and what a click would show."""

    def __init__(self, root: Element, elements: list[Element]) -> None:
        self._root = root
        self.removed: list[Element] = []
        self._veiled: list[Element] = []
        values = attribute(elements, b"style")
        verdicts = {value: styles.verdict(value) for value in set(values) if value and styles.may_hide(value)}
        for element, value in compress(zip(elements, values, strict=True), map(verdicts.get, values)):
            removed, veils = verdicts[value]
            if removed and element.get("data-w-id") is None:  # Webflow fades such elements in.
                self.removed.append(element)
            elif any(veils.values()):
                self._veiled.append(element)

    def spares(self, element: Element) -> bool:
        """Whether a hidden element is a tab or a folded section, or not to be hidden at all."""
        if element.tag not in BLOCKS or element.tag in _NEVER_HIDDEN:
            return element.tag in _NEVER_HIDDEN
        if role := element.get("role"):
            if role not in ("region", "group", "presentation"):
                return role == "tabpanel"
        parent = element.getparent()
        around = parent.get("class", "") if parent is not None and parent.tag != "body" else ""
        names = f"{element.get('class', '')[:200]} {element.get('data-testid', '')[:200]} {around[:200]}"
        return bool(_PANEL.search(names.lower()) or ((name := element.get("id")) and name in self._controlled))

    @cached_property
    def _controlled(self) -> set[str]:
        return set(" ".join(_CONTROLS(self._root)).split())

    def blank_veiled_text(self) -> None:
        """Take away text that is hidden by an inherited property, except where a descendant undoes that."""
        inherited: dict[Element | None, dict[str, bool]] = {}
        for top in self._veiled:
            if top in inherited or self.spares(top):
                continue
            for element in top.iter():
                style = element.get("style")
                veils = inherited.get(element.getparent(), {}) | (styles.verdict(style)[1] if style else {})
                inherited[element] = veils
                if any(veils.values()):
                    element.text = None
                    element.attrib.pop("alt", "")
                    for child in element:
                        child.tail = None


def _stand_in(root: Element, hidden: list[Element]) -> set[Element]:
    """The hidden part that is the page itself, where the rest shows little: a script would have put it on show."""
    sizes = {}
    outer = set(hidden)
    for element in hidden:
        if len(element) and outer.isdisjoint(islice(element.iterancestors(), 100)):
            sizes[element] = len(text_of(element))
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if largest is None or sizes[largest] < _LITTLE_TEXT:
        return set()
    if not (
        largest.tag in ("noscript", "main")
        or first(largest, "h1", "main") is not None
        or any(True for _ in islice(largest.iter(), _WHOLE_PAGE, _WHOLE_PAGE + 1))
    ):
        return set()
    shown = _length(root) - sum(map(_length, sizes))
    return {largest} if shown < 8 * _LITTLE_TEXT and _length(largest) > max(_LITTLE_TEXT, 2 * shown) else set()


def _length(element: Element) -> int:
    return len(etree.tostring(element, method="text", encoding="utf-8", with_tail=False).translate(None, b" \t\r\n"))


def _remove(element: Element) -> None:
    """Discard a hidden element, or only its start if it lacks its end tag and has swallowed what follows."""
    enders = _ENDERS.get(str(element.tag), frozenset())
    own = list(takewhile(lambda child: child.tag not in enders, element)) if enders else None
    if own is None or len(own) == len(element):
        discard(element)
        return
    element.text = None
    for child in own:
        discard(child)
        child.tail = None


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
