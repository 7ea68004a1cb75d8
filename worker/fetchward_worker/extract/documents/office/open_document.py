"""OpenDocument texts, spreadsheets and presentations, without what they hide."""

import math
import sys
from bisect import bisect
from collections.abc import Iterable, Iterator

from lxml import etree

from fetchward_policy import Reason
from fetchward_worker.extract.documents.archive import Archive, attribute, texts
from fetchward_worker.extract.documents.office.looks import number
from fetchward_worker.extract.documents.office.open_styles import Styles, hides
from fetchward_worker.extract.documents.office.package import MAX_CELLS, Package, local_name, remove
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.tree import Element

_MANIFEST = "META-INF/manifest.xml"
BODIES = {"odt": "text", "ods": "spreadsheet", "odp": "presentation"}
_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_DRAW, _TEXT, _TABLE = (_NAMESPACE % name for name in ("drawing", "text", "table"))
_CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72}
_REPEATED = f"{_TABLE}number-columns-repeated"


def prepare(archive: Archive, kind: str) -> Package:
    if _MANIFEST in archive.parts and archive.xml(_MANIFEST).find(".//{*}encryption-data") is not None:
        raise Reason.DOCUMENT_LOCKED.error()
    package, content = Package(), archive.xml("content.xml")
    if (body := content.find(f"{{*}}body/{{*}}{BODIES[kind]}")) is None:
        raise Reason.DOCUMENT_BROKEN.error()
    styles = archive.xml("styles.xml") if "styles.xml" in archive.parts else etree.Element("nothing")
    _mark_slides(body, package)
    _remove_off_slide(body, styles)
    looks = Styles(content, styles)
    _remove_hidden(body, looks)
    looks.apply(body)
    _simplify(body)
    if kind == "odt":
        package.margins = _margins(content, styles)
    if kind == "ods":
        for sheet in body.iterfind(f"{_TABLE}table"):
            _empty_hidden_columns(sheet)
        _limit_sheets(body, package)
    package.put("content.xml", content, is_watched=True)
    package.put("styles.xml", styles)
    objects = (archive.resolve("", f"{attribute(each, 'href')}/content.xml") for each in body.iter(f"{_DRAW}object"))
    for name in dict.fromkeys(objects):  # Formulas and charts.
        if name in archive.parts and name not in package.parts:
            root = archive.xml(name)
            if kind == "ods":  # A chart's copy of the cells.
                etree.strip_elements(root, f"{_TABLE}table")
            package.put(name, root, is_watched=True)
    if "meta.xml" in archive.parts:
        meta = archive.xml("meta.xml")
        authors = texts(meta, "initial-creator") or texts(meta, "creator")
        package.properties = Properties.first_of(
            texts(meta, "title"), authors, texts(meta, "creation-date"), texts(meta, "date")
        )
    return package


def _mark_slides(body: Element, package: Package) -> None:
    """Each gets a slide before it that holds only the mark, and that is hidden if it is."""
    slides = body.findall(f"{_DRAW}page")
    for place, slide in enumerate(slides, 1):
        slide.addprevious(marker := body.makeelement(slide.tag, slide.attrib))
        box = etree.SubElement(etree.SubElement(marker, f"{_DRAW}frame"), f"{_DRAW}text-box")
        etree.SubElement(box, f"{_TEXT}p").text = package.mark_for(place, len(slides))


def _remove_off_slide(body: Element, styles: Element) -> None:
    """Shapes that start to the right of their slide, or below it. The largest page of the file stands for all."""
    pages = styles.findall("*/{*}page-layout/{*}page-layout-properties")
    limits = {
        axis: max((_centimetres(attribute(page, side)) for page in pages), default=math.nan)
        for axis, side in (("x", "page-width"), ("y", "page-height"))
    }
    for slide in body.iterfind(f"{_DRAW}page"):
        if slide.find(".//{*}animateMotion") is None:
            for shape in slide.findall(f"{_DRAW}*"):
                if any(_centimetres(attribute(shape, axis)) > limit for axis, limit in limits.items()):
                    remove(shape)


def _centimetres(length: str | None) -> float:
    return number(length[:-2]) * _CENTIMETRES.get(length[-2:], math.nan) if length else math.nan


def _remove_hidden(body: Element, styles: Styles) -> None:
    hidden = [
        each for each in body.iter(f"{_TEXT}section", f"{_TABLE}table-row", f"{_DRAW}*") if _is_switched_off(each)
    ]
    hidden += [each for each in body.iter(f"{_TEXT}hidden-text") if attribute(each, "is-hidden") != "false"]
    for field in body.iter(f"{_TEXT}hidden-paragraph"):
        if attribute(field, "is-hidden") == "true":
            hidden += list(field.iterancestors(f"{_TEXT}p", f"{_TEXT}h"))[:1]
    if styles.any_has("hidden"):
        hidden += [each for each in body.iter(etree.Element) if styles.of(each).get("hidden")]
    hidden += body.iter("{*}annotation", f"{_TEXT}tracked-changes", f"{_TABLE}tracked-changes")
    hidden += [each for cell in body.iter(f"{_TABLE}covered-table-cell") for each in cell]
    hidden += body.iter(f"{_TEXT}page-number")  # A slide's holds "<number>".
    for element in hidden:
        remove(element)


def _simplify(body: Element) -> None:
    """Rewrites what the converter would skip or run together."""
    for reading in body.iter(f"{_TEXT}ruby-text"):
        reading.text = reading.text and f"({reading.text})"
    for paragraph in body.iter(f"{_TEXT}numbered-paragraph"):
        paragraph.tag = f"{_TEXT}section"
        label = paragraph.findtext(f"{_TEXT}number")
        if label and (first := paragraph.find(f"{_TEXT}p")) is not None:
            first.text = f"{label} {first.text or ''}"
    for paragraph in body.iterfind(f".//{_DRAW}*/{_TEXT}p") if local_name(body) == "text" else ():
        paragraph.text = f" {paragraph.text or ''}"  # Those of shapes are written one after the other.
    for shape in body.findall(f"{_DRAW}*") if local_name(body) == "text" else ():  # Anchored to a page.
        shape.addprevious(holder := body.makeelement(f"{_TEXT}p"))
        holder.append(shape)


def _margins(content: Element, styles: Element) -> list[Element]:
    """The headers and footers of the page styles that are in use."""
    pages = styles.findall("{*}master-styles/{*}master-page")
    used = {"Standard", *(attribute(style, "master-page-name") for style in content.iterfind("*/{*}style"))}
    used |= {attribute(page, "next-style-name") for page in pages if attribute(page, "name") in used}
    margins = [each for page in pages if attribute(page, "name") in used for each in page if not hides(each)]
    looks = Styles(styles, styles)
    for margin in margins:
        _remove_hidden(margin, looks)
        looks.apply(margin)
    return margins


def _is_switched_off(element: Element) -> bool:
    return bool(hides(element)) or attribute(element, "is-hidden") == "true"


def _empty_hidden_columns(sheet: Element) -> None:
    shown = [(start, end) for column, start, end in _placed(sheet.iter(f"{_TABLE}table-column")) if not hides(column)]
    columns = sum(map(_repeats, sheet.iter(f"{_TABLE}table-column")))
    if sum(end - start for start, end in shown) == columns:
        return
    shown.append((columns, sys.maxsize))
    for row in sheet.iter(f"{_TABLE}table-row"):
        for cell, start, end in _placed(row):
            next_shown, _ = shown[bisect(shown, start, key=lambda column: column[1])]
            if next_shown >= end:
                cell.clear()
                cell.set(_REPEATED, str(end - start))


def _placed(elements: Iterable[Element]) -> Iterator[tuple[Element, int, int]]:
    """Each column or cell, with the range of columns that it stands for."""
    end = 0
    for element in elements:
        start, end = end, end + _repeats(element)
        yield element, start, end


def _repeats(element: Element) -> int:
    written = element.get(_REPEATED, "")
    return int(written) if written.isdecimal() and len(written) < 10 else 1


def _limit_sheets(body: Element, package: Package) -> None:
    """Small sheets first, so that large ones share what is left of the limit."""
    sheets = [
        (attribute(sheet, "name") or "", list(sheet.iter(f"{_TABLE}table-row")))
        for sheet in body.iterfind(f"{_TABLE}table")
    ]
    left = MAX_CELLS
    for done, (name, rows) in enumerate(sorted(sheets, key=lambda sheet: sum(map(len, sheet[1])))):
        left -= package.add_sheet(name, rows, left // (len(sheets) - done))
