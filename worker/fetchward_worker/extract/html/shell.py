"""Pages that are only a place for a script to fill."""

import re
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.tree import Element, text_of

NEEDS_JAVASCRIPT = "[This page needs JavaScript to show its content.]"

_SHELL_TEXT = 300  # Characters.
_FEW_WORDS = 8
_UNLINKED = etree.XPath("descendant::text()[not(ancestor::a)]", smart_strings=False)
_WAITING = re.compile(r"\b(?:javascript|loading)\b", re.IGNORECASE)
_EMPTY_MOUNTS = etree.XPath(
    "descendant::*[@id='root' or @id='app' or @id='__next' or @id='__nuxt' or self::app-root][not(normalize-space())]"
)


def asks_for_scripts(root: Element) -> bool:
    """Whether a <noscript> does. Cleaning removes those, so this comes first."""
    return any(_WAITING.search(text_of(each)) for each in islice(root.iter("noscript"), 10))


def is_shell(root: Element, asks: bool) -> bool:
    words = text_of(root).split(maxsplit=_SHELL_TEXT)
    text = " ".join(words)
    if not text or (len(text) <= _SHELL_TEXT and (_WAITING.search(text) or _EMPTY_MOUNTS(root))):
        return True
    return asks and len(words) <= _SHELL_TEXT and len(" ".join(_UNLINKED(root)).split()) < _FEW_WORDS
