"""Takes out of the tree what a person at a browser cannot see or open."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile

from lxml import etree

from fetchward_worker.extract.html.clean import formulas, normalize, styles
from fetchward_worker.extract.html.clean.stylesheets import Stylesheet
from fetchward_worker.extract.html.tree import (
    BLOCKS,
    DISCARDED,
    HEADINGS,
    Element,
    by_tag,
    discard,
    first,
    text_of,
    words,
)

# Never drawn, drawn as something other than their text, or a form's controls.
_UNDRAWN = words("audio canvas datalist iframe noembed noframes object rp script select style svg template title video")
_SOUGHT = _UNDRAWN | HEADINGS | words("code dialog font math noscript tfoot")
_HEAD = words("base head link meta noscript") | {DISCARDED}
# A hidden <body> is waiting for a script. HTML gives the others no content, but libxml2 puts what follows in them.
_NEVER_HIDDEN = words("html body bgsound embed keygen source track wbr")
# These mean the same in every CSS framework that has them.
HIDING_CLASSES = words(
    "d-none element-invisible hidden hide invisible is-hidden is-sr-only screen-reader-only screen-reader-text "
    "show-for-sr sr-only u-hidden visually-hidden visuallyhidden"
)
_KNOWN_CLASSES = HIDING_CLASSES | formulas.FORMULA_CLASSES | normalize.REWRITTEN_CLASSES
_SHOWN_AGAIN = re.compile(
    r":!?(?:block|flex|grid|inline|table|contents|visible|not-sr-only)|\bd-(?:sm|md|lg|x+l)-(?!none)|\bshow-for-[ml]"
)
# How widgets name the parts that a click opens.
_PANEL = re.compile(
    r"accordion|code-?group|collaps|(?<![a-z])tab(?:s|bed|pane|panel|content)?(?![a-z])|toggle|faq|spoiler"
)
_NEVER_OPENED = re.compile(r"sr-only|screen-reader|visually-?hidden")
_CONTROLS = etree.XPath("/descendant::*/@aria-controls", smart_strings=False)
# The tags at which a browser ends an element that lacks its end tag, where libxml2 may not.
_ENDERS = {"p": BLOCKS, "li": words("li"), "dt": words("dt dd"), "dd": words("dt dd")}
_ICON_NAME = 15  # Characters.
_LITTLE_TEXT = 250  # Bytes.
_FRAME_TEXT, _TITLE_TEXT = 2000, 60  # The most that a waiting page shows: with no <h1> in sight, and with one.
_WHOLE_PAGE = 300  # Elements.


def prune(root: Element) -> None:
    """Leave only what can be seen, as plain HTML."""
    found = by_tag(root, _SOUGHT)
    normalize.place_streamed_parts(root, found["template"])
    formulas.normalize_formulas(found["script"], found["math"])
    normalize.name_icons(found["svg"])
    sheet = Stylesheet(found["style"], root.iter("link"))
    _drop_undrawn(root, found)

    page = _Page(root, sheet, {*found["dialog"], *found["noscript"], *found["font"]})
    for element, classes in reversed(page.classed):
        formulas.unwrap_formula(element, classes)
    hidden = {*page.hidden_by_markup(), *page.hidden_by_name(), *page.hidden_by_style()}
    to_remove = [element for element in page.candidates if element in hidden and not page.can_be_opened(element)]
    page.blank_inherited_hiding()
    waiting_page = _waiting_page(root, to_remove)
    for element in reversed(to_remove):  # Innermost first, so that nothing is walked twice.
        if element is not waiting_page:
            _remove(element)

    for element, classes in reversed(page.classed):
        normalize.rewrite_by_class(element, classes)
    for element, style in page.styled:
        normalize.rewrite_by_style(element, style)
    normalize.rewrite_by_tag([each for tag in ("tfoot", "code", *sorted(HEADINGS)) for each in found[tag]])
    normalize.rewrite_by_role(root)


def _drop_undrawn(root: Element, found: dict[object, list[Element]]) -> None:
    for tag in sorted(_UNDRAWN):
        for element in reversed(found.pop(tag)):
            if element.tag == tag and (tag != "template" or element.get("shadowrootmode") is None):
                discard(element)
    for head in root.findall("head"):
        if all(each.tag in _HEAD for each in head.iter()):  # libxml2 may leave content there, which a browser shows.
            discard(head)


class _Page:
    """The few elements of a page that may be hidden or need rewriting, found in one look at each."""

    def __init__(self, root: Element, sheet: Stylesheet, by_kind: set[Element]) -> None:
        self._root, self._sheet = root, sheet
        known, ids = _KNOWN_CLASSES | sheet.classes, sheet.ids
        plain = {""}  # Pages repeat their classes and styles, so each value is judged once.
        verdicts: dict[str, tuple[styles.Verdict | None, bool]] = {}
        self.candidates: list[Element] = []
        self.classed: list[tuple[Element, list[str]]] = []
        self.styled: list[tuple[Element, str]] = []
        self._hiding_styles: list[tuple[Element, styles.Verdict]] = []
        for element in root.iter():
            candidate = element.get(b"hidden") is not None or element in by_kind or (ids and element.get(b"id") in ids)
            if (classes := element.get(b"class", "")) not in plain:
                if known.isdisjoint(names := classes.split()):
                    plain.add(classes)
                else:
                    self.classed.append((element, names))
                    candidate = True
            if style := element.get(b"style"):
                if style not in verdicts:
                    verdicts[style] = (
                        styles.verdict(style) if styles.may_hide(style) else None,
                        normalize.rewrites_style(style),
                    )
                verdict, is_styled = verdicts[style]
                if verdict:
                    self._hiding_styles.append((element, verdict))
                    candidate = True
                if is_styled:
                    self.styled.append((element, style))
            if candidate:
                self.candidates.append(element)

    def hidden_by_markup(self) -> Iterator[Element]:
        for each in self.candidates:
            closed = each.tag == "noscript" or (each.tag == "dialog" and each.get("open") is None)
            if closed or each.get(b"hidden", "until-found").lower() != "until-found":
                yield each

    def hidden_by_name(self) -> Iterator[Element]:
        sheet = self._sheet
        for element, names in self.classed:
            hidden = not HIDING_CLASSES.isdisjoint(names) or (
                not sheet.classes.isdisjoint(names) and any(sheet.hides(element, f".{name}") for name in names)
            )
            if hidden and not _SHOWN_AGAIN.search(" ".join(names)) and not _names_an_icon(element):
                yield element
        if sheet.ids:
            yield from (each for each in self.candidates if sheet.hides(each, f"#{each.get('id', '')}"))

    def hidden_by_style(self) -> Iterator[Element]:
        fonts = (each for each in self.candidates if each.tag == "font" and styles.is_white(each.get("color", "")))
        yield from filter(self._is_on_white, fonts)
        for element, verdict in self._hiding_styles:
            fades_in = element.get("data-w-id") is not None  # How Webflow marks it.
            if (verdict.removed and not fades_in) or (verdict.white and self._is_on_white(element)):
                yield element

    def _is_on_white(self, element: Element) -> bool:
        """Whether the colour behind some text is known to be white. Any class could change it."""
        if len(element) > 3 or element.tag not in ("p", "span", "div", "font"):
            return False
        for each in (element, *islice(element.iterancestors(), 20)):
            if background := each.get("bgcolor") or styles.background(each.get("style", "")[:500]):
                return styles.is_white(background)
            if each.get("class") or each.get("background"):
                return False
        return not self._sheet.exists

    def can_be_opened(self, element: Element) -> bool:
        """Whether a hidden element is a tab or a folded section, or not to be hidden at all."""
        if element.tag in _NEVER_HIDDEN:
            return True
        if element.tag not in BLOCKS:
            return element.get("role") is None and (name := element.get("id")) is not None and name in self._controlled
        if (role := element.get("role", "group")) not in ("region", "group", "presentation"):
            return role == "tabpanel"
        if _NEVER_OPENED.search(element.get("class", "")) or styles.hides_for_good(element.get("style", "")):
            return False
        parent = element.getparent()
        around = (
            f"{parent.get('id', '')[:50]} {parent.get('class', '')[:200]}"
            if parent is not None and parent.tag != "body"
            else ""
        )
        names = f"{element.get('class', '')[:200]} {element.get('data-testid', '')[:200]} {around}"
        if _PANEL.search(names.lower()):
            return True
        before = element.getprevious()
        follows_switch = (
            before is not None and before.get("aria-expanded") == "false" and not before.get("aria-haspopup")
        )
        return follows_switch or ((name := element.get("id")) is not None and name in self._controlled)

    @cached_property
    def _controlled(self) -> set[str]:
        return set(" ".join(_CONTROLS(self._root)).split())

    def blank_inherited_hiding(self) -> None:
        """Take away text that is hidden by an inherited property, except where a descendant undoes that."""
        inherited: dict[Element | None, dict[str, bool]] = {}
        for top, verdict in self._hiding_styles:
            if top in inherited or not any(verdict.inherited.values()) or self.can_be_opened(top):
                continue
            for element in top.iter():
                own = styles.verdict(style).inherited if (style := element.get("style")) else {}
                inherited[element] = hiding = inherited.get(element.getparent(), {}) | own
                if any(hiding.values()):
                    element.text = None
                    element.attrib.pop("alt", "")
                    for child in element:
                        child.tail = None


def _names_an_icon(label: Element) -> bool:
    """Whether a word or two for screen readers is all the text of a cell, and so says what an icon there shows."""
    if len(label) or len(text := (label.text or "").strip()) > _ICON_NAME:
        return False
    cell = next((each for each in islice(label.iterancestors(), 2) if each.tag == "td"), None)
    if cell is None or not _NEVER_OPENED.search(label.get("class", "")):
        return False
    parts = list(islice(cell.iter(), 8))
    return 2 < len(parts) < 8 and text_of(cell).strip() == text


def _waiting_page(root: Element, hidden: list[Element]) -> Element | None:
    """The hidden part that is the page itself, where the rest shows little: a script would have put it on show."""
    sizes: dict[Element, int] = {}
    inner: set[Element] = set()
    for element in hidden:
        if len(element) and element not in inner:
            inner.update(element.iter())
            sizes[element] = _size(element)
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if largest is None or sizes[largest] < _LITTLE_TEXT:
        return None
    titled = largest.tag in ("noscript", "main") or first(largest, "h1", "main") is not None
    if not titled and sum(1 for _ in largest.iter()) < _WHOLE_PAGE:
        return None
    shown = _size(root) - sum(sizes.values())
    most = _FRAME_TEXT if inner.issuperset(root.iter("h1")) else _TITLE_TEXT
    return largest if shown < most and sizes[largest] > 2 * shown else None


def _size(element: Element) -> int:
    return len(etree.tostring(element, method="text", encoding="utf-8", with_tail=False).translate(None, b" \t\r\n"))


def _remove(element: Element) -> None:
    """Discard a hidden element, or only its start if it lacks its end tag and has swallowed what follows."""
    enders = _ENDERS.get(str(element.tag))
    own = list(takewhile(lambda child: child.tag not in enders, element)) if enders else None
    if own is None or len(own) == len(element):
        discard(element)
        return
    element.text = None
    for child in own:
        discard(child)
        child.tail = None
