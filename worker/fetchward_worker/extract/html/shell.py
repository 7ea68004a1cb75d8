"""Shells: pages that are only a place for a script to fill."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.locate.landmarks import BOILERPLATE_ROLES
from fetchward_worker.extract.html.tree import HEADINGS, Element, ancestors, first, text_of, words

_LITTLE_TEXT, _FEW_SENTENCES = 300, 200  # Characters.
_FEW_WORDS = 8
_SCRIPT_TYPE = re.compile(r"|module|(?:text|application)/(?:x-)?(?:java|ecma|j)script|\w+-(?:text/javascript|module)")
_WAITING = re.compile(
    r"(?:laden|lädt|chargement|cargando|carregando|caricamento|загрузка|加载中|読み込み中) ?(?:\.\.\.|…)|"
    r"^\{\{ ?[\w.]++ ?\}\}|"  # A template that is yet to be filled in.
    r"(?<!for )\bloading\b(?:\W*$|[\w ]{0,30}(?:\.\.\.|…))|\bplease wait\b|"
    r"\b(?:enabl|requir|need|turn on|without|activ)[^.]{0,30}javascript|javascript[^.]{0,30}(?:abled|required|needed)",
    re.IGNORECASE,
)
_COUNTER = re.compile(
    r"google-?analytics|googletagmanager|\bgtag\(|\bfbq\(|\b_[gp]aq\b|plausible|matomo|piwik|umami|usefathom|goatcounter"
    r"|gc\.zgo\.at|cloudflareinsights|simpleanalytics|statcounter|clarity\.ms|hotjar|/email-decode|/_vercel/insights"
    r"|/analytics(?:\.min)?\.js"
)
_WRITES = re.compile(r"inner[HT]|textContent|\.write|\.append\(|fetch\(|import|location(?:\.href)? ?=|\.replace\(")
_SNIPPET = 1500  # Characters.
_EMPTY_MOUNTS = etree.XPath(
    "descendant::*[self::app-root or @id = 'root' or @id = 'app' or @id = '__next' or @id = '__nuxt'"
    " or @id = '___gatsby' or @id = 'app-root' or @id = 'react-root' or @id = 'swagger-ui'][position() < 10]"
    "[not(descendant::text()[normalize-space()][1])][not(ancestor::aside | ancestor::footer | ancestor::header)]"
)
_PICTURES = etree.XPath("descendant::img[not(ancestor::nav | ancestor::header | ancestor::footer)][1]")
_SHOWN_UNDER_A_TITLE = etree.XPath(
    "descendant::h1[1]/following::*[self::iframe or self::img[@alt != '']][not(ancestor::footer | ancestor::aside)][1]"
)
_MAIN = etree.XPath("descendant::*[self::main or @role = 'main'][1]")
_FRAME_TAGS = words("aside dialog footer header nav")
_FRAME_ROLES = BOILERPLATE_ROLES | {"complementary"}
_FRAME_NAME = re.compile(
    r"(?:^| )(?:site-|page-|left-|right-)?(?:footer|sidebar|rail|navbar|menu|(?:cookie|consent)[\w-]*)(?: |$)"
)


def runs_scripts(root: Element) -> bool:
    """Whether a browser would run any script that may bring text. Cleaning removes them, so this comes first."""
    return any(
        _SCRIPT_TYPE.fullmatch(script.get("type", "").partition(";")[0].strip().lower())
        and (script.get("src") or (script.text or "").strip())
        and next(script.iterancestors("noscript", "template"), None) is None
        and not _counts_visitors(script)
        for script in root.iter("script")
    )


def _counts_visitors(script: Element) -> bool:
    source = script.get("src") or script.text or ""
    return len(source) < _SNIPPET and bool(_COUNTER.search(source)) and not _WRITES.search(source)


def asks_for_scripts(root: Element) -> bool:
    """Whether a <noscript> does. This too comes before cleaning."""
    return any("javascript" in text_of(each).lower() for each in islice(root.iter("noscript"), 10))


class Contents:
    """What a cleaned page has to show, apart from what stands around it."""

    def __init__(self, root: Element) -> None:
        self._root = root
        self._holders = ancestors(root.iter("main", "h1"))  # A menu that lacks its end tag holds the page.
        self._own = _little_text(root, lambda element: element.tag == "a" or self._is_frame(element))

    def are_few(self) -> bool:
        """Whether there is next to no text outside the menus and the footer."""
        if self._own is None or (text := _little_text(self._root, self._is_menu_or_footer)) is None:
            return False
        # A few sentences beside a picture are a finished page, such as a product's front page.
        return len(text) < _FEW_SENTENCES or first(self._root, "h1") is None or not _PICTURES(self._root)

    def are_to_come(self, asks_for_scripts: bool) -> bool:
        """Whether the page shows that its main part is still to be filled, however much stands around that part."""
        if self._own is None:
            return False
        if _EMPTY_MOUNTS(self._root) or any(map(self._has_only_headings, _MAIN(self._root))):
            return True
        if _little_text(self._root, self._is_frame) is None:  # Its content is links.
            return False
        is_waiting = _WAITING.search(self._own) or (asks_for_scripts and len(self._own.split()) < _FEW_WORDS)
        return bool(is_waiting) or self._has_only_headings(self._root)

    def frame(self) -> list[Element]:
        """What stands around the main part: sidebars, menus, notices and footers."""
        return list(filter(self._is_frame, self._root.iter()))

    def _is_menu_or_footer(self, element: Element) -> bool:
        is_marked = element.tag in ("nav", "footer") or element.get("role") in ("navigation", "contentinfo")
        return is_marked and element not in self._holders

    def _is_frame(self, element: Element) -> bool:
        is_marked = (
            element.tag in _FRAME_TAGS
            or element.get("role") in _FRAME_ROLES
            or (element.tag == "div" and _FRAME_NAME.search(f"{element.get('id', '')} {element.get('class', '')}"))
        )
        return bool(is_marked) and element not in self._holders

    def _has_only_headings(self, top: Element) -> bool:
        if any(_texts(top, lambda element: element.tag in HEADINGS or self._is_frame(element))):
            return False
        return not _SHOWN_UNDER_A_TITLE(top)


def _little_text(root: Element, skip: Callable[[Element], bool]) -> str | None:
    """The text outside some elements, or None as soon as there is more than a little."""
    found = ""
    for text in _texts(root, skip):
        found += " ".join(text.split(maxsplit=_LITTLE_TEXT)) + " "
        if len(found) > _LITTLE_TEXT:
            return None
    return found


def _texts(top: Element, skip: Callable[[Element], bool]) -> Iterator[str]:
    walk = etree.iterwalk(top, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            text = None if element is top else element.tail
        elif (len(element) or element.text) and skip(element):
            walk.skip_subtree()
            continue
        else:
            text = element.text
        if text and not text.isspace():
            yield text
