"""The page as one lxml tree, and the few things that every pass over it needs."""

import re
from collections.abc import Collection, Iterable
from typing import TypeAlias

from lxml import etree

from fetchward_policy import Reason

Element: TypeAlias = etree._Element


def words(text: str) -> frozenset[str]:
    """A table, written as words with spaces between them."""
    return frozenset(text.split())


HEADINGS = words("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | words(
    "address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure "
    "footer form header hgroup hr html legend li listing main menu nav ol p plaintext pre search section summary "
    "table tbody td tfoot th thead tr ul xmp"
)
DISCARDED = "wbr"  # The tag that means least.

_ANCHORS = words("a div p span") | {DISCARDED}
_END_OF_PAGE = re.compile(rb"</(?:body|html)\s*>", re.IGNORECASE)
_FORMATTING = re.compile(  # With no attribute that could hide its text.
    rb"""<(?:b|big|em|font|i|small|span|strong|u)(?:\s++(?:color|face|size)=(?:"[^"<>]*+"|[^\s"<>]++))*+\s*+>""", re.I
)
_LIMITS = [etree.ErrorTypes.ERR_RESOURCE_LIMIT, etree.ErrorTypes.ERR_NO_MEMORY]
_MAX_TAGS = 1_200_000  # Start tags. Their tree takes about half a gigabyte.


def parse(data: bytes) -> Element:
    """The tree of a page in UTF-8, without its comments. All of its text is there, or else this raises."""
    if len(data) > 3 * _MAX_TAGS and data.count(b"<") - data.count(b"</") > _MAX_TAGS:
        raise Reason.TOO_COMPLEX.error({"limit": "tags"})
    root = _parse(data)
    if any(map(_holds_text, root.itersiblings())):  # Browsers read on past </html>. libxml2 starts a second tree.
        root = _parse(_END_OF_PAGE.sub(b"", data))
        root.extend(list(root.itersiblings()))
    return root


def _parse(data: bytes, mend: bool = True) -> Element:
    # Without `huge_tree`, libxml2 silently stops at a depth of 256. With it, it stops at 2,048 and says so.
    parser = etree.HTMLParser(
        encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False
    )
    root: Element | None = etree.fromstring(data, parser)
    if (error := parser.error_log.last_error) and error.type in _LIMITS:
        if mend:  # Old pages open a <font> on every line, and close none.
            del root
            return _parse(_FORMATTING.sub(b"", data), mend=False)
        raise Reason.TOO_COMPLEX.error({"limit": "depth"})
    return etree.Element("html") if root is None else root


def _holds_text(root: Element) -> bool:
    return any(
        (each.tail or "").strip() or (each.tag not in ("script", "style") and (each.text or "").strip())
        for each in root.iter()
    )


def text_of(element: Element) -> str:
    """All the text inside an element, as it stands in the source."""
    if not len(element):
        return element.text or ""
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def first(element: Element, *tags: str) -> Element | None:
    """The first element of these kinds inside an element."""
    return next(element.iterdescendants(*tags), None) if len(element) else None  # A search is slow to set up.


def anchor_name(element: Element) -> str | None:
    """The fragment that leads to an element."""
    return element.get(b"id") or (element.get(b"name") if element.tag == "a" else None)


def empty(element: Element) -> None:
    """Take away all that an element holds. One that was only there to be linked to keeps its name."""
    name = None
    if element.tag in _ANCHORS and len(element) <= 1:
        name = anchor_name(element) or (anchor_name(element[0]) if len(element) and element[0].tag == "a" else None)
        if name and element.tag != "a" and (first(element, *BLOCKS) is not None or len(text_of(element).strip()) > 2):
            name = None
    element.clear(keep_tail=True)
    if name and name.isprintable():  # lxml refuses to store a control character.
        element.set("id", name)


def discard(element: Element, in_place: bool = False) -> None:
    """Take an element out. Before text it is only emptied, since lxml joins pieces of text in quadratic time."""
    empty(element)
    if (
        not in_place
        and element.tail is None
        and element.get(b"id") is None
        and (parent := element.getparent()) is not None
    ):
        parent.remove(element)
    else:
        element.tag = DISCARDED


def by_tag(root: Element, tags: Collection[str]) -> dict[object, list[Element]]:
    """The elements of several kinds. One pass finds them all in little more time than it takes for one kind."""
    found: dict[object, list[Element]] = {tag: [] for tag in tags}
    for element in root.iter(*tags):
        found[element.tag].append(element)
    return found


def ancestors(elements: Iterable[Element]) -> set[Element]:
    """All that holds any of these elements."""
    seen: set[Element] = set()
    for element in elements:
        for ancestor in element.iterancestors():
            if ancestor in seen:
                break
            seen.add(ancestor)
    return seen


def prepend(root: Element, tag: str, text: str | None) -> None:
    """Put a line of text before all else."""
    element = etree.Element(tag)
    element.text = text
    root.insert(0, element)
