"""Word, Excel and PowerPoint files, without what they hide."""

import posixpath
import re
from collections.abc import Iterator

from lxml import etree

from fetchward_policy import Reason
from fetchward_worker.extract.documents.archive import Archive, texts
from fetchward_worker.extract.documents.office import excel, slides, word
from fetchward_worker.extract.documents.office.looks import OFF
from fetchward_worker.extract.documents.office.package import MAX_CELLS, Package, local_name, remove
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.tree import Element

_MAX_SHEETS_XML = 16 * 2**20  # In a workbook. Its shared strings need the rest of the archive's limit.
# The kinds of relationship whose parts the converter needs, beside sheets and slides. It is given no other.
_NEEDED = re.compile(r"styles|numbering|(foot|end)notes|sharedStrings|slide(Layout|Master)|notes(Slide|Master)")
_PLACED = ("chart", "chartEx", "diagramData", "drawing", "chartUserShapes")  # Needed if something shown refers to them.
_WATCHED = (
    "document",
    "footnotes",
    "endnotes",
    "sld",
    "chartSpace",
    "dataModel",
    "wsDr",
    "userShapes",
)  # By their roots.
_USUAL_PARTS = ("styles", "numbering", "footnotes", "endnotes", "sharedStrings")
_SHAPES = [f"{{*}}{each}" for each in ("sp", "wsp", "pic", "grpSp", "graphicFrame", "drawing")]
_MARK = """<sp xmlns="{p}" xmlns:a="{a}"><nvSpPr><cNvPr id="0" name=""/><cNvSpPr/><nvPr/></nvSpPr><spPr/>
<txBody><a:bodyPr/><a:p><a:r><a:t>{mark}</a:t></a:r></a:p></txBody></sp>"""


def prepare(archive: Archive, kind: str) -> Package:
    return _Reader(archive).read(kind)


class _Reader:
    """Follows the relationships from part to part. Each is parsed, cleaned and put into the package."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._package = archive, Package()
        self._looked_at: dict[str, Element] = {}
        self._related: dict[str, dict[str, tuple[str, str]]] = {}

    def read(self, kind: str) -> Package:
        top = dict(self._relationships("").values())
        name = top.get("officeDocument", "")
        main = self._archive.xml(name)
        if local_name(main) != {"docx": "document", "xlsx": "workbook", "pptx": "presentation"}[kind]:
            raise Reason.DOCUMENT_BROKEN.error()
        # The converter finds these by their usual names too.
        names = {each: self._archive.resolve(name, f"{each}.xml") for each in _USUAL_PARTS}
        names |= dict(self._relationships(name).values())
        usual = {each: self._archive.xml(names[each]) for each in _USUAL_PARTS if names[each] in self._archive.parts}
        styles = usual.get("styles", etree.Element("nothing"))
        if kind == "docx":
            self._clean_word(name, main, styles, [usual[each] for each in ("footnotes", "endnotes") if each in usual])
        elif kind == "xlsx":
            strings = usual.get("sharedStrings", etree.Element("nothing"))
            self._take_sheets(name, main, excel.Cells(styles, strings, self._first(name, "theme")[1]))
        else:
            self._take_slides(name, main)
        for each, root in usual.items():
            self._take(names[each], root)
        self._take(name, main)
        self._package.put("[Content_Types].xml", self._archive.xml("[Content_Types].xml"))
        if top.get("core-properties") in self._archive.parts:
            core = self._archive.xml(top["core-properties"])
            declared = (texts(core, each) for each in ("title", "creator", "created", "modified"))
            self._package.properties = Properties.first_of(*declared)
        return self._package

    def _take(self, name: str, root: Element) -> None:
        """A part, and those that it needs."""
        _remove_hidden_shapes(root)
        slides.clean_text(root)
        if next(root.iter("{*}altChunk"), None) is not None:  # A file within the file, which the converter skips.
            self._archive.is_damaged = True
        self._package.put(name, root, local_name(root) in _WATCHED)
        related = self._relationships(name)
        used = _used_ids(root) if any(kind in _PLACED for kind, _ in related.values()) else set()
        for key, (kind, target) in related.items():
            if (key in used if kind in _PLACED else _NEEDED.fullmatch(kind)) and target not in self._package.parts:
                self._take(target, self._archive.xml(target))

    def _first(self, name: str, kind: str) -> tuple[str, Element]:
        """The part of a kind that a part leads to, only to be looked at. It is empty if there is none."""
        part = next((part for each, part in self._relationships(name).values() if each == kind), "")
        if part not in self._looked_at:
            self._looked_at[part] = self._archive.xml(part) if part in self._archive.parts else etree.Element("nothing")
        return part, self._looked_at[part]

    def _clean_word(self, name: str, document: Element, styles: Element, notes: list[Element]) -> None:
        keys = word.margin_ids(document, self._first(name, "settings")[1])
        parts = dict.fromkeys(self._relationships(name).get(key, ("", ""))[1] for key in keys)
        self._package.margins = [self._archive.xml(part) for part in parts]
        for root in (document, *self._package.margins):
            _remove_hidden_shapes(root)
        word.clean(document, styles, notes, self._package.margins)
        self._archive.is_damaged |= not word.keep_cited(document, notes)

    def _take_sheets(self, name: str, workbook: Element, cells: excel.Cells) -> None:
        """Small sheets first, so that large ones share what is left of the limits."""
        shown = [pair for pair in self._listed(name, workbook, "sheet") if pair[0].get("state", "visible") == "visible"]
        sizes = {part: entry.file_size for part, entry in self._archive.parts.items()}
        cells_left, bytes_left = MAX_CELLS, _MAX_SHEETS_XML
        for done, (entry, part) in enumerate(sorted(shown, key=lambda pair: sizes.get(pair[1], 0))):
            most = bytes_left // (len(shown) - done)
            is_cut = sizes.get(part, 0) > most
            sheet = self._archive.xml(part, most if is_cut else None)
            rows = sheet.findall("{*}sheetData/{*}row")
            if is_cut and rows:
                remove(rows.pop())
            self._archive.is_damaged |= cells.lacks_strings(sheet)
            if cells.clean(sheet):
                self._package.notices.append(excel.NO_RESULTS.format(entry.get("name", "")))
            cells_left -= self._package.add_sheet(
                entry.get("name", ""), rows, cells_left // (len(shown) - done), is_cut
            )
            bytes_left -= min(sizes.get(part, 0), most)
            self._take(part, sheet)

    def _take_slides(self, name: str, presentation: Element) -> None:
        listed = list(self._listed(name, presentation, "sldId"))
        for number, (entry, part) in enumerate(listed, 1):
            slide = self._archive.xml(part)
            shapes = slide.find("{*}cSld/{*}spTree")
            if slide.get("show") in OFF or shapes is None:
                remove(entry)
                continue
            layout_part, layout = self._first(part, "slideLayout")
            master_part, master = self._first(layout_part, "slideMaster")
            slides.remove_unseen(slide, layout, master, self._first(master_part, "theme")[1], presentation)
            ours = etree.QName(slide).namespace or ""
            mark = self._package.mark_for(number, len(listed))
            shapes.insert(
                0, etree.fromstring(_MARK.format(p=ours, a=ours.replace("presentationml", "drawingml"), mark=mark))
            )
            self._take(part, slide)

    def _listed(self, name: str, root: Element, tag: str) -> Iterator[tuple[Element, str]]:
        """Each sheet's or slide's entry, with its part."""
        for entry in root.iterfind(f"*/{{*}}{tag}"):
            key = next((value for key, value in entry.attrib.items() if key.endswith("}id")), "")
            yield entry, self._relationships(name).get(key, ("", ""))[1]

    def _relationships(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the part of each, by its id."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if name not in self._related and listing in self._archive.parts:
            self._package.put(listing, root := self._archive.xml(listing))
            self._related[name] = {
                each.get("Id", ""): (
                    each.get("Type", "").rpartition("/")[2],
                    self._archive.resolve(name, each.get("Target", "")),
                )
                for each in root
                if each.get("TargetMode") != "External"
            }
        return self._related.get(name, {})


def _used_ids(root: Element) -> set[str]:
    places = root.iter("{*}chart", "{*}relIds", "{*}drawing", "{*}userShapes")
    return {key for place in places for key in place.attrib.values()}


def _remove_hidden_shapes(root: Element) -> None:
    for label in [label for label in root.iter("{*}cNvPr", "{*}docPr") if label.get("hidden", "0") not in OFF]:
        if (shape := next(label.iterancestors(*_SHAPES), None)) is not None:
            remove(shape)
