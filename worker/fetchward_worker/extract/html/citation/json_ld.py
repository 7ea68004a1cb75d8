"""What a page's JSON-LD says of the page itself, and not of the comments, teasers and products that it also lists."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

Node = dict[str, Any]

_WORK = re.compile(r"(?:Article|Posting|Report|Recipe|HowTo|Question|Episode|Dataset|Thesis)$", re.I)
_PAGE = re.compile(r"Page$", re.I)
_START = re.compile(r"\{|(?<!CDATA)\[(?!CDATA)")
_MAX_SCRIPT = 1_000_000  # Characters.
_MAX_VALUES = 100
_MAX_TWINS = 3  # Nodes for one page. More are its comments or its answers.
_HEADLINE = 25  # The characters that are compared.


class JsonLd:
    def __init__(self, scripts: Iterable[str], addresses: Iterable[str], titles: str) -> None:
        """`addresses` and `titles` are those that the page gives as its own."""
        nodes = [node for script in scripts for node in _nodes(script)]
        self._named = {id_: node for node in nodes if isinstance(id_ := node.get("@id"), str) and "name" in node}
        self._paths, self._titles = set(map(_path, addresses)), titles[:1000].casefold()
        self._works = self._own([node for node in nodes if any(map(_WORK.search, _types(node)))])
        self._pages = self._own([node for node in nodes if any(map(_PAGE.search, _types(node)))])
        self.site_names = [name for node in nodes if "WebSite" in _types(node) for name in self._texts(node)]

    def of_work(self, name: str) -> list[str]:
        """The values of a property of the article, the recipe or the question that the page is."""
        return self._values(self._works, name)

    def of_page(self, name: str) -> list[str]:
        return self._values(self._pages, name)

    def _own(self, nodes: list[Node]) -> list[Node]:
        """Plugins often describe one page twice. Nodes with different headlines are a list of other pages."""
        places = [(node, set(map(_path, _addresses(node)))) for node in nodes]
        own = [node for node, paths in places if paths & self._paths or self._is_titled_alike(node)]
        unplaced = [node for node, paths in places if not (paths and self._paths)]
        if len({_headline(node) for node in own + unplaced} - {""}) <= 1:
            return own + unplaced
        return own if len(own) <= _MAX_TWINS else []

    def _is_titled_alike(self, node: Node) -> bool:
        """Templates often get an article's address wrong."""
        return len(headline := _headline(node)) == _HEADLINE and headline in self._titles

    def _values(self, nodes: list[Node], name: str) -> list[str]:
        return next(filter(None, (self._texts(node.get(name)) for node in nodes)), [])

    def _texts(self, value: object) -> list[str]:
        """A value may be text, a node with a name, a reference to one, or a list of these."""
        texts = []
        for each in _listed(value)[:_MAX_VALUES]:
            if isinstance(each, dict):
                node = (
                    each if "name" in each or not isinstance(each.get("@id"), str) else self._named.get(each["@id"], {})
                )
                each = next(iter(_listed(node.get("name", node.get("@value")))), None)
            if isinstance(each, str):
                texts.append(html.unescape(each[:1000]))
        return texts


def _nodes(script: str) -> Iterator[Node]:
    """Those at the top, and their main entities. What lies deeper is about something else."""
    with suppress(ValueError, RecursionError):
        # Some wrap it in a comment or in CDATA, or put a semicolon after it.
        start = _START.search(script, 0, 100)
        data, _ = json.JSONDecoder(strict=False).raw_decode(script[:_MAX_SCRIPT], start.start() if start else 0)
        for top in _dicts(data):
            for node in (top, *_dicts(top.get("@graph"))):
                yield node
                if "FAQPage" not in _types(node) and isinstance(main := node.get("mainEntity"), dict):
                    yield main


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _dicts(value: object) -> list[Node]:
    return [each for each in _listed(value) if isinstance(each, dict)]


def _types(node: Node) -> list[str]:
    return [each for each in _listed(node.get("@type")) if isinstance(each, str)]


def _headline(node: Node) -> str:
    headline = node.get("headline")
    return html.unescape(headline[:200]).casefold()[:_HEADLINE] if isinstance(headline, str) else ""


def _addresses(node: Node) -> list[str]:
    main = node.get("mainEntityOfPage")
    written = [node.get("url"), node.get("@id"), main.get("@id") if isinstance(main, dict) else main]
    return [each for each in written if isinstance(each, str) and each.startswith(("http", "/"))]


def _path(address: str) -> str:
    """The last part of a path tells pages apart, and is the same on a mirror and in a relative address."""
    return address.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2].lower()
