"""How links, images, emphasis and the like are written."""

import re
from functools import partial
from itertools import islice
from urllib.parse import unquote, unquote_plus

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.markdown.paragraph import Atom, Span
from fetchward_worker.extract.html.markdown.writer import Ending, Writer, written
from fetchward_worker.extract.html.tree import BLOCKS, HEADINGS, Element, anchor_name, first, text_of, words

_PERMALINK_SIGNS = words("¶ # § 🔗 ⚓ ◆ ↩ ↩\ufe0e ↩\ufe0f ↑ ^")
_NOTE_MARK = re.compile(r"\[?([0-9]{1,4})\]?")
_NOTE_NAMES = re.compile(r"note|fn|cite")
_TAB = re.compile(r"(?<![a-z])tab(?:s|links?)?(?![a-z])")
_FORMULA_CLASS = re.compile(r"(?:^|\s)(?:latex|math|tex|ql-img-\w+-(?:formula|equation))(?:\s|$)")
_FORMULA_ADDRESS = re.compile(
    r"[?&](?:latex|tex|math|formula|(?<=cht=tx&)chl)=(?P<value>[^&]++)"
    r"|(?:(?:gif|png|svg)\.(?:image|latex)|m(?:ath|ime)tex(?:\.cgi)?)\?(?P<query>.++)"
)
_TEX = re.compile(r"\$?\\[a-z]++[{_^]")
_DATE = re.compile(r"[0-9]{4}-[0-9T :.Z+-]{2,30}")
_LONGEST_COMMAND = 30
_MAX_TITLE = 100
_MAX_ADDRESS = 4000


def anchor(writer: Writer, element: Element, name: str) -> None:
    """A name leads to the block that its element starts or stands in."""
    if element.tag in BLOCKS or _stands_before_block(element):
        writer.flush()
    if element.tag == "a" and _is_permalink_after_heading(element, name):
        writer.anchors.add_to_heading(name)
    else:
        writer.anchors.waiting.append(name)


def _stands_before_block(element: Element) -> bool:
    if element.text or len(element) or (element.tail or "").strip():
        return False
    return (following := element.getnext()) is not None and following.tag in BLOCKS


def _is_permalink_after_heading(link: Element, name: str) -> bool:
    before, following = link.getprevious(), link.getnext()
    if before is None or before.tag not in HEADINGS or (following is not None and following.tag in HEADINGS):
        return False
    return link.get("href", "").startswith("#") and (following is None or name.endswith(link.get("href", "")[1:]))


def inner_anchors(writer: Writer, element: Element) -> Ending:
    """The ending for an element that the walk does not go into, though it may hold ids."""
    if len(element):
        writer.anchors.waiting += filter(None, map(anchor_name, element.iterdescendants()))
    return written


def span(kind: str, writer: Writer, _: Element) -> Ending:
    if kind in ("b", "i") and writer.frame.kind == "heading":
        return None
    return writer.paragraph.close if writer.paragraph.open(Span(kind)) else None


def link(writer: Writer, element: Element) -> Ending:
    href = element.get(b"href", "").strip()
    if "#" in href and _label(element) in _PERMALINK_SIGNS and first(element, "code", "tt") is None:
        return inner_anchors(writer, element)
    if writer.links.is_local(href):
        return _note_mark(writer, element)
    if (before := element.getprevious()) is not None and before.tag == "a" and not before.tail:
        writer.paragraph.pieces.append(" ")  # CSS sets such links apart.
    if not writer.writes_urls or writer.card or not (url := writer.counted(writer.links.target(href))):
        return None
    if len(element) and _holds_heading(element):
        writer.card = url
        return partial(setattr, writer, "card", None)
    return writer.paragraph.close if writer.paragraph.open(Span("a", url)) else None


def _holds_heading(link: Element) -> bool:
    """Most links hold one image or one span, which is quicker to see than to search."""
    child = link[0]
    if not len(child) and child.getnext() is None:
        return child.tag in HEADINGS
    return first(link, *HEADINGS) is not None


def _note_mark(writer: Writer, link: Element) -> Ending:
    """A footnote's number goes in brackets, so that it does not join the number before it."""
    if not (number := _NOTE_MARK.fullmatch(_label(link))):
        return None
    parent = link.getparent()
    raised = (parent is not None and parent.tag == "sup") or link.find("sup") is not None
    bracketed = "".join(writer.paragraph.pieces[-1:]).endswith("[")
    if bracketed or not (raised or _NOTE_NAMES.search(" ".join(link.values()))):
        return None
    writer.paragraph.pieces.append(f"[{number[1]}]")
    return inner_anchors(writer, link)


def code(writer: Writer, element: Element) -> Ending:
    if len(element) and first(element, "pre", "p", "br", "kbd", "sup", "del", "s") is not None:
        return None
    text = text_of(element)
    inner = first(element, "a") if len(element) else None
    ending = link(writer, inner) if inner is not None and text_of(inner) == text else None
    if ending is not written:
        writer.paragraph.add_code(text)
    if ending:
        ending()
    return inner_anchors(writer, element)


def formula(writer: Writer, element: Element) -> Ending:
    if tex := one_line(text_of(element)):
        _add_formula(writer, tex, "$$" if element.get("display") == "block" else "$")
    return written


def _add_formula(writer: Writer, tex: str, sign: str) -> None:
    writer.paragraph.add(Atom("math", tex if writer.plain else f"{sign}{tex}{sign}"))


def _drawn_formula(image: Element, alt: str) -> str:
    """The TeX of a picture of a formula, from its description or from the address of the service that draws it."""
    if alt and _FORMULA_CLASS.search(image.get(b"class", "")):
        return alt.strip("$ ")
    if tex := image.get(b"data-latex") or image.get(b"data-equation-content") or (_TEX.match(alt) and alt):
        return one_line(tex).strip("$ ")
    address = image.get(b"src", "")
    if "?" not in address or not (found := _FORMULA_ADDRESS.search(address[:_MAX_ADDRESS])):
        return ""
    tex = unquote_plus(found["value"]) if found["value"] else unquote(found["query"]).replace("&space;", " ")
    return one_line(tex.replace("&plus;", "+").replace("\0", ""))


def _is_a_word(writer: Writer, image: Element) -> bool:
    """Whether a sentence runs through an image, which does not say that it is only a decoration."""
    before, after = "".join(writer.paragraph.pieces[-1:]), image.tail or ""
    return image.get("alt") is None and before[-1:] == " " and before[-2:-1].isalpha() and after[1:2].islower()


def image(writer: Writer, element: Element) -> Ending:
    """Without a description or a caption an image tells a model nothing. One a pixel wide is not there to be seen."""
    if element.get(b"width") in ("0", "1"):
        return None
    alt = one_line(element.get(b"alt", ""))
    if tex := _drawn_formula(element, alt):
        _add_formula(writer, tex, "$")
        return None
    if not alt and writer.writes_urls and _is_a_word(writer, element):
        alt = "image"
    if not alt and writer.writes_urls and any(each.tag == "figure" for each in islice(element.iterancestors(), 2)):
        alt = "figure"
    if not alt:
        return None
    if writer.plain and writer.frame.kind != "cell" and "emoji" not in element.get(b"class", ""):
        return None
    if writer.plain or "emoji" in element.get(b"class", ""):
        writer.paragraph.pieces.append(alt)
    elif writer.writes_urls:
        writer.paragraph.add(Atom("image", alt, writer.counted(writer.links.image(element))))
    else:
        writer.paragraph.pieces.append(f" {alt} ")
    return None


def frame(writer: Writer, element: Element) -> Ending:
    """A frameset has no text of its own. The addresses of its frames say where to go next."""
    if url := writer.counted(writer.links.target(element.get("src", "").strip())):
        writer.flush()
        writer.emit(url if writer.plain else f"<{url}>")
    return None


def embedded(writer: Writer, element: Element) -> Ending:
    """A frame or a player is a link to what it shows."""
    if url := writer.links.target(element.get("src", "").strip()):
        title = one_line(element.get("title", ""))
        title = title if len(title) <= _MAX_TITLE else ""
        paragraph = writer.paragraph
        paragraph.pieces.append(" ")
        if writer.writes_urls and paragraph.open(Span("a", writer.counted(url))):
            paragraph.pieces.append(title or "embedded content")
            paragraph.close()
        else:
            paragraph.pieces.append(f"[embedded: {title}]" if title else "[embedded content]")
        paragraph.pieces.append(" ")
    return written


def time(writer: Writer, element: Element) -> Ending:
    """An empty one is waiting for a script to write its date."""
    if not len(element) and not (element.text or "").strip() and _DATE.fullmatch(date := element.get("datetime", "")):
        writer.paragraph.pieces.append(f" {date} ")
    return None


def line_break(writer: Writer, _: Element) -> Ending:
    if writer.paragraph.ends_with_break():
        writer.flush()
    elif writer.paragraph.pieces:
        writer.paragraph.add(Atom("br"))
    return None


def checkbox(writer: Writer, element: Element) -> Ending:
    """A task's box. One with an id is a switch that a label works."""
    if element.get("type") == "checkbox" and writer.frame.kind in ("item", "cell") and not element.get("id"):
        writer.paragraph.pieces.append("[ ] " if element.get("checked") is None else "[x] ")
    return None


def button(writer: Writer, element: Element) -> Ending:
    """One that names a tab or a folded section stays, as does one in a sentence. A command, such as Copy, does not."""
    opens = element.get("role") == "tab" or element.get("aria-controls") or element.get("aria-expanded")
    label = _label(element)
    names = writer.frame.kind in ("heading", "cell") or len(label) > _LONGEST_COMMAND or label.endswith(("?", "？"))
    is_tab = _TAB.search(element.get("class", ""))
    in_sentence = writer.paragraph.pieces and (element.tail or "").strip()
    if opens or names or in_sentence or is_tab or first(element, *HEADINGS, "p") is not None:
        return enclosed(" ", " ", writer, element)
    return written


def enclosed(opening: str, closing: str, writer: Writer, _: Element) -> Ending:
    writer.paragraph.pieces.append(opening)
    return partial(writer.paragraph.pieces.append, closing)


def _label(element: Element) -> str:
    """The start of an element's text. These elements can nest, so reading all of each would be quadratic."""
    return ("".join(islice(element.itertext(), 12)) if len(element) else element.text or "").strip()
