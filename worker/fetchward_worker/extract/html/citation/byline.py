"""The author and the dates that a page's body marks up: microdata, `<time>` and `rel=author`."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.tree import Element, first

TAGS = ("a", "article", "h1", "time")

_MAX_ELEMENTS = 60  # Of each kind. A byline comes early.
_MAX_DEPTH = 60
_MAX_TEXT = 150  # Characters. What is longer is a sentence or a biography.

_MICRODATA = etree.XPath("descendant::*/@itemprop[contains(., 'date') or contains(., 'author')]")
_OTHER_TAGS = ("aside", "nav", "template", "blockquote", "table")
_OTHER_CLASS = re.compile(r"comment|repl(?:y|ies)|related|recommend|teaser|sidebar|card|recent|latest|popular|trending")
_OWN_TYPE = re.compile(r"(?:Article|Posting|Report|Recipe|HowTo|Question|CreativeWork|Blog|Page)/?$", re.I)
_MODIFIED = re.compile(r"updat|modif|edited|revis")
_PUBLISHED = re.compile(r"publish|pubdate|posted|created|entry-date|post-date")
_LETTER = re.compile(r"[^\W\d]")
_BYLINE = re.compile(r"byline|dateline|(?:article|entry|post)[-_]*(?:meta|info|date|header)")


class Byline:
    def __init__(self, root: Element, found: dict[object, list[Element]], is_article: bool) -> None:
        """`found` has the page's elements of the kinds in `TAGS`."""
        self._root, self._found, self._is_article = root, found, is_article

    def dates(self, name: str) -> Iterator[list[str]]:
        """What each kind of markup gives for a property of schema.org, best first."""
        yield [each.get("content") or each.get("datetime") or _text(each) for each in self._marked(name)]
        yield [each.get("datetime") or _text(each) for each, meaning in self._times if meaning == name]

    def authors(self) -> Iterator[list[str]]:
        links = (each for each in self._found["a"] if "author" in each.get(b"rel", ""))
        for authors in (self._marked("author"), list(filter(self._is_own, islice(links, _MAX_ELEMENTS)))):
            if _stand_together(authors):
                yield [_name(each) for each in authors]

    def _marked(self, name: str) -> list[Element]:
        return [each for each in self._microdata if name in each.get("itemprop", "").split() and self._is_own(each)]

    @cached_property
    def _microdata(self) -> list[Element]:
        return [each.getparent() for each in _MICRODATA(self._root)[:_MAX_ELEMENTS]]

    @cached_property
    def _times(self) -> list[tuple[Element, str | None]]:
        return [(each, self._meaning(each)) for each in self._found["time"][:_MAX_ELEMENTS] if self._is_own(each)]

    @cached_property
    def _over_title(self) -> set[Element]:
        """The elements that hold the page's main heading. A list of articles, each with its own, has none."""
        titles = self._found["h1"][:_MAX_ELEMENTS]
        titled = {article for each in titles for article in islice(each.iterancestors("article"), 1)}
        if len(titled) > 1:
            return set()
        in_content = [each for each in titles if next(each.iterancestors("article", "main"), None) is not None]
        return {ancestor for each in (in_content or titles)[:1] for ancestor in each.iterancestors()}

    def _is_own(self, element: Element) -> bool:
        """Whether it speaks of this page: nothing between it and the main heading is a comment or a teaser."""
        scope = next((each for each in islice(element.iterancestors(), _MAX_DEPTH) if "itemscope" in each.attrib), None)
        if "itemprop" in element.attrib and scope is not None and not _OWN_TYPE.search(scope.get("itemtype", "")):
            return False
        for ancestor in islice(element.iterancestors(), _MAX_DEPTH):
            if ancestor in self._over_title or ancestor.tag in ("body", "html"):
                return True
            if (
                ancestor.tag in _OTHER_TAGS
                or (ancestor.tag == "article" and len(self._found["article"]) > 1)
                or _OTHER_CLASS.search(_names(ancestor))
                or _is_teaser(ancestor)
            ):
                return False
        return False

    def _meaning(self, time: Element) -> str | None:
        """A `<time>` may be that of an event. It counts if its class or its label says so, or by its place."""
        around = list(islice(time.iterancestors(), 4))
        if "pubdate" in time.attrib or "publish" in _names(time):
            return "datePublished"
        for said in (_names(time), _label(time), _names(around[0])):
            if _MODIFIED.search(said):
                return "dateModified"
            if _PUBLISHED.search(said):
                return "datePublished"
        if not (line := _text(around[0])):
            return None
        is_byline = any(_BYLINE.search(_names(each)) for each in around)
        is_bare = not _LETTER.search(line.partition(_text(time) or line)[0])  # No words lead up to it.
        is_under_title = not self._over_title.isdisjoint(around)
        is_in_article = self._is_article or any(each.tag == "article" for each in self._over_title)
        return "datePublished" if is_byline or (is_bare and is_under_title and is_in_article) else None


def _is_teaser(box: Element) -> bool:
    """A small box with a heading that leads elsewhere."""
    for each in islice(box.iter(), _MAX_ELEMENTS):
        if each.tag in ("h2", "h3", "h4"):
            return first(each, "a") is not None or next(each.iterancestors("a"), None) is not None
    return False


def _stand_together(authors: list[Element]) -> bool:
    """Co-authors share a line. Different names in different places are those of several posts."""
    places = {tuple(islice(each.iterancestors(), 3))[-1] for each in authors}
    return len(places) == 1 or len({_name(each) for each in authors} - {""}) == 1


def _name(author: Element) -> str:
    inside = (each for each in islice(author.iter(), _MAX_ELEMENTS) if "name" in each.get("itemprop", "").split())
    named = next(inside, author)
    return named.get("content") or _text(named)


def _names(element: Element) -> str:
    return f"{element.get(b'class', '')[:300]} {element.get(b'id', '')[:100]}".lower()


def _label(time: Element) -> str:
    """The words just before it, and its own."""
    before, parent = time.getprevious(), next(time.iterancestors())
    text = (parent.text or "") if before is None else _text(before) + (before.tail or "")
    return f"{text.rstrip()[-20:]} {_text(time)}".lower()


def _text(element: Element) -> str:
    """Its text, if that is short."""
    text = ""
    for part in islice(element.itertext(), _MAX_ELEMENTS):
        text += part
    text = " ".join(text.split())
    return text if len(text) <= _MAX_TEXT else ""
