"""An HTML page, from its source to its text: parse, clean, locate, write."""

import re
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.clean.visibility import prune
from fetchward_worker.extract.html.locate import classifier
from fetchward_worker.extract.html.locate.content import keep_content
from fetchward_worker.extract.html.locate.landmarks import drop_furniture
from fetchward_worker.extract.html.markdown.walk import write
from fetchward_worker.extract.html.metadata import Metadata, read_metadata
from fetchward_worker.extract.html.tree import Element, first, parse, prepend, text_of
from fetchward_worker.extract.result import Extraction

NEEDS_JAVASCRIPT = "[This page needs JavaScript to show its content.]"

_SHELL_TEXT = 300  # Characters.
_FEW_WORDS = 8
_UNLINKED = etree.XPath("descendant::text()[not(ancestor::a)]", smart_strings=False)
_WAITING = re.compile(r"\b(?:javascript|loading)\b", re.IGNORECASE)
_EMPTY_MOUNTS = etree.XPath(
    "descendant::*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or self::app-root][not(normalize-space())]"
)


def read_page(source: str, url: str, *, raw: bool, format: str) -> Extraction:
    data = source.encode()  # lxml refuses a str that has an XML declaration.
    root = parse(data)
    about = read_metadata(root, url)
    if format == "html":
        return Extraction(source, "raw-html", about.title, about.refresh)
    plain = format == "text"
    if not raw:
        drop_furniture(root)
        prune(root)
        if keep_content(root, about, classifier.trained()):
            return Extraction(write(root, about.links, plain), "readability", about.title, about.refresh)
        del root
        root = parse(data)  # Locating cut the tree down, and copying it beforehand would slow every page.
    asks = any(_WAITING.search(text_of(each)) for each in islice(root.iter("noscript"), 10))
    prune(root)
    return Extraction(_whole_page(root, about, plain, asks), "raw-html", about.title, about.refresh)


def _whole_page(root: Element, about: Metadata, plain: bool, asks: bool) -> str:
    """`asks` says that a <noscript> asked for JavaScript."""
    words = text_of(root).split(maxsplit=_SHELL_TEXT)
    shell = about.scripted and (_is_shell(root, " ".join(words)) or (asks and _has_only_links(root, words)))
    if shell or not words:
        prepend(root, "p", about.description)
        if first(root, "h1") is None:
            prepend(root, "h1", about.title)
    text = write(root, about.links, plain)
    return f"{text}\n\n{NEEDS_JAVASCRIPT}".lstrip() if shell else text


def _has_only_links(root: Element, words: list[str]) -> bool:
    return len(words) <= _SHELL_TEXT and len(" ".join(_UNLINKED(root)).split()) < _FEW_WORDS


def _is_shell(root: Element, text: str) -> bool:
    """Whether all that the page shows is a place for a script to fill."""
    return not text or (len(text) <= _SHELL_TEXT and bool(_WAITING.search(text) or _EMPTY_MOUNTS(root)))
