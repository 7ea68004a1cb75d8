"""The text layer of a PDF, page by page."""

from contextlib import closing

import pypdfium2

from fetchward_policy import Reason
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.html.metadata import clean_title

_MAX_PAGES = 10_000  # Pages can share their content, so a small file can have any number.


def read(body: bytes, source: Source) -> Extraction:
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            if len(document) > _MAX_PAGES:
                raise Reason.TOO_COMPLEX.error({"limit": "pages"})
            pages = [_page_text(page) for page in document]
            title = _title(document)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise (Reason.PDF_LOCKED if locked else Reason.PDF_BROKEN).error() from error
    if not any(pages):
        raise Reason.PDF_SCAN.error()
    marked = (f"[Page {n} of {len(pages)}]\n\n{text or '[No text]'}" for n, text in enumerate(pages, 1))
    return Extraction("\n\n".join(marked), "plain", title)


def _page_text(page: pypdfium2.PdfPage) -> str:
    with closing(page), closing(page.get_textpage()) as layer:
        text: str = layer.get_text_bounded()  # Only what lies on the page.
    # PDFium writes U+0002 for a hyphen at a line's end, which may be part of the word.
    return visible(text.replace("\r\n", "\n").replace("\x02", "-").replace("\0", "")).strip()


def _title(document: pypdfium2.PdfDocument) -> str | None:
    try:
        return clean_title(document.get_metadata_value("Title"))
    except UnicodeDecodeError:
        return None
