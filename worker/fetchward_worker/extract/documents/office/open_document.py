"""OpenDocument texts, spreadsheets and presentations, without what they hide."""

import sys
from bisect import bisect
from collections.abc import Iterable, Iterator

from lxml import etree

from fetchward_policy import Reason
from fetchward_worker.extract.documents.archive import Archive, attribute, texts
from fetchward_worker.extract.documents.office.package import MAX_CELLS, Package, inherited, remove
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.tree import Element

_MANIFEST = "META-INF/manifest.xml"
BODIES = {"odt": "text", "ods": "spreadsheet", "odp": "presentation"}
_HIDING = {"display": ("none", "false"), "visibility": ("hidden", "collapse", "filter")}
_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_DRAW, _TEXT, _TABLE = (_NAMESPACE % name for name in ("drawing", "text", "table"))
_REPEATED = f"{_TABLE}number-columns-repeated"


def prepare(archive: Archive, kind: str) -> Package:
    if _MANIFEST in archive.parts and archive.xml(_MANIFEST).find(".//{*}encryption-data") is not None:
        raise Reason.DOCUMENT_LOCKED.error()
    package, content = Package(), archive.xml("content.xml")
    if (body := content.find(f"{{*}}body/{{*}}{BODIES[kind]}")) is None:
        raise Reason.DOCUMENT_BROKEN.error()
    styles = archive.xml("styles.xml") if "styles.xml" in archive.parts else etree.Element("nothing")
    _mark_slides(body, package)
    _remove_hidden(body, _hidden_styles([*styles.iterfind("{*}styles/{*}style"), *content.iterfind("*/{*}style")]))
    if kind == "ods":
        for sheet in body.iterfind(f"{_TABLE}table"):
            _empty_hidden_columns(sheet)
        _limit_sheets(body, package)
    package.put("content.xml", content)
    package.put("styles.xml", styles)
    for name in [name for name in archive.parts if name.endswith("/content.xml")]:  # Formulas and charts.
        package.put(name, archive.xml(name))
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
    for number, slide in enumerate(slides, 1):
        slide.addprevious(marker := body.makeelement(slide.tag, slide.attrib))
        box = etree.SubElement(etree.SubElement(marker, f"{_DRAW}frame"), f"{_DRAW}text-box")
        etree.SubElement(box, f"{_TEXT}p").text = package.mark_for(number, len(slides))


def _hidden_styles(styles: list[Element]) -> dict[str, bool | None]:
    own, parents = {}, {}
    for style in styles:
        name = attribute(style, "name") or "?"
        own[name] = next((verdict for properties in style if (verdict := _hides(properties)) is not None), None)
        parents[name] = attribute(style, "parent-style-name") or "?"
    return inherited(own, parents)


def _hides(element: Element) -> bool | None:
    verdicts = [value in hiding for name, hiding in _HIDING.items() if (value := attribute(element, name))]
    return any(verdicts) if verdicts else None


def _remove_hidden(body: Element, styles: dict[str, bool | None]) -> None:
    hidden = [
        each for each in body.iter(f"{_TEXT}section", f"{_TABLE}table-row", f"{_DRAW}*") if _is_switched_off(each)
    ]
    hidden += [each for each in body.iter(f"{_TEXT}hidden-text") if attribute(each, "is-hidden") != "false"]
    for field in body.iter(f"{_TEXT}hidden-paragraph"):
        if attribute(field, "is-hidden") == "true":
            hidden += list(field.iterancestors(f"{_TEXT}p", f"{_TEXT}h"))[:1]
    if any(styles.values()):
        hidden += [each for each in body.iter(etree.Element) if styles.get(attribute(each, "style-name") or "?")]
    hidden += body.iter(f"{_TEXT}page-number")  # A slide's holds "<number>".
    for element in hidden:
        remove(element)


def _is_switched_off(element: Element) -> bool:
    return bool(_hides(element)) or attribute(element, "is-hidden") == "true"


def _empty_hidden_columns(sheet: Element) -> None:
    shown = [(start, end) for column, start, end in _placed(sheet.iter(f"{_TABLE}table-column")) if not _hides(column)]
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
