"""Code in all the markup that pages use for it, made a <pre> that holds nothing else."""

import re
from itertools import islice
from urllib.parse import unquote

from lxml import etree

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.clean.code_tables import rewrite_code_table
from fetchward_worker.extract.html.clean.gutters import drop_line_numbers
from fetchward_worker.extract.html.tree import HEADINGS, Element, discard, first, text_of, words

_EDITORS = words("CodeMirror-code ace_text-layer react-code-lines view-lines")
_BOXES_OF_LINES = words("cm-content crayon-pre fragment")  # CodeMirror 6, Crayon, Doxygen.
_NAMED_AS_CODE = words(
    "code code-block code-sample code-snippet code_block codeBlock codeblock codehilite console highlight hljs "
    "prettyprint programlisting shiki source-code sourceCode sourcecode terminal w3-code whitespace-pre font-mono"
)
_DIFFS = words("diff diff-body diff-grid diff-view")
CLASSES = _EDITORS | _BOXES_OF_LINES | _NAMED_AS_CODE | _DIFFS | {"syntaxhighlighter"}
# A name that a build tool has added to, as in `CodeBlock_root__x1`, or that gives the language.
MADE_UP_NAME = re.compile(
    r"[cC]ode-?[bB]lock|language-(?:bash|c|cpp|css|go|java\w*|js|json|python|ruby|rust|sh|sql|ya?ml)\b"
)

_LINE = re.compile(r"\bline\b")
_PRESERVES = re.compile(r"white-space:\s*pre(-wrap)?\s*(?:[;!]|$)")
_WRAPPED_IN_SOURCE = re.compile(r"\n[ \t]")
_NOT_IN_CODE = HEADINGS | words("img ol p pre table textarea ul")
_NO_CODE_BLOCK = HEADINGS | words("dt pre td th")
_LABEL = re.compile(
    r"(?<![a-z])(?:caption|file-?name|head(?:er|ing)?|label|lang(?:uage)?(?:-id|-tag)?(?!-)|title)(?![a-z])"
)
_COPY = re.compile(r"\s*+Copy(?: code| to clipboard)?\s*+", re.IGNORECASE)
_LANGUAGE_NAME = re.compile(r"[a-z][a-z0-9+#]{0,11}")
_MESSAGES = words("error meta-line tag-line twoslash-meta-line twoslash-tag-line")
_MAX_LABEL = 120
_MAX_BOX = 20_000  # Elements in a box that may turn out not to be code.


def normalize_code(
    found: dict[object, list[Element]], classed: list[tuple[Element, list[str]]], styled: list[tuple[Element, str]]
) -> None:
    """Each argument has elements: by tag, with their classes, and with their styles."""
    blocks = found["pre"]
    boxes = [each for each, classes in classed if _is_named_code(each, classes)]
    boxes += [each for each, style in styled if "white-space" in style and _is_styled_code(each, style)]
    for box in boxes:
        box.tag = "pre"
    for table in reversed(found["table"]):
        rewrite_code_table(table)
    for code in found["code"]:
        if _stands_alone_with_lines(code):
            code.tag = "pre"
            boxes.append(code)
    for block in (*blocks, *boxes):
        if block.tag == "pre" and next(block.iterancestors("pre"), None) is None:
            if len(block):
                _move_label_out(block)
                _drop_copy_link(block)
                _rewrite_directory_index(block)
            if "twoslash" in block.get(b"class", ""):
                _comment_out_messages(block)
            drop_line_numbers(block)
    for area in found["textarea"][:50]:
        _drop_editors_copy(area)


def _is_named_code(element: Element, classes: list[str]) -> bool:
    if element.tag != "div" and not (element.tag == "p" and "code" in classes):
        return False
    if CLASSES.isdisjoint(classes):
        return any(map(MADE_UP_NAME.match, classes)) and _has_lines_of_its_own(element)
    if not _EDITORS.isdisjoint(classes):
        return True
    if not _BOXES_OF_LINES.isdisjoint(classes):
        return any(_LINE.search(each.get("class", "")) for each in element.iterchildren("div"))
    if "syntaxhighlighter" in classes:
        return element.find("table") is not None
    if not _DIFFS.isdisjoint(classes) and _NAMED_AS_CODE.isdisjoint(classes):
        return _has_a_box_for_each_line(element)
    is_vague = _NAMED_AS_CODE.intersection(classes) <= {"highlight", "font-mono"}  # Prose has these too.
    if is_vague and not (element.get("data-lang") or "whitespace-pre-wrap" in classes):
        return False
    return _has_a_box_for_each_line(element) or _has_lines_of_its_own(element)


def _has_a_box_for_each_line(box: Element) -> bool:
    return (
        len(box) > 1
        and all(each.tag == "div" and _LINE.search(each.get("class", "")) for each in box)
        and not any(each.tag in _NOT_IN_CODE for each in islice(box.iterdescendants(), _MAX_BOX))
    )


def _is_styled_code(element: Element, style: str) -> bool:
    if element.tag != "div" or not (preserves := _PRESERVES.search(style)):
        return False
    if "monospace" in style and not preserves[1]:  # Pasted from an editor.
        return True
    return ("monospace" in style or not preserves[1]) and _has_lines_of_its_own(element)


def _has_lines_of_its_own(box: Element) -> bool:
    """Whether a box has several lines, and is neither a wrapper nor prose that the source has wrapped."""
    if any(each.tag in _NOT_IN_CODE or each.tag == "div" for each in islice(box.iterdescendants(), _MAX_BOX)):
        return False
    text = text_of(box)
    return not _WRAPPED_IN_SOURCE.match(text) and ("\n" in text.strip() or box.find("br") is not None)


def _stands_alone_with_lines(code: Element) -> bool:
    """In a sentence, a newline in code is only how the source was wrapped. In code that stands alone it is meant."""
    if code.tag != "code" or (parent := code.getparent()) is None or parent.tag in _NO_CODE_BLOCK:
        return False
    if len(code) and next(code.iterchildren("br", "div"), None) is not None:
        return True
    if parent.tag not in ("div", "figure", "section", "article") or (code.tail or "").strip():
        return False
    before = code.getprevious()
    leading = parent.text if before is None else before.tail
    return not (leading or "").strip() and first(code, "code") is None and "\n" in text_of(code).strip()


def _move_label_out(block: Element) -> None:
    """A file's name is not the program's first line, so it goes before the block. The fence names the language."""
    box = block
    while len(box) == 1 and box[0].tag == "div" and not (box.text or "").strip():
        box = box[0]
    if len(box) < 2 or (box.text or "").strip() or not _is_label(label := box[0]):
        return
    for button in list(label.iter("button")):
        discard(button)
    text = one_line(text_of(label))
    is_declared = any(f"-{text.lower()}" in code.get("class", "") for code in islice(block.iter("code"), 1))
    if _LANGUAGE_NAME.fullmatch(text.lower() if is_declared else text):
        block.set("data-label", text)
    elif block.getparent() is not None:
        block.addprevious(caption := etree.Element("p"))
        caption.text = text
    discard(label)


def _drop_copy_link(block: Element) -> None:
    """Not every Copy button is a <button>."""
    for each in (block[-1], block[0]) if 1 < len(block) < 5 and block.find("code") is not None else ():
        if each.tag != "code" and _COPY.fullmatch(text_of(each)):
            discard(each, in_place=True)


def _is_label(element: Element) -> bool:
    precedes_code = any(
        each.tag == "code" or first(each, "code") is not None for each in islice(element.itersiblings(), 3)
    )
    if element.tag == "code" or not (precedes_code or element.tag in ("div", "figcaption", "header")):
        return False
    is_named = _LABEL.search(element.get("class", "").lower()) or element.tag in ("figcaption", "header")
    is_named = is_named or (precedes_code and _names_the_language(element))
    if not (is_named or (precedes_code and element.tag == "div" and not _LINE.search(element.get("class", "")))):
        return False
    text = text_of(element).strip()
    return len(text) <= _MAX_LABEL and any(map(str.isalpha, text)) and bool(is_named or first(element, "code") is None)


def _names_the_language(label: Element) -> bool:
    code = label.getnext()
    return code is not None and f"language-{(label.text or '').strip().lower()}" in code.get("class", "").split()


def _comment_out_messages(block: Element) -> None:
    """Twoslash shows TypeScript's errors and types between the lines."""
    for each in reversed(list(block.iter("div", "span"))):
        classes = each.get("class", "").split()
        if "error-behind" in classes:  # A copy that holds the place open.
            discard(each)
        elif each.tag == "div" and not _MESSAGES.isdisjoint(classes):
            text = one_line(" ".join(each.itertext()))
            each.clear(keep_tail=True)
            each.text = f"// {text}" if text else None


def _rewrite_directory_index(block: Element) -> None:
    """Web servers list a folder in a <pre>, with names cut short. A code block would lose their links."""
    if any(each.tag not in ("a", "hr", "img") or len(each) for each in block):
        return
    links = block.findall("a")
    files = [link for link in links if _names_its_file(link)]
    if not files or len(files) < len(links) - 5 or len(files) < text_of(block).strip().count("\n") - 1:
        return  # The rest are the parent folder and the columns' titles.
    if "\n" not in text_of(block).strip():
        return
    block.tag = "div"
    for each in list(block):
        if each.tag != "a":
            discard(each)
        elif "\n" in (each.tail or ""):
            each.addnext(etree.Element("br"))


def _names_its_file(link: Element) -> bool:
    name, href = (link.text or "").strip(), unquote(link.get("href", "")).removeprefix("./")
    return bool(name) and (href.startswith(name[:-3]) if name.endswith("..>") else href.strip("/") == name.strip("/"))


def _drop_editors_copy(area: Element) -> None:
    """An editor lays a <textarea> over its coloured lines, and may draw only the first of those."""
    if not (text := "".join(text_of(area).split())):
        return
    for box in islice(area.iterancestors(), 3):
        if (block := first(box, "pre")) is not None:
            if (drawn := "".join(text_of(block).split())) and text.startswith(drawn):
                discard(area if text == drawn else block)
            return
