"""Word, Excel and PowerPoint files, without what they hide."""

import posixpath
import re
from collections.abc import Iterator

from lxml import etree

from fetchward_policy import Reason
from fetchward_worker.extract.documents.archive import Archive, attribute, texts
from fetchward_worker.extract.documents.office.package import MAX_CELLS, Package, inherited, remove
from fetchward_worker.extract.documents.properties import Properties
from fetchward_worker.extract.html.tree import Element

_MAX_SHEETS_XML = 16 * 2**20  # In a workbook. Its shared strings need the rest of the archive's limit.
_OFF = ("0", "false", "off")
# The kinds of relationship whose parts the converter needs, beside sheets and slides. It is given no other.
_NEEDED = re.compile(
    r"styles|numbering|(foot|end)notes|sharedStrings|slide(Layout|Master)|notes(Slide|Master)|chart|diagramData"
)
_USUAL_PARTS = ("styles", "numbering", "footnotes", "endnotes", "sharedStrings")  # Styles first.
_FIELD_PARTS = ("rPr", "fldChar", "instrText")  # Without these, a field that starts in a hidden run would not end.
_MARK = """<sp xmlns="{p}" xmlns:a="{a}"><nvSpPr><cNvPr id="0" name=""/><cNvSpPr/><nvPr/></nvSpPr><spPr/>
<txBody><a:bodyPr/><a:p><a:r><a:t>{mark}</a:t></a:r></a:p></txBody></sp>"""


def prepare(archive: Archive, kind: str) -> Package:
    return _Reader(archive).read(kind)


class _Reader:
    """Follows the relationships from part to part. Each is parsed, cleaned and put into the package."""

    def __init__(self, archive: Archive) -> None:
        self._archive, self._package = archive, Package()
        self._hidden_styles: dict[str, bool | None] = {}
        self._related: dict[str, dict[str, tuple[str, str]]] = {}

    def read(self, kind: str) -> Package:
        top = dict(self._relationships("").values())
        name = top.get("officeDocument", "")
        main = self._archive.xml(name)
        if _name(main) != {"docx": "document", "xlsx": "workbook", "pptx": "presentation"}[kind]:
            raise Reason.DOCUMENT_BROKEN.error()
        # The converter finds these by their usual names too.
        usual = {each: self._archive.resolve(name, f"{each}.xml") for each in _USUAL_PARTS}
        for each, part in (usual | dict(self._relationships(name).values())).items():
            if each in _USUAL_PARTS and part in self._archive.parts:
                root = self._archive.xml(part)
                if each == "styles":
                    self._hidden_styles = _hidden_styles(root)
                self._take(part, root)
        self._take_sheets(name, main)
        self._take_slides(name, main)
        self._take(name, main)
        self._package.put("[Content_Types].xml", self._archive.xml("[Content_Types].xml"))
        if top.get("core-properties") in self._archive.parts:
            core = self._archive.xml(top["core-properties"])
            declared = (texts(core, each) for each in ("title", "creator", "created", "modified"))
            self._package.properties = Properties.first_of(*declared)
        return self._package

    def _take(self, name: str, root: Element) -> None:
        """A part, and those that it needs."""
        _remove_hidden(root, self._hidden_styles)
        if next(root.iter("{*}altChunk"), None) is not None:  # A file within the file, which the converter skips.
            self._archive.is_damaged = True
        self._package.put(name, root)
        for kind, target in self._relationships(name).values():
            if _NEEDED.fullmatch(kind) and target not in self._package.parts:
                self._take(target, self._archive.xml(target))

    def _take_sheets(self, name: str, workbook: Element) -> None:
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
            cells_left -= self._package.add_sheet(
                entry.get("name", ""), rows, cells_left // (len(shown) - done), is_cut
            )
            bytes_left -= min(sizes.get(part, 0), most)
            self._take(part, sheet)

    def _take_slides(self, name: str, presentation: Element) -> None:
        slides = list(self._listed(name, presentation, "sldId"))
        for number, (entry, part) in enumerate(slides, 1):
            slide = self._archive.xml(part)
            shapes = slide.find("{*}cSld/{*}spTree")
            if slide.get("show") in _OFF or shapes is None:
                remove(entry)
                continue
            ours = etree.QName(slide).namespace or ""
            mark = self._package.mark_for(number, len(slides))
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


def _hidden_styles(styles: Element) -> dict[str, bool | None]:
    """Whether each of Word's styles hides its text. The style of a paragraph that names none is under ""."""
    own = {"(defaults)": _is_vanished(styles.find("{*}docDefaults/{*}rPrDefault/{*}rPr")), "": None}
    parents = {"": "(defaults)"}
    for style in styles.iterfind("{*}style"):
        name, is_for_paragraphs = attribute(style, "styleId") or "?", attribute(style, "type") == "paragraph"
        own[name] = _is_vanished(style.find("{*}rPr"))
        parents[name] = attribute(style.find("{*}basedOn"), "val") or ("(defaults)" if is_for_paragraphs else "?")
        if is_for_paragraphs and attribute(style, "default") not in (None, *_OFF):
            parents[""] = name
    return inherited(own, parents)


def _is_vanished(properties: Element | None) -> bool | None:
    vanish = None if properties is None else properties.find("{*}vanish")
    return None if vanish is None else attribute(vanish, "val") not in _OFF


def _remove_hidden(root: Element, styles: dict[str, bool | None]) -> None:
    for label in [label for label in root.iter("{*}cNvPr", "{*}docPr") if label.get("hidden", "0") not in _OFF]:
        shapes = label.iterancestors(
            *(f"{{*}}{each}" for each in ("sp", "wsp", "pic", "grpSp", "graphicFrame", "drawing"))
        )
        if (shape := next(shapes, None)) is not None:
            remove(shape)
    if any(styles.values()) or next(root.iter("{*}vanish"), None) is not None:
        for run in [run for run in root.iter("{*}r") if _is_hidden_run(run, styles)]:
            for content in [child for child in run if _name(child) not in _FIELD_PARTS]:
                remove(content)


def _is_hidden_run(run: Element, styles: dict[str, bool | None]) -> bool:
    if (direct := _is_vanished(run.find("{*}rPr"))) is not None:
        return direct
    if styles.get(attribute(run.find("{*}rPr/{*}rStyle"), "val") or "?"):
        return True
    paragraph = next(run.iterancestors("{*}p"), run)
    first = next(iter(paragraph), run)  # Its properties, if it has any.
    return bool(styles.get(attribute(first.find("{*}pStyle"), "val") or ""))


def _name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
