"""The parts that a page itself marks as not being its content."""

from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.tree import Element, ancestors, discard, first, text_of, words

_BOILERPLATE_ROLES = words("alertdialog banner contentinfo dialog menu menubar navigation search")
_ROLES = etree.XPath("/descendant::*/@role")
_CONTENT = ("main", "h1", "pre")
_PARAGRAPH = 150  # Characters.
_SECTIONS = ("article", "aside", "blockquote", "figure", "li", "main", "section", "td")


def drop_boilerplate(root: Element) -> None:
    """Drop menus, dialogs and the page's header and footer. They hold half of its elements, so this comes first."""
    found = list(root.iter("nav", "header", "footer", *_CONTENT))
    # One that lacks its end tag holds all that follows, and many a header holds the title.
    holders = ancestors(each for each in found if each.tag in _CONTENT)
    found = [each for each in found if each.tag == "nav" or (each.tag not in _CONTENT and _is_the_pages(each))]
    _drop(found, holders)
    _drop([role.getparent() for role in _ROLES(root) if role in _BOILERPLATE_ROLES], holders)


def _drop(found: list[Element], holders: set[Element]) -> None:
    while found:  # Innermost first, and let go of at once, so that lxml can simply free what each holds.
        element = found.pop()
        if element not in holders and element.tag not in ("html", "body", "main", "h1") and not _runs_on(element):
            discard(element)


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
