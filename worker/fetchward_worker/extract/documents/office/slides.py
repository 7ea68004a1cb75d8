"""PowerPoint's shapes, and the text of drawings in any Open XML file, without what cannot be seen."""

from typing import NamedTuple

from fetchward_worker.extract.documents.archive import attribute
from fetchward_worker.extract.documents.office import looks
from fetchward_worker.extract.documents.office.package import local_name, remove
from fetchward_worker.extract.html.tree import Element

_PAINT = [f"{{*}}{name}" for name in ("solidFill", "gradFill", "blipFill", "pattFill", "grpFill")]
_EFFECTS = ("{*}highlight", "{*}ln/{*}solidFill", "{*}ln/{*}gradFill", "{*}effectLst/*")
_FURNITURE = ("sldNum", "dt")  # Placeholders whose saved text is stale.
_MAX_SHAPES = 200  # Each is compared with each.


class _Box(NamedTuple):
    """With NaN for an unknown edge, a box is apart from nothing."""

    left: float
    top: float
    right: float
    bottom: float

    def is_beside(self, other: "_Box") -> bool:
        return self.left >= other.right or self.right < other.left

    def is_apart_from(self, other: "_Box") -> bool:
        return self.is_beside(other) or self.top >= other.bottom or self.bottom < other.top


def clean_text(root: Element) -> None:
    for body in root.iter("{*}txBody", "{*}rich"):
        for paragraph in body.iterfind("{*}p"):
            pieces = []
            for text in paragraph.iterfind("{*}r/{*}t"):
                properties = text.getprevious()
                if looks.is_tiny(looks.number(attribute(properties, "sz")) / 100):
                    text.text = " "
                pieces.append(((text, "text"), looks.sign_of_height(looks.number(attribute(properties, "baseline")))))
            looks.write_signs(pieces)


def remove_unseen(slide: Element, layout: Element, master: Element, theme: Element, presentation: Element) -> None:
    """Shapes beside the slide, and white text with nothing but white behind it."""
    for shape in slide.findall("{*}cSld/{*}spTree/{*}sp"):
        if attribute(shape.find("*/{*}nvPr/{*}ph"), "type") in _FURNITURE and shape.find(".//{*}fld") is not None:
            remove(shape)
    if slide.find("{*}timing//{*}animMotion") is not None:  # A shape may move.
        return
    size = presentation.find("{*}sldSz")
    page = _Box(0, 0, looks.number(attribute(size, "cx")), looks.number(attribute(size, "cy")))
    for shape in slide.findall("{*}cSld/{*}spTree/*"):
        if _is_off(shape, page):
            remove(shape)
    layers = (slide, layout, master)
    if any(next(layer.iter("{*}overrideClrMapping"), None) is not None for layer in layers):
        return
    shapes = [shape for layer in layers for shape in layer.iterfind("{*}cSld/{*}spTree/*")]
    if len(shapes) <= _MAX_SHAPES and _is_white(_background(layers, theme), master, theme):
        painted = [_box(shape) for shape in shapes if _is_painted(shape)]
        for shape in slide.iterfind("{*}cSld/{*}spTree/{*}sp"):
            if all(map(_box(shape).is_apart_from, painted)):
                _remove_white_text(shape, master, theme)


def _remove_white_text(shape: Element, master: Element, theme: Element) -> None:
    for run in shape.iterfind("{*}txBody/{*}p/{*}r"):
        is_plain = all(run.find(f"{{*}}rPr/{effect}") is None for effect in (*_EFFECTS, "{*}hlinkClick"))
        if is_plain and _is_white(run.find("{*}rPr/{*}solidFill/*"), master, theme):
            for text in run.iterfind("{*}t"):
                text.text = " "


def _box(shape: Element) -> _Box:
    frame = next((each for path in ("{*}xfrm", "*/{*}xfrm") for each in shape.iterfind(path)), None)
    if frame is None or frame.get("rot", "0") != "0":
        return _Box(*[looks.number(None)] * 4)
    x, y = (looks.number(attribute(frame.find("{*}off"), name)) for name in ("x", "y"))
    width, height = (looks.number(attribute(frame.find("{*}ext"), name)) for name in ("cx", "cy"))
    return _Box(x, y, x + width, y + height)


def _is_off(shape: Element, page: _Box) -> bool:
    """Text can flow out of its box: sideways if it does not wrap, and up or down if it is not made to fit."""
    box, body = _box(shape), shape.find("{*}txBody/{*}bodyPr")
    if local_name(shape) == "pic" or (body is not None and body.find("{*}spAutoFit") is not None):
        return box.is_apart_from(page)
    if box.is_beside(page):
        return attribute(body, "wrap") != "none"
    return box.top >= page.bottom and attribute(body, "anchor") in (None, "t") and shape.find("*/*/{*}ph") is None


def _is_painted(shape: Element) -> bool:
    if local_name(shape) != "sp":
        return local_name(shape) not in ("nvGrpSpPr", "grpSpPr", "extLst")
    fills = (fill for properties in shape.iterfind("{*}spPr") for fill in properties.iter(*_PAINT))
    is_styled = attribute(shape.find("{*}style/{*}fillRef"), "idx") not in (None, "0")
    return is_styled or next(fills, None) is not None


def _background(layers: tuple[Element, ...], theme: Element) -> Element | None:
    """Its colour, if it is a plain one."""
    found = next((each for layer in layers for each in layer.iterfind("{*}cSld/{*}bg/*")), None)
    if found is None or local_name(found) == "bgPr":
        return None if found is None else found.find("{*}solidFill/*")
    first = theme.find("*/*/{*}bgFillStyleLst/*")
    is_plain = first is not None and local_name(first) == "solidFill" and first.find("*/*") is None
    return found.find("*") if is_plain and found.get("idx") == "1001" else None


def _is_white(color: Element | None, master: Element, theme: Element) -> bool:
    if color is None or len(color):  # Its children would darken it.
        return False
    name = color.get("val", "")
    if local_name(color) == "schemeClr":
        return looks.is_white(looks.theme_color(theme, attribute(master.find("{*}clrMap"), name) or name))
    return looks.is_white(name)
