"""Code blocks: the text that a person would copy, and its language."""

import re
from itertools import compress, islice

from lxml import etree

from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.tree import BLOCKS, HEADINGS, Element, attribute, words

PREFORMATTED = words("listing plaintext pre xmp")

# Line numbers and toolbars, as highlighters name them.
_GUTTER = re.compile(
    r"(?:^|\s)(?:linenos?|linenodiv|lnt?|gutter|rouge-gutter|line-?number|line-numbers-rows|line-num|blob-num"
    r"|hljs-ln-numbers|crayon-nums|react-syntax-highlighter-line-number|copy-?(?:btn|button|code)|tooltip)(?:\s|$)"
)
_LINE = re.compile(r"(?:^|\s)(?:line|code-line|token-line|cm-line)(?:\s|$)")
_CODE_BOXES = words("fragment cm-content CodeMirror-code")  # Doxygen, CodeMirror.
_PRESERVES = re.compile(r"white-space:\s*pre\s*(?:;|$)")
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight-source|highlight|src)-|brush:\s*|sourceCode\s+|hljs\s+(?!language-))"
    r"([\w+#.-]{1,30})(?:[\s;]|$)"
)
_WORD = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = words("default none nohighlight plain plaintext text undefined")
_BARE_LANGUAGES = words("bash c console cpp css go html java javascript js json python ruby rust sh shell sql xml yaml")
_BACKTICKS = re.compile(r"```+")


def mark_code_blocks(root: Element) -> None:
    """Make a <pre> of each <div> or <code> that is laid out as one."""
    divs = list(root.iter("div"))
    for box in compress(divs, map(_CODE_BOXES.__contains__, attribute(divs, b"class"))):
        if any("line" in each.get("class", "") for each in box.iterchildren("div")):
            box.tag = "pre"
    for box in compress(divs, attribute(divs, b"style")):
        if "monospace" in (style := box.get("style", "")) and _PRESERVES.search(style):  # Pasted from an editor.
            box.tag = "pre"
    for code in list(root.iter("code")):
        parent = code.getparent()
        lines = len(code) > 1 and next(code.iterchildren("br", "div"), None) is not None
        if lines and parent is not None and parent.tag not in ("pre", "td", "th", "dt", *HEADINGS):
            code.tag = "pre"


def is_gutter(element: Element) -> bool:
    return bool(_GUTTER.search(element.get("class", "")))


def code_text(block: Element) -> str:
    """The code, without line numbers or buttons, and with a newline wherever the markup starts a line."""
    parts = ["\n"]
    gutters: dict[str | None, bool] = {None: False}
    walk = etree.iterwalk(block, events=("start", "end"))
    for event, element in walk:
        tag, name = element.tag, element.get("class")
        if event == "start":
            if name not in gutters:
                gutters[name] = is_gutter(element)
            if (gutters[name] or tag == "button") and element is not block:
                walk.skip_subtree()
                continue
            if tag == "br" or (tag in BLOCKS and tag != "td" and parts[-1][-1] != "\n"):
                parts.append("\n")
            if text := element.text:
                parts.append(text)
            elif tag == "div" and not len(element) and name and _LINE.search(name):
                parts.append("\n")
        elif element is not block:
            tail = element.tail
            if tag in BLOCKS and tag != "td":
                parts += ["\n"] * (parts[-1][-1] != "\n" and not gutters[name])
                tail = tail if tail and not tail.isspace() else None  # The source's own layout, between lines.
            elif name and not tail and "line" in name and parts[-1][-1] != "\n" and _is_line(element):
                parts.append("\n")
            if tail:
                parts.append(tail)
    return visible("".join(parts).replace("\xa0", " ").replace("\r", "\n")).lstrip("\n").rstrip()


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
