"""The parts that a page itself marks as not being its content."""

from itertools import islice, takewhile

from lxml import etree

from fetchward_worker.extract.html.tree import Element, ancestors, first, text_of, words

_MENU_ROLES = words("banner menu menubar navigation search")
BOILERPLATE_ROLES = _MENU_ROLES | words("alertdialog contentinfo dialog")
_ROLES = etree.XPath("/descendant::*/@role")
_CONTENT = ("main", "h1", "pre")
_PARAGRAPH = 150  # Characters.
_SECTIONS = ("article", "aside", "blockquote", "figure", "li", "main", "section", "td")


def find_boilerplate(root: Element) -> list[Element]:
    """The menus, the dialogs and the page's header and footer, in a tree that is yet to be cleaned.

    Menus of links are emptied at once, since they hold half of a page's elements and are not worth cleaning.
    """
    found = list(root.iter("nav", "header", "footer", *_CONTENT))
    # One that lacks its end tag holds all that follows, and many a header holds the title.
    holders = ancestors(each for each in found if each.tag in _CONTENT)
    found = [each for each in found if each.tag == "nav" or (each.tag not in _CONTENT and _is_the_pages(each))]
    worded = _empty_menus(found, holders)
    return worded + _empty_menus([role.getparent() for role in _ROLES(root) if role in BOILERPLATE_ROLES], holders)


def _empty_menus(found: list[Element], holders: set[Element]) -> list[Element]:
    """Empty the landmarks that are menus of links, and return the others."""
    worded: list[Element] = []
    around_words: set[Element] = set()  # Spares a search of each of many nested landmarks.
    while found:  # Innermost first, and let go of at once, so that lxml can simply free what each holds.
        element = found.pop()
        if element in holders or element.tag in ("html", "body", "main", "h1") or _runs_on(element):
            continue
        is_menu = element.tag in ("nav", "header") or element.get("role") in _MENU_ROLES
        # A style in a menu may hide text elsewhere.
        if is_menu and element not in around_words and first(element, "p", "style") is None:
            del element[:]
            element.text = None
            element.attrib.pop("id", "")  # No fragment leads to it now. Its tag and classes stay, for selectors.
        else:
            worded.append(element)
            around_words.update(takewhile(lambda each: each not in around_words, element.iterancestors()))
    return worded[::-1]


def _runs_on(element: Element) -> bool:
    """Whether a menu or a header has swallowed the paragraphs after it, for want of its end tag."""
    if element.tag not in ("nav", "header") or element.getnext() is not None or first(element, "a") is None:
        return False
    last = islice(element.iterchildren(reversed=True), 3)
    return any(len(text_of(p)) > _PARAGRAPH for child in last for p in islice(child.iter("p"), 3))


def _is_the_pages(element: Element) -> bool:
    """Whether a header or footer is that of the page, and not of a post or a quotation."""
    if next(element.iterancestors(*_SECTIONS), None) is not None:
        return False
    if element.tag == "footer":
        return "footnotes" not in element.get("class", "")
    return next(element.iter("nav", "ul"), None) is not None
