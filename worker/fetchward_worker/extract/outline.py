"""The headings of a Markdown text, and the fragments that lead to them."""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from fetchward_worker.conversion import MAX_ANCHOR, MAX_ANCHORS, Extraction
from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.headings import Heading, as_outline

# No repeat below runs past the character that could start its next match, so each pattern takes linear time.
_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*+\r?\n(?!\s)(?s:.*?)^(?:\1|\.\.\.)[ \t]*+\r?$", re.M)
_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_ATX = re.compile(r" {0,3}(#{1,6})(?:[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(?:(=)++|-++)[ \t]*+$")
_FENCE = re.compile(r"( {0,3}(?:(?:[-+*]|\d{1,9}[.)]) {1,4})?)(`{3,}+(?!.*`)|~{3,}+)")
_RAW_HTML = re.compile(r" {0,3}<(?:!--|(pre|script|style|textarea)(?![^\s>]))", re.I)
_RULE = re.compile(r" {0,3}([-*_])[ \t]*+(?:\1[ \t]*+){2,}+$")
_OTHER_BLOCK = re.compile(r" {0,3}(?:[>|]|(?:[-+*]|\d{1,9}[.)])[ \t]|</?[a-zA-Z][^\s<>]*+(?<!:)[^<>]*+>\s*+$)")

_EXPLICIT_ID = re.compile(r"\{:? ?#([^\s{}]++)[^{}]*+\}$")
_HTML_ANCHOR = re.compile(r"""<(?:a|span|div|h[1-6]) (?:id|name)=["']([^"'<>]++)""")
_LINK = re.compile(r"!?(?<!\\)\[((?:[^\[\]\\]|\\.)*+)\](?:\((?:[^()\[]|\([^()\[]*+\))*+\)|\[[^\[\]]*+\])")
_INLINE = re.compile(
    r"\\(?P<escaped>[!-/:-@\[-`{-~])|(?<!`)`++(?P<code>[^`]++)`++|<(?P<url>https?://[^\s<>]++)>"
    r"|(?P<entity>&#?\w{1,8};)|</?(?:a|b|br|code|em|i|img|kbd|small|span|strong|sub|sup)\b[^<>]*+>"
    r"|(?P<mark>\*{1,3}|~~|(?<!\w)_{1,3})(?=[^\s*_~])(?P<stressed>(?:[^*_~]|(?<=[^\W_])_(?=[^\W_]))++)(?<!\s)(?P=mark)"
)
_NOT_IN_SLUG = re.compile(r"[^\w -]")


def with_outline(found: Extraction) -> Extraction:
    """A Markdown text with its outline and its headings' anchors. The anchors that it already has come first."""
    headings: list[Heading] = []
    anchors = dict(found.anchors)
    slugs: list[tuple[str, int]] = []
    for level, written, offset in _headings(found.text):
        if explicit := _EXPLICIT_ID.search(written):
            anchors.setdefault(explicit[1], offset)
            written = written[: explicit.start()]
        words = one_line(_plain(written).replace("\0", ""))
        if len(slugs) < MAX_ANCHORS:
            slugs.append((_slug(words), offset))
        headings.append((level, words, offset))
    for name, offset in _numbered(slugs):
        anchors.setdefault(name, offset)
    for anchor in islice(_HTML_ANCHOR.finditer(found.text), MAX_ANCHORS):
        anchors.setdefault(anchor[1], anchor.start())
    usable = ((name, offset) for name, offset in anchors.items() if 0 < len(name) <= MAX_ANCHOR)
    return replace(found, outline=as_outline(headings), anchors=dict(islice(usable, MAX_ANCHORS)))


def _headings(text: str) -> Iterator[Heading]:
    """Those of the top level of CommonMark, with their words as they are written."""
    front_matter = _FRONT_MATTER.match(text)
    lines = _LINE.finditer(text, front_matter.end() if front_matter else 0)
    paragraph: int | None = None  # Where the open one starts. An underline would make it a heading.
    is_nested = False  # In a list, a quotation, a table or HTML, where an underline is only a rule.
    for found in lines:
        line = found[1]
        if heading := _ATX.match(line):
            yield len(heading[1]), _without_closing_marks(line[heading.end() :]), found.start()
        elif paragraph is not None and (underline := _UNDERLINE.match(line)):
            yield 1 if underline[1] else 2, text[paragraph : found.start()].strip(), paragraph
        elif line.strip() and not _skip_verbatim(line, lines) and not _RULE.match(line):
            if _OTHER_BLOCK.match(line):
                paragraph, is_nested = None, True
            elif paragraph is None and not is_nested and not line.startswith(("    ", "\t")):
                paragraph = found.start()
            continue
        paragraph, is_nested = None, False


def _skip_verbatim(line: str, lines: Iterator[re.Match[str]]) -> bool:
    """If the line opens a fence or a comment, reads on to its end."""
    if fence := _FENCE.match(line):
        indent, marks = len(fence[1]) + 3, fence[2]
        for each in lines:
            bare = each[1].strip()
            if bare.startswith(marks) and not bare.strip(marks[0]) and each[1].index(marks) <= indent:
                break
    elif raw := _RAW_HTML.match(line):
        end = f"</{raw[1].lower()}>" if raw[1] else "-->"
        if end not in line.lower():
            next((each for each in lines if end in each[1].lower()), None)
    else:
        return False
    return True


def _without_closing_marks(written: str) -> str:
    bare = written.rstrip().rstrip("#")
    return (bare if bare[-1:] in ("", " ", "\t") else written).strip()


def _plain(written: str) -> str:
    for _ in range(2):  # A link may hold an image.
        written = _LINK.sub(r"\1", written)
    return _INLINE.sub(_inner_text, written)


def _inner_text(found: re.Match[str]) -> str:
    if found["entity"]:
        return html.unescape(found["entity"])
    if found["stressed"]:
        return _INLINE.sub(_inner_text, found["stressed"])
    return found["escaped"] or found["code"] or found["url"] or ""


def _slug(title: str) -> str:
    """As GitHub makes it. It keeps combining marks, which Python does not count as parts of a word."""
    kept = _NOT_IN_SLUG.sub(lambda each: each[0] if unicodedata.category(each[0])[0] == "M" else "", title.lower())
    return kept.replace(" ", "-")


def _numbered(slugs: list[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    repeats: dict[str, int] = {}
    for slug, offset in slugs:
        name = slug
        while name in repeats:
            repeats[slug] += 1
            name = f"{slug}-{repeats[slug]}"
        repeats[name] = 0
        yield name, offset
