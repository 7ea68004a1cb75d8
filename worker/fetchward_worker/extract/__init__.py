"""Bytes to text. Pure: nothing here opens a file or a socket once `preload` has run."""

import codecs
import importlib
import re
from dataclasses import dataclass
from typing import Literal

import lxml.html
from markdownify import markdownify

from fetchward_policy import Reason, Route, media_type, route_for
from fetchward_worker.extract.decoding import decode

__all__ = ["Extraction", "extract", "preload"]


@dataclass(frozen=True)
class Extraction:
    text: str
    mode: Literal["readability", "raw-html", "plain"]
    title: str | None = None
    refresh: str | None = None


def extract(
    body: bytes, content_type: str, url: str, *, raw: bool = False, format: str = "markdown", cut: bool = False
) -> Extraction:
    route = route_for(content_type)
    if route is None:
        raise Reason.TYPE.error(type=media_type(content_type) or "of an unknown type")
    if route is Route.PDF:
        from fetchward_worker.extract.pdf import pdf_text

        text, name = pdf_text(body)
        return Extraction(text, "plain", name or None)
    source = decode(body, content_type, url, route, cut=cut)
    if route is not Route.HTML:
        return Extraction(source, "plain")
    root = lxml.html.document_fromstring(source.encode() + b"<p>", lxml.html.HTMLParser(encoding="utf-8"))
    title = " ".join((root.findtext(".//title") or "").split())[:300] or None
    metas = (m.get("content", "") for m in root.iter("meta") if m.get("http-equiv", "").lower() == "refresh")
    found = re.match(r"(?i)[01]\s*;\s*url=(.+)", next(metas, ""))
    refresh = found[1] if found else None
    if format == "html":
        return Extraction(source, "raw-html", title, refresh)
    main = root.find(".//main")
    node = root if raw or main is None or len(main.text_content()) < 50 else main
    lxml.etree.strip_elements(root, "script", "style", "head", with_tail=False)
    html = lxml.html.tostring(node, encoding="unicode")
    text = node.text_content() if format == "text" else markdownify(html, heading_style="ATX")
    return Extraction(text.strip(), "raw-html" if node is root else "readability", title, refresh)


def preload(pdf: bool) -> None:
    """Load all that `extract` and `robots_allow` would otherwise load on first use."""
    importlib.import_module("fetchward_worker.extract.robots")
    extract(b"<p>a", "text/html", "https://example.com/")
    if pdf:
        importlib.import_module("fetchward_worker.extract.pdf")
        codecs.lookup("utf-16-le")
