"""What lies over a page's text: links, filled form fields, and text that was typed onto the page."""

import ctypes
from collections.abc import Callable

import pypdfium2
from pypdfium2 import raw

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.documents.pdf.spans import Box, Link, Span, TextLayer
from fetchward_worker.extract.html.links import Links

_MAX_PLACED = 1000  # Finding an annotation's place takes a look at every span. Further values go at the page's end.
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD = 1 << 13
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def annotate(page: pypdfium2.PdfPage, layer: TextLayer, spans: list[Span], links: Links | None) -> list[Span]:
    """The spans with their links, and with each filled value after the text that is nearest to it."""
    values: list[list[Span]] = [[] for _ in range(len(spans) + 1)]
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation, found = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        if raw.FPDFAnnot_GetRect(annotation, found) and not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN:
            (left, right), (bottom, top) = sorted([found.left, found.right]), sorted([found.bottom, found.top])
            box, is_placed = layer.box(left, bottom, right, top), index < _MAX_PLACED
            if links and is_placed and (url := links.target(_uri(page, annotation))):
                _link(spans, box, layer.text_within(left + 1, bottom + 1, right - 1, top - 1), url)
            elif value := _value(page, annotation):
                place = _nearest(spans, box) if is_placed else len(spans)
                size = spans[min(place, len(spans) - 1)].size if spans else 10
                values[place].append(Span(box.left, box.top, box.right, box.bottom, value, size))
        raw.FPDFPage_CloseAnnot(annotation)
    return [each for span, after in zip(spans, values, strict=False) for each in (span, *after)] + values[-1]


def _link(spans: list[Span], box: Box, label: str, url: str) -> None:
    for span in spans:
        if label and span.shares_column_with(box) and span.is_level_with(box) and label in span.text:
            expected = int(len(span.text) * (box.left - span.left) / max(span.right - span.left, 1))
            places = span.text.find(label, max(expected, 0)), span.text.rfind(label, 0, max(expected, 0) + len(label))
            start = min((place for place in places if place >= 0), key=lambda place: abs(place - expected))
            link = Link(start, start + len(label), url)
            if all(other.end <= link.start or link.end <= other.start for other in span.links):
                span.links = sorted([*span.links, link])
            return


def _nearest(spans: list[Span], box: Box) -> int:
    """A label is to a field's left, or else beside or above it."""

    def distance(index: int) -> tuple[bool, float]:
        span = spans[index]
        across = max(span.left - box.right, box.left - span.right, 0)
        if span.is_level_with(box):
            return False, across
        return span.top > box.top, across + 4 * abs(box.top - span.bottom) + span.size

    return min(range(len(spans)), key=distance, default=0)


def _uri(page: pypdfium2.PdfPage, annotation: object) -> str:
    action = (link := raw.FPDFAnnot_GetLink(annotation)) and raw.FPDFLink_GetAction(link)
    if not action:
        return ""
    buffer = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(page.pdf, action, None, 0) + 1)
    raw.FPDFAction_GetURIPath(page.pdf, action, buffer, len(buffer))
    return buffer.value.decode(errors="replace").strip()


def _value(page: pypdfium2.PdfPage, annotation: object) -> str:
    kind, form = raw.FPDFAnnot_GetSubtype(annotation), page.pdf.formenv
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    if form is None or (field := raw.FPDFAnnot_GetFormFieldType(form, annotation)) < 0:  # The form does not list it.
        name, value = (_string(raw.FPDFAnnot_GetStringValue, annotation, key) for key in (b"T", b"V"))
        return f"[{name}: {value}]" if value not in ("", "Off") else ""
    if field in _TICKED and not raw.FPDFAnnot_IsChecked(form, annotation):
        return ""
    if field == raw.FPDF_FORMFIELD_TEXTFIELD and raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD:
        return ""
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)
    name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
    name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation).rpartition(".")[2]
    return value and f"[{name}: {'checked, ' if field in _TICKED else ''}{value}]"


def _string(get: Callable[..., int], *subject: object) -> str:
    """PDFium is asked for the size, and then for the UTF-16."""
    buffer = (raw.FPDF_WCHAR * (get(*subject, None, 0) // 2))()
    get(*subject, buffer, ctypes.sizeof(buffer))
    return one_line(bytes(buffer).decode("utf-16-le", "replace").replace("\0", ""))
