"""Takes out of the tree what a person at a browser cannot see or open."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice, takewhile

from fetchward_worker.extract.html.clean import code_blocks, formulas, media, normalize, styles
from fetchward_worker.extract.html.clean.colours import Colours
from fetchward_worker.extract.html.clean.openable import Panels, names_an_icon, waiting_page
from fetchward_worker.extract.html.clean.stylesheets import Stylesheet
from fetchward_worker.extract.html.tree import (
    BLOCKS,
    DISCARDED,
    HEADINGS,
    Element,
    by_tag,
    discard,
    empty,
    text_of,
    words,
)

# Never drawn, drawn as something other than their text, or a form's controls.
_UNDRAWN = words("canvas datalist noembed noframes rp script select style svg template title")
_SOUGHT = _UNDRAWN | HEADINGS | media.EMBEDDED | words("code dialog font math noscript pre table textarea tfoot")
_HEAD = words("base head link meta noscript") | {DISCARDED}
# These mean the same in every CSS framework that has them.
HIDING_CLASSES = words(
    "!hidden d-none element-invisible gl-hidden gl-sr-only govuk-visually-hidden hidden hidden! hide invisible "
    "is-hidden is-invisible is-sr-only ng-hide screen-reader-only screen-reader-text show-for-sr slds-hide sr-only "
    "tw-hidden tw-invisible tw-sr-only tw:hidden tw:sr-only u-hidden u-hide u-sr-only u-visually-hidden uk-hidden "
    "usa-sr-only visually-hidden visuallyhidden"
)
_FOR_SMALL_SCREENS = words(
    "d-lg-none d-md-none d-sm-none d-xl-none elementor-hidden-desktop hidden-desktop hidden-lg hide-desktop "
    "hide-for-large hide-for-medium hide-on-desktop is-hidden-desktop is-hidden-tablet large-up-hide lg:hidden "
    "md:hidden mobile-only show-for-small-only sm:hidden visible-xs visible-xs-block xl:hidden"
)
_OPEN = words("active d-block in is-active is-open modal-open open show visible")
_KNOWN_CLASSES = (
    HIDING_CLASSES | _FOR_SMALL_SCREENS | {"modal"} | formulas.FORMULA_CLASSES | normalize.CLASSES | code_blocks.CLASSES
)
_SHOWN_AGAIN = re.compile(
    r"(?<!print):!?(?:tw-|gl-)?(?:block|flex|grid|inline|table|contents|visible|not-sr-only)|\bd-(?:sm|md|lg|x+l)-(?!none)"
    r"|\bshow-for-[ml]"
)
# The tags at which a browser ends an element that lacks its end tag, where libxml2 may not.
_ENDERS = {"p": BLOCKS, "li": words("li"), "dt": words("dt dd"), "dd": words("dt dd")}
_MAX_TWINS = 200


def prune(root: Element) -> None:
    """Leave only what can be seen, as plain HTML."""
    found = by_tag(root, _SOUGHT)
    normalize.place_streamed_parts(root, found["template"])
    has_formulas = formulas.normalize_formulas(found["script"], found["math"])
    media.name_icons(found["svg"])
    media.keep_addresses(chain.from_iterable(found.pop(tag) for tag in sorted(media.EMBEDDED)))
    sheet = Stylesheet(found["style"], root.iter("link"))
    _drop_undrawn(root, found, in_place=sheet.counts_siblings)

    page = _Page(root, sheet, {*found["noscript"], *(each for each in found["dialog"] if each.get("open") is None)})
    for element, classes in reversed(page.classed) if has_formulas else ():
        formulas.unwrap_formula(element, classes)
    page.remove_hidden()
    page.styled += [(each, each.get("style", "")) for each in sheet.copy_to_elements(root, page.named)]
    colours = Colours(sheet)
    for element in (*found["font"], *(each for each, style in page.styled if "color" in style.lower())):
        colours.blank_if_unreadable(element)

    code_blocks.normalize_code(found, page.classed, page.styled)
    for element, classes in reversed(page.classed):
        if not normalize.CLASSES.isdisjoint(classes):
            normalize.rewrite_by_class(element, classes)
    for element, style in page.styled:
        normalize.rewrite_by_style(element, style)
    normalize.rewrite_by_tag([each for tag in ("tfoot", *sorted(HEADINGS)) for each in found[tag]])
    normalize.rewrite_by_role(root)


def _drop_undrawn(root: Element, found: dict[object, list[Element]], in_place: bool) -> None:
    for tag in sorted(_UNDRAWN):
        for element in reversed(found.pop(tag)):
            if element.tag == tag and (tag != "template" or element.get("shadowrootmode") is None):
                discard(element, in_place)
    for head in list(root.iterchildren("head")):
        if all(each.tag in _HEAD for each in head.iter()):  # libxml2 may leave content there, which a browser shows.
            discard(head)


class _Page:
    """The few elements of a page that may be hidden or need rewriting, found in one look at each."""

    def __init__(self, root: Element, sheet: Stylesheet, closed: set[Element]) -> None:
        self._root, self._sheet, self._panels = root, sheet, Panels(root)
        self._candidates: list[Element] = []  # In the page's order.
        self._hidden_by_markup = closed.copy()
        self._hiding_styles: dict[Element, styles.Verdict] = {}
        self.classed: list[tuple[Element, list[str]]] = []  # Those with a class that means something here.
        self.styled: list[tuple[Element, str]] = []
        self.named: dict[str, list[Element]] = {}  # By each `.class` and `#id` that the stylesheet asks about.

        read_style, ids, asked = cache(_read_style), sheet.ids, sheet.classes
        sought = _KNOWN_CLASSES | asked
        may_be_code = code_blocks.MADE_UP_NAME.match
        plain = {""}  # Pages repeat their classes and styles, so most values are judged once.
        for element in root.iter():
            is_candidate = element in closed
            if (value := element.get(b"hidden")) is not None and value.lower() != "until-found":
                self._hidden_by_markup.add(element)
                is_candidate = True
            if ids and (name := element.get(b"id")) in ids:
                self.named.setdefault(f"#{name}", []).append(element)
                is_candidate = True
            if (value := element.get(b"class", "")) not in plain:
                if sought.isdisjoint(classes := value.split()) and not may_be_code(value):
                    plain.add(value)
                else:
                    self._add_classed(element, classes)
                    is_candidate = True
            if style := element.get(b"style"):
                verdict, matters = read_style(style)
                if verdict:
                    self._hiding_styles[element] = verdict
                    is_candidate = True
                if matters:
                    self.styled.append((element, style))
            if is_candidate:
                self._candidates.append(element)

    def _add_classed(self, element: Element, classes: list[str]) -> None:
        if not _KNOWN_CLASSES.isdisjoint(classes) or code_blocks.MADE_UP_NAME.match(classes[0]):
            self.classed.append((element, classes))
        for name in self._sheet.classes.intersection(classes):
            self.named.setdefault(f".{name}", []).append(element)

    def remove_hidden(self) -> None:
        hidden = {*self._hidden_by_markup, *self._hidden_by_class(), *self._hidden_by_style()}
        hidden |= self._sheet.hidden(self._root, self.named, hidden)
        blanked = {each for each, verdict in self._hiding_styles.items() if any(verdict.inherited.values())}
        unseen = hidden | blanked
        in_order = [each for each in self._candidates if each in unseen]
        if len(in_order) < len(unseen):  # A selector reached elements that have no name of their own.
            in_order = [each for each in self._root.iter() if each in unseen]
        in_order = [each for each in in_order if _is_bare(each) or not self._panels.can_be_opened(each)]
        if (page := waiting_page(self._root, in_order)) is not None:
            in_order.remove(page)
        _blank_inherited_hiding([each for each in in_order if each not in hidden])
        for element in reversed(in_order):  # Innermost first, so that nothing is walked twice.
            if element in hidden:
                _remove(element)
        twins = (each for each, classes in self.classed if not _FOR_SMALL_SCREENS.isdisjoint(classes))
        for element in filter(_has_twin, islice(twins, _MAX_TWINS)):
            discard(element)

    def _hidden_by_class(self) -> Iterator[Element]:
        for element, classes in self.classed:
            if "modal" in classes and _is_closed_dialog(element, classes):
                yield element
            if HIDING_CLASSES.isdisjoint(classes) or _SHOWN_AGAIN.search(" ".join(classes)):
                continue
            if not names_an_icon(element):
                yield element

    def _hidden_by_style(self) -> Iterator[Element]:
        for element, verdict in self._hiding_styles.items():
            fades_in = element.get("data-w-id") is not None  # How Webflow marks it.
            if verdict.removed and not fades_in:
                yield element


def _is_bare(element: Element) -> bool:
    return not len(element) and not element.text and element.tag != "iframe"


def _read_style(style: str) -> tuple[styles.Verdict | None, bool]:
    """How it hides, and whether it matters otherwise."""
    return styles.verdict(style) if styles.may_hide(style) else None, bool(normalize.STYLES.search(style.lower()))


def _blank_inherited_hiding(tops: list[Element]) -> None:
    """Take away text that is hidden by an inherited property, except where a descendant undoes that."""
    inherited: dict[Element | None, dict[str, bool]] = {}
    for top in tops:
        closes_gaps = _closes_gaps(top)
        for element in top.iter() if top not in inherited else ():
            own = styles.verdict(style).inherited if (style := element.get("style")) else {}
            if closes_gaps and element is not top and element.get("class"):
                own = {"_tiny": False} | own
            inherited[element] = hiding = inherited.get(element.getparent(), {}) | own
            if any(hiding.values()):
                element.text = None
                if not len(element):  # An image, an icon or a frame is written from its attributes.
                    empty(element)
                    element.tag = DISCARDED if element.tag == media.ICON else element.tag
                for child in element:
                    child.tail = None


def _closes_gaps(box: Element) -> bool:
    """A size of 0 on a box with no text closes the gaps between its children, whose classes give their own sizes."""
    return box.tag in ("div", "ul", "td") and not (box.text or "").strip()


def _is_closed_dialog(modal: Element, classes: list[str]) -> bool:
    """As Bootstrap, Bulma and Semantic UI mark one."""
    return modal.tag == "div" and _OPEN.isdisjoint(classes) and "display" not in modal.get("style", "")


def _has_twin(element: Element) -> bool:
    """Whether a part for small screens only repeats a neighbour. Otherwise it is all that some readers get."""
    if not (text := "".join(text_of(element).split())):
        return False
    neighbours = (*islice(element.itersiblings(), 2), *islice(element.itersiblings(preceding=True), 2))
    return any(
        "".join(text_of(each).split()) == text and each.get("class") != element.get("class") for each in neighbours
    )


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
