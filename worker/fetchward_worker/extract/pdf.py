"""The text layer of a PDF, page by page."""

from contextlib import closing

import pypdfium2

from fetchward_policy import Reason


def pdf_text(body: bytes) -> tuple[str, str]:
    """The text, with a marker before each page, and the title."""
    try:
        with closing(pypdfium2.PdfDocument(body)) as document:
            pages = [page.get_textpage().get_text_bounded().strip() for page in document]
            title = document.get_metadata_value("Title")
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise (Reason.PDF_LOCKED if locked else Reason.PDF_BROKEN).error() from error
    if not any(pages):
        raise Reason.PDF_SCAN.error()
    return "\n\n".join(f"[Page {n} of {len(pages)}]\n\n{text}" for n, text in enumerate(pages, 1)), title
