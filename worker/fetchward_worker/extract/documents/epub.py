"""An EPUB book: its chapters in reading order, each converted as a whole web page is."""

import html
import re

from msgspec.structs import replace

from fetchward_policy import HTML, XML, Reason
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.decoding import decode
from fetchward_worker.extract.documents.archive import DAMAGED, Archive, texts
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html import page
from fetchward_worker.extract.html.tree import Element

_ENCRYPTION = "META-INF/encryption.xml"
_XHTML = Source(XML, "application/xhtml+xml", "")
_EMPTY_ELEMENT = re.compile(r"<(?!br\b)([\w:]++)([^<>]*+)(?<=/)>")  # To HTML, <title/> starts a title with no end.
# To HTML, a CDATA section is a comment, except in a style or a script.
_CDATA = re.compile(r"<(style|script)\b[^<>]*+(?<!/)>.*?(?:</\1|\Z)|<!\[CDATA\[(.*?)(?:]]>|\Z)", re.S)
_TITLE = re.compile(r"<title>[^<]*+</title>")  # A page with no text would get it as a heading.
_STYLESHEET = re.compile(r"""<link\s[^<>]*?\bhref=["']([^"'<>]++)(?<=\.css)["'][^<>]*+>""")

preload = page.preload


def read(body: bytes, source: Source) -> Extraction:
    archive = Archive(body)
    container = archive.xml("META-INF/container.xml")
    name = next((archive.resolve("", root.get("full-path", "")) for root in container.iter("{*}rootfile")), "")
    package = archive.xml(name)
    items = {item.get("id"): archive.resolve(name, item.get("href", "")) for item in package.iter("{*}item")}
    spine = dict.fromkeys(items.get(entry.get("idref"), "") for entry in package.iter("{*}itemref"))
    if _ENCRYPTION in archive.parts:  # Many books encrypt only their fonts.
        locked = archive.xml(_ENCRYPTION).iter("{*}CipherReference")
        if any(archive.resolve("", reference.get("URI", "")) in spine for reference in locked):
            raise Reason.DOCUMENT_LOCKED.error()
    chapters = [text for text in map(_Chapters(archive, source).text, spine) if text]
    if not spine or (archive.is_damaged and not chapters):
        raise Reason.DOCUMENT_BROKEN.error()
    text = "\n\n".join([DAMAGED, *chapters] if archive.is_damaged else chapters)
    return _properties(package).describe(Extraction(text or "[No text]", "plain"))


class _Chapters:
    def __init__(self, archive: Archive, source: Source) -> None:
        self._archive = archive
        # With no URL, links within the book are only their text.
        self._as_page = replace(source, media=HTML, url="", raw=True, format="markdown")
        self._styles: dict[str, str] = {}  # Chapters share them, and each counts once against the archive's limit.

    def text(self, name: str) -> str:
        markup = decode(self._archive.read(name), _XHTML)
        markup = _CDATA.sub(_as_text, _TITLE.sub("", markup, count=1))
        markup = _STYLESHEET.sub(lambda link: self._style(self._archive.resolve(name, link[1])), markup)
        return page.read_markup(_EMPTY_ELEMENT.sub(r"<\1\2></\1>", markup), self._as_page).text

    def _style(self, name: str) -> str:
        """A stylesheet as an element of its chapter, since it may hide text."""
        if name not in self._styles and name in self._archive.parts:
            self._styles[name] = self._archive.read(name).decode(errors="replace").replace("<", " ")
        return f"<style>{self._styles.get(name, '')}</style>"


def _as_text(found: re.Match[str]) -> str:
    return found[0] if found[1] else html.escape(found[2])


def _properties(package: Element) -> Properties:
    modified = [meta.text or "" for meta in package.iter("{*}meta") if meta.get("property") == "dcterms:modified"]
    return Properties.first_of(
        texts(package, "title"), [", ".join(texts(package, "creator"))], texts(package, "date"), modified
    )
