"""An EPUB book: its chapters in reading order, each converted as a whole web page is."""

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
    # With no URL, links within the book are only their text.
    as_page = replace(source, media=HTML, url="", raw=True, format="markdown")
    chapters = [text for chapter in spine if (text := _chapter(archive, chapter, as_page))]
    if not spine or (archive.is_damaged and not chapters):
        raise Reason.DOCUMENT_BROKEN.error()
    text = "\n\n".join([DAMAGED, *chapters] if archive.is_damaged else chapters)
    return _properties(package).describe(Extraction(text or "[No text]", "plain"))


def _chapter(archive: Archive, name: str, as_page: Source) -> str:
    def inlined(link: re.Match[str]) -> str:
        """A book hides text by its stylesheets."""
        sheet = archive.resolve(name, link[1])
        rules = archive.read(sheet).decode(errors="replace") if sheet in archive.parts else ""
        return f"<style>{rules.replace('<', ' ')}</style>"

    markup = _STYLESHEET.sub(inlined, decode(archive.read(name), _XHTML))
    return page.read_markup(_EMPTY_ELEMENT.sub(r"<\1\2></\1>", markup), as_page).text


def _properties(package: Element) -> Properties:
    modified = [meta.text or "" for meta in package.iter("{*}meta") if meta.get("property") == "dcterms:modified"]
    return Properties.first_of(
        texts(package, "title"), [", ".join(texts(package, "creator"))], texts(package, "date"), modified
    )
