"""Code blocks: the text that a person would copy, and its language."""

import re
from itertools import islice

from lxml import etree

from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.html.clean.normalize import APART
from fetchward_worker.extract.html.tree import BLOCKS, Element, text_of, words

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
    """The code, without line numbers or buttons, and with a newline wherever the markup starts a line."""
    parts = ["\n"]
    suspects: dict[str | None, bool] = {None: False}
    line_starts: list[int] = []
    walk = etree.iterwalk(block, events=("start", "end"))
    for event, element in walk:
        tag, name = element.tag, element.get(b"class")
        is_line = tag in _LINES and element is not block
        if event == "start":
            if name not in suspects:
                suspects[name] = bool(name and (_GUTTER.search(name) or _TOOLBAR.search(name)))
            if (suspects[name] or tag == "button") and element is not block and _is_apparatus(element):
                walk.skip_subtree()
                line_starts += [-1] * is_line
                continue
            if (tag == "br" and not _follows_placeholder(element)) or (is_line and parts[-1][-1] != "\n"):
                parts.append("\n")
            line_starts += [len(parts)] * is_line
            text = element.text
            if text and (tag not in _ROWS or not text.isspace()):
                parts.append(text)
        elif element is not block:
            text = element.tail
            if is_line:
                start = line_starts.pop()
                blank = start == len(parts) and (tag in ("tr", "li") or bool(name and _LINE.search(name)))
                parts += ["\n"] * (blank or (start >= 0 and parts[-1][-1] != "\n"))
            elif name and not text and "line" in name and _is_line(element):
                parts += ["\n"] * (parts[-1][-1] != "\n" or not (len(element) or element.text))
            elif tag == APART and not text and element.getnext() is not None:
                parts += ["\n"] * (parts[-1][-1] != "\n" and _is_outermost(element))
            if text and not ((is_line or tag == "td") and text.isspace()):  # The source's own layout, between lines.
                parts.append(text)
    return visible("".join(parts).replace("\xa0", " ").replace("\r", "\n")).lstrip("\n").rstrip()


def _is_apparatus(element: Element) -> bool:
    return element.tag == "button" or bool(_TOOLBAR.search(element.get("class", ""))) or is_gutter(element)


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
