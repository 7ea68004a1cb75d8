"""Hidden parts that a person does get to see: tabs, folded sections, and a page that waits for a script."""

import re
from functools import cached_property
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.clean import styles
from fetchward_worker.extract.html.tree import BLOCKS, Element, first, text_of, words

# A hidden <body> is waiting for a script. HTML gives the others no content, but libxml2 puts what follows in them.
_NEVER_HIDDEN = words("html body bgsound embed keygen source track wbr")
# How widgets name the parts that a click opens.
_PANEL = re.compile(
    r"accordion|code-?group|collaps|expand(?:er|able)|(?<![a-z])tab(?:s|bed|pane|panel|content)?(?![a-z])|toggle|faq|spoiler"
    r"|conversation-holder|commit-body|(?:read|show)[-_]?more|more[-_]?(?:text|content)"
)
_MORE = re.compile(r"\W{0,40}(?:(?:read|show|see|view) (?:more|all|full|the rest)|continue reading)", re.IGNORECASE)
_FOR_SCREEN_READERS = re.compile(r"sr-only|screen-reader|visually-?hidden")
_OVERLAY = re.compile(r"consent|cookie|dialog|modal|overlay|popup")
_CONTROLS = etree.XPath("/descendant::*/@aria-controls", smart_strings=False)
_LANDMARKS = ("aside", "dialog", "footer", "header", "nav")
_ICON_NAME = 15  # Characters.
_LITTLE_TEXT = 250  # Bytes, as are the next.
_FRAME_TEXT, _TITLE_TEXT = 2000, 60  # The most that a waiting page shows: with no <h1> in sight, and with one.
_BYLINE_TEXT = 150  # The most that a waiting article shows.
_WHOLE_PAGE = 300  # Elements.
RENDERED = "data-fetchward-rendered"  # On the root of a page whose scripts have run.


class Panels:
    def __init__(self, root: Element) -> None:
        self._root = root

    def can_be_opened(self, element: Element) -> bool:
        """Whether a hidden element is a tab or a folded section, or not to be hidden at all."""
        if element.tag in _NEVER_HIDDEN:
            return True
        if element.tag not in BLOCKS:
            return element.get("role") is None and self._is_controlled(element)
        if (role := element.get("role") or "group") not in ("region", "group", "presentation"):
            return role == "tabpanel"
        if _FOR_SCREEN_READERS.search(element.get("class", "")) or styles.hides_for_good(element.get("style", "")):
            return False
        names = [element.get("class", "")[:200], element.get("data-testid", "")[:200]]
        if (parent := element.getparent()) is not None and parent.tag != "body":
            names += parent.get("id", "")[:50], parent.get("class", "")[:200]
        return bool(_PANEL.search(" ".join(names).lower())) or _has_switch(element) or self._is_controlled(element)

    def _is_controlled(self, element: Element) -> bool:
        return (name := element.get("id")) is not None and name in self._controlled

    @cached_property
    def _controlled(self) -> set[str]:
        return set(" ".join(_CONTROLS(self._root)).split())


def _has_switch(element: Element) -> bool:
    before = element.getprevious()
    if before is not None and before.get("aria-expanded") == "false" and not before.get("aria-haspopup"):
        return True
    return any(
        each is not None and each.tag in ("button", "a") and not _leads_away(each) and _MORE.match(each.text or "")
        for each in (before, element.getnext())
    )


def _leads_away(link: Element) -> bool:
    return not link.get("href", "#").startswith(("#", "javascript:"))


def names_an_icon(label: Element) -> bool:
    """Whether a word or two for screen readers is all the text of a cell, and so says what an icon there shows."""
    if len(label) or len(text := (label.text or "").strip()) > _ICON_NAME:
        return False
    cell = next((each for each in islice(label.iterancestors(), 2) if each.tag == "td"), None)
    if cell is None or not _FOR_SCREEN_READERS.search(label.get("class", "")):
        return False
    parts = list(islice(cell.iter(), 8))
    return 2 < len(parts) < 8 and text_of(cell).strip() == text


def waiting_page(root: Element, hidden: list[Element]) -> Element | None:
    """The hidden part that is the page itself, where the rest shows little: a script would have put it on show."""
    if root.get(RENDERED) is not None:
        return None
    sizes = _outermost_sizes([each for each in hidden if len(each)])
    largest = max(sizes, key=sizes.__getitem__, default=None)
    if largest is None or sizes[largest] < _LITTLE_TEXT:
        return None
    is_titled = largest.tag in ("noscript", "main") or first(largest, "h1", "main") is not None
    is_page = is_titled or next(islice(largest.iter(), _WHOLE_PAGE - 1, None), None) is not None
    is_body = _is_an_articles_body(largest)
    if not (is_page or is_body):
        return None
    unseen = {*hidden, *root.iter(*_LANDMARKS)}
    apart = _outermost_sizes([each for each in root.iter() if each in unseen])
    shown = _size(root) - sum(apart.values())
    if is_body:
        return largest if shown < _FRAME_TEXT else None
    shows_title = any(set(hidden).isdisjoint((title, *title.iterancestors())) for title in islice(root.iter("h1"), 10))
    return largest if shown < (_TITLE_TEXT if shows_title else _FRAME_TEXT) and sizes[largest] > 2 * shown else None


def _is_an_articles_body(element: Element) -> bool:
    """Whether it is paragraphs, in a box that has little else but the page's title."""
    if len(list(islice(element.iter("p"), 3))) < 3 or styles.hides_for_good(element.get("style", "")):
        return False
    names = f"{element.get('role', '')} {element.get('id', '')} {element.get('class', '')}".lower()
    if element.tag in _LANDMARKS or _OVERLAY.search(names) or _FOR_SCREEN_READERS.search(names):
        return False
    box = next((each for each in islice(element.iterancestors(), 3) if first(each, "h1") is not None), None)
    if box is None or box.tag in ("body", "html") or first(element, "h1") is not None:
        return False
    shown = _size(box) - _size(element)
    return shown < _BYLINE_TEXT and _size(element) > 5 * shown


def _outermost_sizes(elements: list[Element]) -> dict[Element, int]:
    """The sizes of those that are in no other. They must come in the page's order."""
    sizes: dict[Element, int] = {}
    for element in elements:
        if sizes.keys().isdisjoint(element.iterancestors()):
            sizes[element] = _size(element)
    return sizes


def _size(element: Element) -> int:
    return len(etree.tostring(element, method="text", encoding="utf-8", with_tail=False).translate(None, b" \t\r\n"))
