"""Code blocks: the text that a person would copy, and its language."""

import re
from functools import lru_cache
from itertools import accumulate, islice

from lxml import etree

from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.html.clean.normalize import APART
from fetchward_worker.extract.html.tree import BLOCKS, Element, anchor_name, first, text_of, words

PREFORMATTED = words("listing plaintext pre xmp")

# As highlighters name their parts.
_GUTTER = re.compile(
    r"(?:^|\s)(?:linenos?|linenodiv|lnt?|gutter|rouge-gutter|line-?number|line-numbers-wrapper|line-numbers-rows|line-num|blob-num"
    r"|hljs-ln-numbers|crayon-nums|select-none|react-syntax-highlighter-line-number)(?:\s|$)"
)
_TOOLBAR = re.compile(r"(?:^|\s)(?:copy-?(?:btn|button|code)|buttons|toolbar)(?:\s|$)")
_LETTER = re.compile(r"[^\d\s.:|]")
_LINE = re.compile(r"(?:^|\s)(?:line|code-line|token-line|cm-line)(?:\s|$)")
_LINES = BLOCKS - {"td"}
_ROWS = words("table tbody tr")
_LAYOUT_TAGS = BLOCKS | {"br", "button", APART}
_CLASSES = etree.XPath("descendant::*/@class", smart_strings=False)
_HAS_ANCHORS = etree.XPath("boolean(descendant::*/@id | descendant::a/@name)")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight-source|highlight|src)-|brush:\s*|sourceCode\s+|hljs\s+(?!language-))"
    r"([\w+#.-]{1,30})(?:[\s;]|$)"
)
_WORD = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = words("default none nohighlight plain plaintext text undefined")
_BARE_LANGUAGES = words("bash c console cpp css go html java javascript js json python ruby rust sh shell sql xml yaml")
_BACKTICKS = re.compile(r"```+")


def is_gutter(element: Element) -> bool:
    """Whether an element holds line numbers. Some highlighters give such a class to a whole line of code."""
    following = element.getnext() if element.tag == "td" and len(element) == 1 and element[0].tag == "pre" else None
    if _GUTTER.search(element.get("class", "")):
        return not _LETTER.search(text_of(element))
    return following is not None and following.find("pre") is not None and _counts_lines(text_of(element))


def _counts_lines(text: str) -> bool:
    """Whether numbers count up, one to a line. Others are data, such as a program's input beside its output."""
    lines = [line.strip(" .:|") for line in text.strip().split("\n", 50)[:50]]
    start = int(lines[0]) if len(lines) > 1 and lines[0].isdecimal() and len(lines[0]) < 9 else 1
    return all(line.lstrip("0") == str(number) for number, line in enumerate(lines, start))


def code_text(block: Element) -> str:
    return read_code(block)[0]


def read_code(block: Element) -> tuple[str, list[tuple[int, str]]]:
    """The code, without line numbers or buttons, and each id in it with the index of its line."""
    text, names = (text_of(block), []) if _is_only_coloured(block) else _Lines(block).read()
    text = visible(text.replace("\xa0", " ").replace("\r", "\n"))
    code = text.lstrip("\n")
    blank_lines = len(text) - len(code)
    return code.rstrip(), [(max(line - blank_lines, 0), name) for line, name in names]


def _is_only_coloured(block: Element) -> bool:
    """Whether the markup in a block adds nothing to its text. That is so of most, and saves a walk."""
    if not len(block):
        return True
    if block.tag in _ROWS or first(block, *_LAYOUT_TAGS) is not None or _HAS_ANCHORS(block):
        return False
    names = " ".join(set(_CLASSES(block)))
    return not ("line" in names or _GUTTER.search(names) or _TOOLBAR.search(names))


class _Lines:
    """Reads a block whose lines are made by its markup."""

    def __init__(self, block: Element) -> None:
        self._block = block
        self._parts = ["\n"]  # So that there is always a last character.
        self._line_starts: list[int | None] = []  # For each open line, its place in the parts. None if it was skipped.
        self._names: list[tuple[int, str]] = []  # Each with its place in the parts.

    def read(self) -> tuple[str, list[tuple[int, str]]]:
        block = self._block
        self._add_text(block)
        walk = etree.iterwalk(block, events=("start", "end"))
        for event, element in walk:
            if element is block:
                continue
            if event == "end":
                self._leave(element)
            elif not _is_control(element):
                self._enter(element)
            else:
                walk.skip_subtree()
                self._names += ((len(self._parts), name) for name in map(anchor_name, element.iter()) if name)
                if element.tag in _LINES:
                    self._line_starts.append(None)
        lines = list(accumulate((part.count("\n") for part in self._parts), initial=0)) if self._names else []
        return "".join(self._parts), [(lines[place], name) for place, name in self._names]

    def _enter(self, element: Element) -> None:
        if (tag := element.tag) in _LINES:
            self._end_line()
            self._line_starts.append(len(self._parts))
        elif tag == "br" and not _follows_placeholder(element):
            self._parts.append("\n")
        if name := anchor_name(element):
            self._names.append((len(self._parts), name))
        self._add_text(element)

    def _add_text(self, element: Element) -> None:
        if (text := element.text) and not (text.isspace() and element.tag in _ROWS):
            self._parts.append(text)

    def _leave(self, element: Element) -> None:
        tag, tail = element.tag, element.tail
        if tag in _LINES:
            start = self._line_starts.pop()
            if start == len(self._parts) and (tag in ("tr", "li") or _LINE.search(element.get("class", ""))):
                self._parts.append("\n")  # A blank line.
            elif start is not None:
                self._end_line()
        elif not tail and "line" in element.get(b"class", "") and _is_line(element):
            if len(element) or element.text:
                self._end_line()
            else:
                self._parts.append("\n")
        elif not tail and tag == APART and element.getnext() is not None and _is_outermost(element):
            self._end_line()
        if tail and not (tag in BLOCKS and tail.isspace()):  # That is the source's own layout, between lines.
            self._parts.append(tail)

    def _end_line(self) -> None:
        if self._parts[-1][-1] != "\n":
            self._parts.append("\n")


def _is_control(element: Element) -> bool:
    """Whether an element is a button, a toolbar or line numbers."""
    if element.tag == "button":
        return True
    names = element.get(b"class")
    return bool(names and _may_be_control(names) and (_TOOLBAR.search(names) or is_gutter(element)))


@lru_cache(maxsize=256)
def _may_be_control(names: str) -> bool:
    return bool(_GUTTER.search(names) or _TOOLBAR.search(names))


def _follows_placeholder(line_break: Element) -> bool:
    """Prism's React renderer props an empty line open with a newline, and Docusaurus then adds a <br>."""
    before = line_break.getprevious()
    return before is not None and before.text == "\n" and not before.tail and "inline-block" in before.get("style", "")


def _is_outermost(element: Element) -> bool:
    return any(parent.tag in ("pre", "code") for parent in islice(element.iterancestors(), 1))


def _is_line(element: Element) -> bool:
    """Whether CSS puts this span on a line of its own."""
    following = element.getnext()
    return following is not None and all(_LINE.search(each.get("class", "")) for each in (element, following))


def language(block: Element) -> str:
    """The language that the block, its <code> or its nearest wrappers name."""
    for element in (*islice(block.iterchildren("code"), 1), block, *islice(block.iterancestors(), 2)):
        classes = element.get("class", "")[:500]
        named = _LANGUAGE.search(classes)
        name = element.get("data-lang") or element.get("data-language") or (named and named[1])
        if not name and element.tag in ("pre", "code"):
            name = min(_BARE_LANGUAGES.intersection([*classes.split(), element.get("lang")]), default=None)
        if name and name.isascii() and _WORD.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return ""


def fence(code: str, language: str) -> str:
    """A fenced block that nothing in the code can close."""
    bar = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(code)), default=3)
    return f"{bar}{language}\n{code}\n{bar}"
