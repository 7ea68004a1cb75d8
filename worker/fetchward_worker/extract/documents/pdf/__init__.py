"""A PDF as Markdown, page by page.

PDFium gives the words and where they lie. Each later step only groups them, so no guess at structure can lose text.
"""

import re
from contextlib import closing

import pypdfium2
from pypdfium2 import raw

from fetchward_policy import Reason
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.documents.pdf.annotations import annotate
from fetchward_worker.extract.documents.pdf.blocks import markdown
from fetchward_worker.extract.documents.pdf.headings import mark_headings
from fetchward_worker.extract.documents.pdf.lines import Joiner, Line, with_lines
from fetchward_worker.extract.documents.pdf.spans import Span, TextLayer
from fetchward_worker.extract.documents.pdf.tables import with_tables
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.links import Links

_MAX_PAGES = 10_000  # Pages can share their content, so a small file can have any number.
_DATE = re.compile(r"(?:D:)?(\d{8})(?:(\d{4}(?:\d\d)?)(Z|[+-]\d\d'?(?:\d\d)?)?)?")

# A confined parser cannot open the system's fonts. With none anywhere, a file reads the same on every machine.
_NO_FONTS = raw.FPDF_SYSFONTINFO(version=1)
raw.FPDF_SetSystemFontInfo(_NO_FONTS)


def read(body: bytes, source: Source) -> Extraction:
    try:
        document = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise (Reason.PDF_LOCKED if locked else Reason.PDF_BROKEN).error() from error
    with closing(document):
        if len(document) > _MAX_PAGES:
            raise Reason.TOO_COMPLEX.error({"limit": "pages"})
        if document.get_formtype() != raw.FORMTYPE_NONE:
            document.init_forms()
        links = Links(source.url, None) if source.links else None
        spans = [_spans(document, number, links) for number in range(len(document))]
        if not any(spans):
            raise (Reason.PDF_BROKEN if None in spans else Reason.PDF_SCAN).error()
        pages = [list(with_lines(with_tables(each or []))) for each in spans]
        mark_headings(document, [[item for item in page if isinstance(item, Line)] for page in pages])
        properties = _properties(document)
    joiner = Joiner(span for each in spans for span in each or [])
    texts, anchors, offset = [], {}, 0
    for number, (page, found) in enumerate(zip(pages, spans, strict=True), 1):
        text = "[This page is damaged, and could not be read]" if found is None else markdown(page, joiner)
        texts.append(f"[Page {number} of {len(pages)}]\n\n{text or '[No text]'}")
        anchors[f"page={number}"] = offset
        offset += len(texts[-1]) + 2
    return properties.describe(Extraction("\n\n".join(texts), "plain", anchors=anchors))


def _spans(document: pypdfium2.PdfDocument, number: int, links: Links | None) -> list[Span] | None:
    try:
        with closing(document[number]) as page:
            layer = TextLayer(page)
            return annotate(page, layer, list(layer.spans()), links)
    except pypdfium2.PdfiumError:
        return None


def _properties(document: pypdfium2.PdfDocument) -> Properties:
    def declared(key: str) -> str:
        try:
            return str(document.get_metadata_value(key))
        except UnicodeDecodeError:
            return ""

    return Properties(declared("Title"), declared("Author"), _iso(declared("CreationDate")), _iso(declared("ModDate")))


def _iso(date: str) -> str:
    """A PDF writes D:20240131120000+01'00'."""
    found = _DATE.match(date)
    if not found or not found[2]:
        return found[1] if found else ""
    time = ":".join(re.findall("..", found[2]))
    return f"{found[1]}T{time}{found[3] or ''}".replace("'", "")
