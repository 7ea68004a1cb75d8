"""An HTML page, from its source to its text: parse, prune, locate, render."""

import re

from lxml import etree

from fetchward_worker.extract import classifier
from fetchward_worker.extract.content import keep_content
from fetchward_worker.extract.landmarks import drop_furniture
from fetchward_worker.extract.metadata import Metadata, read_metadata
from fetchward_worker.extract.rendering import render
from fetchward_worker.extract.result import Extraction
from fetchward_worker.extract.tree import HEADINGS, Element, first, parse, text_of
from fetchward_worker.extract.visibility import prune

NEEDS_JAVASCRIPT = "[This page needs JavaScript to show its content.]"

_NEAR_EMPTY = 100  # Bytes of text.
_SHELL_TEXT = 300
_WAITING = re.compile(r"javascript|loading", re.IGNORECASE)
_MOUNTS = etree.XPath(
    "//*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or self::app-root][not(normalize-space())]"
)


def read_page(source: str, url: str, *, raw: bool, format: str) -> Extraction:
    root = parse(source)
    about = read_metadata(root, url)
    if format == "html":
        return Extraction(source, "raw-html", about.title, about.refresh)
    plain = format == "text"
    if not raw:
        if text := _main_content(root, about, plain):
            return Extraction(text, "readability", about.title, about.refresh)
        root = parse(source)  # Locating cut the tree down, and copying it beforehand would slow every page.
    return Extraction(_whole_page(root, about, plain), "raw-html", about.title, about.refresh)


def _main_content(root: Element, about: Metadata, plain: bool) -> str | None:
    """None if it is near-empty."""
    drop_furniture(root)
    prune(root)
    opening = keep_content(root, classifier.trained())
    if _text_size(root) < _NEAR_EMPTY:
        return None
    if opening and opening.tag not in HEADINGS and first(root, "h1") is None:
        _prepend(root, "h1", about.title)
    return render(root, about.links, plain)


def _whole_page(root: Element, about: Metadata, plain: bool) -> str:
    prune(root)
    if not (about.scripted and _is_shell(root)):
        if not _text_size(root):
            _prepend(root, "h1", about.title)
        return render(root, about.links, plain)
    _prepend(root, "p", about.description)
    if first(root, "h1") is None:
        _prepend(root, "h1", about.title)
    return f"{render(root, about.links, plain)}\n\n{NEEDS_JAVASCRIPT}".lstrip()


def _text_size(root: Element) -> int:
    """Bytes of text, counted no further than any question here needs."""
    size = 0
    for text in root.itertext():
        size += len(text.strip().encode())
        if size > _SHELL_TEXT:
            break
    return size


def _is_shell(root: Element) -> bool:
    """Whether all that the page shows is a place for a script to fill."""
    size = _text_size(root)
    return not size or (size <= _SHELL_TEXT and bool(_WAITING.search(text_of(root)) or _MOUNTS(root)))


def _prepend(root: Element, tag: str, text: str | None) -> None:
    element = etree.Element(tag)
    element.text = text
    root.insert(0, element)
