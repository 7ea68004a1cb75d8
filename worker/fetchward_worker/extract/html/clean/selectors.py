"""Which elements a CSS selector matches.

cssselect reads the selector and tests each of its parts. Its XPath for a whole selector would search the whole page,
so the parts are joined here, starting from the few elements that have the right class or id.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from cssselect import HTMLTranslator, SelectorError, parse, parser
from lxml import etree

from fetchward_worker.extract.html.tree import Element

_TRANSLATOR = HTMLTranslator()
_MAX_LENGTH = 300
# A namespace, or a :has() that would search within searches.
_UNSUPPORTED = re.compile(r"\|(?!=)|:has\([^)]*?(?:[\w\]*]\s*[>+]|[\w\]*]\s+[^\s)]|[(~])")
_MAX_STEPS = 400_000  # Elements looked at for one page. Past this, nothing matches.
_XPATH_STEPS, _SEARCH_STEPS = 20, 5000  # What a test by XPath counts as, and a search of the page.


@dataclass(frozen=True)
class Compound:
    """One element's part of a selector, such as `p.note:first-child`."""

    combinator: str  # How it relates to the part before it.
    tag: str
    names: frozenset[str]  # Each with its `.` or `#`.
    filters: list[parser.Tree]  # Its attributes and pseudo-classes.
    whole: parser.Tree


@dataclass(frozen=True)
class Selector:
    compounds: list[Compound]
    specificity: tuple[int, int, int]

    @property
    def subject(self) -> Compound:
        return self.compounds[-1]


def parse_selector(text: str) -> Selector | None:
    """None if it is not valid or not supported, or if it styles something other than an element."""
    try:
        [parsed] = parse(text) if len(text) <= _MAX_LENGTH and not _UNSUPPORTED.search(text) else []
    except (SelectorError, ValueError, RecursionError):
        return None
    compounds, tree = [], parsed.parsed_tree
    while isinstance(tree, parser.CombinedSelector):
        compounds.append(_compound(tree.combinator, tree.subselector))
        tree = tree.selector
    compounds.append(_compound("", tree))
    return None if parsed.pseudo_element else Selector(compounds[::-1], parsed.specificity())


def _compound(combinator: str, whole: parser.Tree) -> Compound:
    names, part = set(), whole
    filters: list[parser.Tree] = []
    while not isinstance(part, parser.Element):
        if isinstance(part, parser.Class):
            names.add(f".{part.class_name}")
        elif isinstance(part, parser.Hash):
            names.add(f"#{part.id}")
        else:
            filters.append(part)
        part = part.selector
    is_root = any(isinstance(each, parser.Pseudo) and each.ident == "root" for each in filters)
    return Compound(combinator, "html" if is_root else (part.element or "*").lower(), frozenset(names), filters, whole)


def _xpath(axis: str, compound: parser.Tree) -> Callable[[Element], list[Element]]:
    return etree.XPath(f"{axis}::{_TRANSLATOR.xpath(compound)}", regexp=False)


def names_of(element: Element) -> set[str]:
    names = {f".{name}" for name in element.get(b"class", "").split()}
    return names | {f"#{name}"} if (name := element.get(b"id")) else names


class Matcher:
    def __init__(self, root: Element, named: Mapping[str, list[Element]]) -> None:
        self._root, self._named = root, named
        self._steps = _MAX_STEPS

    def select(self, selector: Selector) -> list[Element]:
        found = [self._root]
        for compound in selector.compounds:
            if not found or self._steps <= 0:
                return []
            try:
                fitting = self._fitting(compound, self._candidates(compound, found))
            except (SelectorError, etree.XPathError, ValueError, RecursionError):  # It has no XPath, or an invalid one.
                return []
            found = list(self._related(fitting, compound.combinator, set(found)) if compound.combinator else fitting)
        return found

    def _counted(self, elements: Iterable[Element], cost: int = 1) -> Iterator[Element]:
        for element in elements:
            self._steps -= cost
            if self._steps <= 0:
                return
            yield element

    def _candidates(self, compound: Compound, before: list[Element]) -> Iterable[Element]:
        if compound.names:
            return min((self._named.get(name, []) for name in compound.names), key=len)
        if not compound.combinator:
            return self._root.iter(compound.tag) if compound.tag != "*" else self._without_name_or_tag(compound)
        if compound.combinator in "+~":
            before = list(dict.fromkeys(parent for each in before if (parent := each.getparent()) is not None))
        within = Element.iterdescendants if compound.combinator == " " else Element.iterchildren
        return dict.fromkeys(self._counted(inner for each in before for inner in within(each, compound.tag)))

    def _without_name_or_tag(self, compound: Compound) -> Iterable[Element]:
        """Testing every element one by one would take longer than all else that is done to a page."""
        for part in compound.filters:
            if isinstance(part, parser.Attrib):
                self._steps -= _SEARCH_STEPS
                alone = parser.Attrib(parser.Element(), part.namespace, part.attrib, part.operator, part.value)  # type: ignore[arg-type]
                return _xpath("descendant-or-self", alone)(self._root)
            if isinstance(part, parser.Matching | parser.SpecificityAdjustment):  # :is() and :where()
                choices = (
                    _compound("", each) for each in part.selector_list if not isinstance(each, parser.CombinedSelector)
                )
                return dict.fromkeys(each for choice in choices for each in self._candidates(choice, []))
        return []

    def _fitting(self, compound: Compound, candidates: Iterable[Element]) -> list[Element]:
        fitting = [each for each in self._counted(candidates) if compound.tag in ("*", each.tag)]
        if fitting and compound.filters:
            # To tell a child's place, XPath counts its siblings.
            siblings = max(
                len(parent) for parent in {self._root, *map(Element.getparent, fitting)} if parent is not None
            )
            cost = _XPATH_STEPS + siblings // 20
            return list(filter(_xpath("self", compound.whole), self._counted(fitting, cost)))
        return fitting if len(compound.names) < 2 else [each for each in fitting if compound.names <= names_of(each)]

    def _related(self, elements: Iterable[Element], combinator: str, before: set[Element]) -> Iterator[Element]:
        for element in elements:
            others = element.iterancestors() if combinator in " >" else element.itersiblings(preceding=True)
            if not before.isdisjoint(self._counted(islice(others, 1) if combinator in ">+" else others)):
                yield element
