"""`extractor = "readability"`: readability-lxml picks the article and markdownify writes it, from a cleaned page.

The default extractor still reads the page first. It gives the metadata, and its text stands where there is no article
to pick, or where the two libraries would cut the page short or take quadratic time.
"""

import re
from typing import Any

from lxml import etree
from markdownify import ATX, MarkdownConverter
from msgspec.structs import replace
from readability import Document
from readability.readability import Unparseable

from fetchward_policy import HTML
from fetchward_worker.conversion import MAX_ANCHORS, Extraction, Source
from fetchward_worker.extract.characters import one_line, visible
from fetchward_worker.extract.decoding import decode
from fetchward_worker.extract.html import page
from fetchward_worker.extract.html.clean.normalize import APART
from fetchward_worker.extract.html.clean.visibility import prune
from fetchward_worker.extract.html.links import Links
from fetchward_worker.extract.html.locate.boxes import lay_out
from fetchward_worker.extract.html.locate.rest import Rest
from fetchward_worker.extract.html.markdown.allowance import Allowance
from fetchward_worker.extract.html.markdown.code import PREFORMATTED, fence, read_code
from fetchward_worker.extract.html.markdown.escaping import escape_inline, escape_label, escape_tex
from fetchward_worker.extract.html.markdown.walk import write
from fetchward_worker.extract.html.metadata import read_metadata
from fetchward_worker.extract.html.tree import DISCARDED, Element, parse, text_of, words
from fetchward_worker.extract.outline import with_outline

# Others, such as `title`, are text that a reader does not see.
_ATTRIBUTES = words("alt class colspan href id itemprop lang role src start")
_NUMBER = re.compile(r"[0-9]{1,9}")
_INDENTS = {"li": 12, "dd": 4, "blockquote": 2}  # The most that each adds to a line.
_MAX_DEPTH = 120  # markdownify recurses, and readability-lxml's parser silently stops at 256.
_MAX_ELEMENTS = 30_000
_MAX_ITEMS = 2000  # Of one list. markdownify counts the items before each.
_WARM_UP = (
    "<article><h1>a</h1><p>This loads all that the two libraries need, before the parser is confined. "
    f"{'It is long enough to be an article. ' * 9}<a href=/a>b</a><table><tr><td>c<td>d</table><pre>e</pre>"
)


def read(body: bytes, source: Source) -> Extraction:
    return read_markup(decode(body, source), source)


def read_markup(markup: str, source: Source) -> Extraction:
    default = page.read_markup(markup, source)
    if default.mode != "readability":
        return default
    root = parse(markup.encode())
    links, allowance = read_metadata(root, source.url).links, Allowance(len(markup))
    prune(root)
    if not _is_within_reach(root, allowance):
        return default
    blocks = layout.blocks if (layout := lay_out(root)) else []
    _simplify(root, links, allowance)
    try:
        article = Document(visible(etree.tostring(root, method="html", encoding="unicode"))).summary(html_partial=True)
    except Unparseable:
        return default
    tree = parse(article.encode())
    if not (kept := "".join(text_of(tree).split())):
        return default

    if source.format == "text":
        found = write(tree, links, source, len(markup))
    else:
        converter = _Converter(heading_style=ATX, escape_misc=True, strip=None if source.links else ["a"])
        found = with_outline(Extraction(visible(converter.convert(article)).strip(), "readability"))
        allowance.check(found.text)
    rest = Rest()
    rest.add(block for block in blocks if "".join(block.text.split())[:60] not in kept)
    anchors = found.anchors | _anchors_of_headings(default, found)
    return rest.attach(replace(default, text=found.text, outline=found.outline, anchors=anchors))


def preload() -> None:
    read(_WARM_UP.encode(), Source(HTML, "text/html", "https://example.com/"))


def _is_within_reach(root: Element, allowance: Allowance) -> bool:
    """What spans and indents will add to the text is counted on the way."""
    indents = [0]
    for count, (event, element) in enumerate(etree.iterwalk(root, events=("start", "end"))):
        if event == "end":
            indents.pop()
            allowance.spend(indents[-1] * (element.tail or "").count("\n"))
            continue
        indents.append(indents[-1] + _INDENTS.get(str(element.tag), 0))
        if (
            len(indents) > _MAX_DEPTH
            or count > 2 * _MAX_ELEMENTS
            or (element.tag == "ol" and len(element) > _MAX_ITEMS)
        ):
            return False
        columns = _NUMBER.fullmatch(element.get("colspan", ""))
        allowance.spend(indents[-1] * (1 + (element.text or "").count("\n")))
        allowance.spend(len(" | --- |  |") * min(int(columns[0]), 1000) if columns else 0)
    return True


def _simplify(root: Element, links: Links, allowance: Allowance) -> None:
    """Leave the libraries plain HTML, with code as its text and links that can be followed."""
    for block in [each for each in root.iter(*PREFORMATTED) if next(each.iterancestors("pre"), None) is None]:
        code = read_code(block)
        block.clear(keep_tail=True)
        block.tag, block.text = "pre", f"\n{code.text}"
        block.set("lang", code.language)
    for element in root.iter("a", "img"):
        name = "href" if element.tag == "a" else "src"
        url = links.target(element.get("href", "").strip()) if element.tag == "a" else links.image(element)
        allowance.spend(len(url or ""))
        element.set(name, url or "")
    for element in root.iter():
        kept = {name: value for name, value in element.items() if name in _ATTRIBUTES and value}
        element.attrib.clear()
        for name, value in kept.items():
            if name not in ("colspan", "start") or _NUMBER.fullmatch(value):
                element.set(name, one_line(value))
    for element in list(root.iter(APART)):
        element.text, element.tail = f" {visible(element.text or '')}", f" {visible(element.tail or '')}"
    etree.strip_tags(root, DISCARDED)


def _anchors_of_headings(default: Extraction, found: Extraction) -> dict[str, int]:
    """markdownify drops ids. Those of headings are found again by the headings' words."""
    offsets: dict[str, list[int]] = {}
    for _, title, offset in reversed(found.outline):
        offsets.setdefault(title, []).append(offset)
    moved = {before: offsets[title].pop() for _, title, before in default.outline if offsets.get(title)}
    room = len(found.anchors)
    return dict([(name, moved[at]) for name, at in default.anchors.items() if at in moved][: MAX_ANCHORS - room])


class _Converter(MarkdownConverter):
    """Its own rules for these would let a page's text close the markup around it."""

    def convert_pre(self, el: Any, text: str, parent_tags: set[str]) -> str:
        code = el.get_text().strip("\n")
        return f"\n\n{fence(code, el.get('lang', ''))}\n\n" if code else ""

    def convert_math(self, el: Any, text: str, parent_tags: set[str]) -> str:
        return f"${escape_tex(el.get_text())}$"

    def convert_img(self, el: Any, text: str, parent_tags: set[str]) -> str:
        alt, url = escape_label(escape_inline(el.get("alt", ""))), el.get("src")
        return f"![{alt}]({url})" if url and self.should_convert_tag("a") else alt  # type: ignore[attr-defined]
