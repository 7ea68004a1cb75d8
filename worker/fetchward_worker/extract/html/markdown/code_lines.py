"""The text of a code block whose markup makes its lines, numbers them, or marks them as added and removed."""

import re
from dataclasses import dataclass, field
from itertools import islice

from lxml import etree

from fetchward_worker.extract.html.clean.diffs import ADDED, MAY_BE_SIGNED, REMOVED, SIGN, sign_of
from fetchward_worker.extract.html.clean.normalize import APART
from fetchward_worker.extract.html.clean.visibility import HIDING_CLASSES
from fetchward_worker.extract.html.tree import BLOCKS, Element, anchor_name, first, text_of, words

# As highlighters name their parts.
_GUTTER = re.compile(
    r"(?:^|\s)(?:linenos?|linenodiv|lnt?|gutter|rouge-gutter|line-?number|line-numbers-wrapper|line-numbers-rows"
    r"|line-num|blob-num|hljs-ln-numbers|crayon-nums|select-none|react-syntax-highlighter-line-number)(?:\s|$)"
)
_TOOLBAR = re.compile(r"(?:^|\s)(?:copy-?(?:btn|button|code)|buttons|toolbar)(?:\s|$)")
_HOVER = re.compile(
    r"(?:hover-?card|hover|popover|popup|tooltip|(?<![a-z])tip)(?:[-_]*+(body|box|card|content|docs|info|text))?(?!\S)"
)
_MAY_BE_SPECIAL = re.compile(
    "|".join([_GUTTER.pattern, _TOOLBAR.pattern, _HOVER.pattern, MAY_BE_SIGNED.pattern, "line", "hover:"])
)
_LETTER = re.compile(r"[^\d\s.:|]")
_LINE = re.compile(r"(?:^|\s)(?:line|code-line|token-line|cm-line|ec-line|react-code-text)(?:\s|$)")
_LINES = BLOCKS - {"td"}
_ROWS = words("table tbody tr")
_SPECIAL_TAGS = BLOCKS | words("br button del ins s strike") | {APART}
_CLASSES = etree.XPath("descendant::*/@class", smart_strings=False)
_HAS_OTHER_ATTRIBUTES = etree.XPath("count(descendant::*/@*) > count(descendant::*/@class)")
_HAS_SPECIAL_ATTRIBUTES = etree.XPath(
    "boolean(descendant::*/@id | descendant::a/@name | descendant::*/@role | descendant::*/@popover"
    f" | descendant::*/@{SIGN} | descendant::*/@data-diff-type)"
)
_LEADING_SIGNS = ("", "+", "-", "$", ">")


@dataclass(slots=True)
class Line:
    pieces: list[tuple[str, str | None]] = field(default_factory=list)  # Each with its sign in a diff.
    names: list[str] = field(default_factory=list)
    sign: str | None = None  # Of the markup around all of it, which matters if it is blank.

    def text(self, without: str = "") -> str:
        return "".join([text for text, sign in self.pieces if sign != without])

    def signs(self) -> set[str | None]:
        return {sign for text, sign in self.pieces if not text.isspace()} or {self.sign}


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


def is_only_coloured(block: Element) -> bool:
    """Whether the markup in a block adds nothing to its text. That is so of most, and saves a walk."""
    if not len(block):
        return True
    if first(block, *_SPECIAL_TAGS) is not None or _MAY_BE_SPECIAL.search(" ".join(set(_CLASSES(block))).lower()):
        return False
    return not (_HAS_OTHER_ATTRIBUTES(block) and _HAS_SPECIAL_ATTRIBUTES(block))


class LineReader:
    def __init__(self, block: Element) -> None:
        self._block = block
        self._lines = [Line()]
        self._starts: list[int] = []  # For each open element that is a line, how many lines there were before it.
        self._sign: str | None = None
        self._signed: Element | None = None  # The element that gives that sign.
        self._plain_classes = {""}

    def read(self) -> list[Line]:
        block = self._block
        self._add(block.text)
        walk = etree.iterwalk(block, events=("start", "end"))
        skipped = None
        for event, element in walk:
            if element is block:
                continue
            if event == "end":
                self._leave(element, was_skipped=element is skipped)
            elif self._is_token(element):
                self._add(element.text)
            elif not _is_control(element):
                self._enter(element)
            else:
                walk.skip_subtree()
                skipped = element
                self._lines[-1].names += filter(None, map(anchor_name, element.iter()))
        return self._lines

    def _is_token(self, element: Element) -> bool:
        """Whether it only gives its text a colour, as nearly all do."""
        if element.tag != "span" or len(names := element.keys()) != 1 or names[0] not in ("class", "style"):
            return False
        if (classes := element.get(b"class", "")) not in self._plain_classes:
            if _MAY_BE_SPECIAL.search(classes.lower()):
                return False
            self._plain_classes.add(classes)
        return True

    def _enter(self, element: Element) -> None:
        if (tag := element.tag) in _LINES:
            if not (self._starts and self._holds_only_a_sign()):
                self._end_line()
            self._starts.append(len(self._lines))
        elif tag == "br" and not _follows_placeholder(element):
            self._break()
        if self._sign is None and (sign := sign_of(element, starts_line=not self._lines[-1].pieces)):
            self._sign, self._signed = sign, element
            if not self._lines[-1].pieces:
                self._lines[-1].sign = sign
        if name := anchor_name(element):
            self._lines[-1].names.append(name)
        if (text := element.text) and not (tag in _ROWS and text.isspace()):
            self._add(text)

    def _leave(self, element: Element, was_skipped: bool) -> None:
        tag, tail = element.tag, element.tail
        if tag in _LINES and not was_skipped:
            is_blank = self._starts.pop() == len(self._lines) and not self._lines[-1].pieces
            if is_blank and (tag in ("tr", "li") or _LINE.search(element.get("class", ""))):
                self._break()
            else:
                self._end_line()
        elif not tail and "line" in element.get(b"class", "") and _is_line(element):
            if text_of(element) or first(element, "br") is not None:
                self._end_line()
            else:
                self._break()
        elif not tail and tag == APART and element.getnext() is not None and _is_outermost(element):
            self._end_line()
        if element is self._signed:
            self._sign = self._signed = None
        if tail and not (tag in BLOCKS and tail.isspace()):  # That is the source's own layout, between lines.
            self._add(tail)

    def _holds_only_a_sign(self) -> bool:
        """A diff's sign or a prompt stands in a column of its own, beside its line."""
        pieces = self._lines[-1].pieces
        return (
            len(pieces) == 1
            and pieces[0][0].removesuffix(" ") in _LEADING_SIGNS
            and self._starts[-1] == len(self._lines)
        )

    def _add(self, text: str | None) -> None:
        if not text:
            return
        if "\n" not in text and "\r" not in text:
            self._lines[-1].pieces.append((text, self._sign))
            return
        for at, piece in enumerate(text.replace("\r", "\n").split("\n")):
            if at:
                self._break()
            self._add(piece)

    def _break(self) -> None:
        self._lines[-1].sign = self._lines[-1].sign or self._sign
        self._lines.append(Line())

    def _end_line(self) -> None:
        if self._lines[-1].pieces:
            self._break()


def as_diff(lines: list[Line], language: str) -> list[tuple[str, list[str]]] | None:
    """Each line with its sign and its names. None if no line is marked."""
    marked = [(line, sign) for line in lines for sign in line.signs() if sign]
    if not marked:
        return None
    is_signed = all(line.text().lstrip(" ")[:1].replace("−", "-") == sign for line, sign in marked)
    # Removed lines alone that start with a dash could be the items of a list in YAML.
    is_patch = language in ("diff", "patch") or any(line.text().startswith("@@ ") for line in lines)
    if is_signed and (is_patch or any(sign == ADDED for _, sign in marked)):
        return [(line.text(), line.names) for line in lines]
    diff = []
    for line in lines:
        if (signs := line.signs()) == {None}:
            text = line.text()
            diff.append((text if not text or text.startswith("@@ ") else f" {text}", line.names))
            continue
        for sign, other in ((REMOVED, ADDED), (ADDED, REMOVED)):  # A change within a line is two lines.
            if signs != {other}:
                diff.append((sign + line.text(without=other), line.names))
    return diff


def _is_control(element: Element) -> bool:
    """Whether an element is a button, a toolbar, line numbers or what shows only under the pointer."""
    if element.tag == "button" or element.get(b"role") == "tooltip" or element.get(b"popover") is not None:
        return True
    if not (classes := element.get(b"class")):
        return False
    if "hover:" in classes and not HIDING_CLASSES.isdisjoint(classes.split()):
        return True
    if hover := _HOVER.search(classes.lower()):  # A bare `tooltip` may be the word that has one.
        parent = element.getparent()
        return bool(hover[1]) or (parent is not None and _holds_word_and_card(parent, element))
    return bool(_TOOLBAR.search(classes) or (_GUTTER.search(classes) and is_gutter(element)))


def _holds_word_and_card(parent: Element, card: Element) -> bool:
    is_named = re.search(r"hover|popover|popup|tip", parent.get("class", ""))
    has_word = parent.text or card.tail or card.getprevious() is not None or card.getnext() is not None
    return bool(is_named and parent.tag not in ("pre", "code") and has_word)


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
