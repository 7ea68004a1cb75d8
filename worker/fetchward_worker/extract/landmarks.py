"""The parts that a page itself marks as not being its content."""

from fetchward_worker.extract.tree import Element, discard

_CONTENT = ("main", "h1", "article")
_SECTIONS = ("article", "aside", "blockquote", "figure", "main", "section", "li", "td")


def drop_furniture(root: Element) -> None:
    """Drop the menus and the page's footer. They hold a third of a page's elements, so this comes first."""
    found = list(root.iter("nav", "footer"))
    # One that lacks its end tag holds all that follows.
    holders = _ancestors(list(root.iter(*_CONTENT))) if found else set()
    for element in reversed(found):
        if element not in holders and (element.tag == "nav" or next(element.iterancestors(*_SECTIONS), None) is None):
            discard(element)


def _ancestors(elements: list[Element]) -> set[Element]:
    seen: set[Element] = set()
    for element in elements:
        for ancestor in element.iterancestors():
            if ancestor in seen:
                break
            seen.add(ancestor)
    return seen
