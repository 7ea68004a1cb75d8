"""Code blocks: the text that a person would copy, and its language."""

import re
from dataclasses import dataclass
from itertools import islice

from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.html.markdown.code_lines import LineReader, as_diff, is_only_coloured
from fetchward_worker.extract.html.tree import Element, text_of, words

PREFORMATTED = words("listing plaintext pre xmp")

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight-source|highlight|src)-|brush:\s*|sourceCode\s+|hljs\s+(?!language-))"
    r"([\w+#.-]{1,30})(?:[\s;]|$)"
)
_WORD = re.compile(r"[\w+#.-]{1,30}")
_NO_LANGUAGE = words("default none nohighlight plain plaintext text undefined")
_BARE_LANGUAGES = words("bash c console cpp css go html java javascript js json python ruby rust sh shell sql xml yaml")
_BACKTICKS = re.compile(r"```+")


@dataclass(frozen=True)
class Code:
    text: str
    language: str
    anchors: list[tuple[int, str]]  # Each id within it, with the index of its line.


def read_code(block: Element) -> Code:
    """The code, without line numbers or buttons, and with a newline wherever the markup starts a line."""
    language, anchors = _language(block), []
    if is_only_coloured(block):
        text = text_of(block).replace("\r", "\n")
    else:
        found = LineReader(block).read()
        if lines := as_diff(found, language):
            language = "diff"
        else:
            lines = [(line.text(), line.names) for line in found]
        text = "\n".join([line for line, _ in lines])
        anchors = [(at, name) for at, (_, names) in enumerate(lines) for name in names]
    text = visible(text.replace("\xa0", " "))
    code = text.lstrip("\n")
    blank_lines = len(text) - len(code)
    return Code(code.rstrip(), language, [(max(at - blank_lines, 0), name) for at, name in anchors])


def _language(block: Element) -> str:
    """The language that the block, its <code> or its nearest wrappers name."""
    for element in (*islice(block.iter("code"), 1), block, *islice(block.iterancestors(), 2)):
        classes = element.get("class", "")[:500]
        named = _LANGUAGE.search(classes)
        name = element.get("data-lang") or element.get("data-language") or (named and named[1])
        if not name and element.tag in ("pre", "code"):
            name = min(_BARE_LANGUAGES.intersection([*classes.split(), element.get("lang")]), default=None)
        if name and name.isascii() and _WORD.fullmatch(name):
            return "" if name.lower() in _NO_LANGUAGE else name.lower()
    return label if (label := block.get("data-label", "").lower()).isascii() and _WORD.fullmatch(label) else ""


def fence(code: str, language: str) -> str:
    """A fenced block that nothing in the code can close."""
    bar = "`" * max((len(run) + 1 for run in _BACKTICKS.findall(code)), default=3)
    return f"{bar}{language}\n{code}\n{bar}"
