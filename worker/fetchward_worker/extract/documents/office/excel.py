"""Excel's cells, without what cannot be seen, and with what the converter would leave blank."""

from lxml import etree

from fetchward_worker.extract.documents.office import looks
from fetchward_worker.extract.documents.office.looks import Look, value
from fetchward_worker.extract.documents.office.package import remove, sibling_tag
from fetchward_worker.extract.html.tree import Element

NO_RESULTS = '[The sheet "{}" has formulas whose results were not saved. Their cells show the formulas.]'

_RED_FORMATS = ("6", "8", "38", "40")  # The built-in number formats that set a colour.
_RESTYLING = ("{*}conditionalFormatting", "{*}tableParts", "{*}picture", "{*}extLst")  # They colour cells from afar.


class Cells:
    def __init__(self, styles: Element, strings: Element, theme: Element) -> None:
        formats = styles.iterfind("{*}numFmts/*")
        colored = {*_RED_FORMATS, *(each.get("numFmtId") for each in formats if "[" in each.get("formatCode", ""))}
        by_font = {str(n): _look(font, theme) for n, font in enumerate(styles.iterfind("{*}fonts/{*}font"))}
        self._looks: dict[str | None, Look] = {}
        for n, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            is_plain = style.get("fillId", "0") == "0" and style.get("numFmtId") not in colored
            self._looks[str(n)] = by_font.get(style.get("fontId", ""), Look()) | Look(backed=not is_plain)
        self._rich = {str(n) for n, string in enumerate(strings) if string.find("{*}r") is not None}
        self._strings = len(strings)
        _write_signs(strings)

    def clean(self, sheet: Element) -> bool:
        """Returns whether a formula stands in for its result."""
        is_on_paper = next(sheet.iterchildren(*_RESTYLING), None) is None
        unseen = {key for key, look in self._looks.items() if looks.is_unseen(look, is_on_paper)}
        for cell in [cell for cell in sheet.iter("{*}c") if cell.get("s") in unseen] if unseen else ():
            if not self._has_own_fonts(cell):
                del cell[:]
        _write_signs(sheet)
        unsaved = [
            cell for formula in sheet.iter("{*}f") for cell in formula.iterancestors("{*}c") if _lacks_result(cell)
        ]
        for cell in unsaved:
            written = f"={cell.findtext('{*}f') or '…'}"  # One that was filled down is only in its first cell.
            for child in list(cell):
                remove(child)
            cell.set("t", "inlineStr")
            etree.SubElement(etree.SubElement(cell, sibling_tag(cell, "is")), sibling_tag(cell, "t")).text = written
        return bool(unsaved)

    def lacks_strings(self, sheet: Element) -> bool:
        places = (cell.findtext("{*}v") for cell in sheet.iter("{*}c") if cell.get("t") == "s")
        return any(looks.number(place) >= self._strings for place in places)

    def _has_own_fonts(self, cell: Element) -> bool:
        return cell.findtext("{*}v") in self._rich if cell.get("t") == "s" else cell.find("{*}is/{*}r") is not None


def _lacks_result(cell: Element) -> bool:
    result = cell.findtext("{*}v")
    return cell.find("{*}is") is None and (result is None or (not result and cell.get("t") != "str"))


def _look(font: Element, theme: Element) -> Look:
    color = next((each.attrib for each in font.iterfind("{*}color") if not looks.number(each.get("tint")) < 0), None)
    written = color and (looks.theme_color(theme, "lt1") if color.get("theme") == "0" else color.get("rgb"))
    return Look(tiny=looks.is_tiny(looks.number(value(font, "{*}sz"))), white=looks.is_white(written or None))


def _write_signs(root: Element) -> None:
    strings = (next(each.iterancestors("{*}si", "{*}is"), None) for each in root.iter("{*}vertAlign"))
    for string in dict.fromkeys(strings):
        runs = () if string is None else string.iterfind("{*}r")
        looks.write_signs(
            ((text, "text"), looks.sign_of_position(value(run, "{*}rPr/{*}vertAlign")))
            for run in runs
            for text in run.iterfind("{*}t")
        )
