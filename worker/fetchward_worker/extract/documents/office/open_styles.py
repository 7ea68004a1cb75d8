"""What OpenDocument's styles do to text."""

from collections.abc import Iterator

from fetchward_worker.extract.documents.archive import attribute
from fetchward_worker.extract.documents.office import looks
from fetchward_worker.extract.documents.office.looks import Look, Piece
from fetchward_worker.extract.documents.office.package import local_name
from fetchward_worker.extract.html.tree import Element

_HIDING = {"display": ("none", "false"), "visibility": ("hidden", "collapse", "filter")}
_DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_CLEAR = (None, "none", "transparent", "false")
_BACKING = ("background-color", "fill", "text-outline", "text-shadow", "font-relief")


def hides(element: Element) -> bool | None:
    verdicts = [value in hiding for name, hiding in _HIDING.items() if (value := attribute(element, name))]
    return any(verdicts) if verdicts else None


class Styles:
    def __init__(self, content: Element, common: Element) -> None:
        own, parents = {}, {}
        for style in (*common.iterfind("{*}styles/{*}style"), *content.iterfind("*/{*}style")):
            if name := attribute(style, "name"):
                own[name], parents[name] = _look(style), attribute(style, "parent-style-name") or "?"
        self._looks = looks.inherited(own, parents)
        is_tinted = any(_look(page).get("backed") for page in common.iterfind("*/{*}page-layout"))
        self._is_on_paper = not (is_tinted or _may_paint(content) or _may_paint(common))

    def any_has(self, key: str) -> bool:
        return any(look.get(key) for look in self._looks.values())

    def of(self, element: Element) -> Look:
        return self._looks.get(attribute(element, "style-name") or "?", Look())

    def apply(self, root: Element) -> None:
        """Removes the text that cannot be seen, and marks raised and lowered text."""
        if any(map(self.any_has, ("tiny", "white", "sign"))):
            self._apply(root, Look())

    def _apply(self, element: Element, around: Look) -> None:
        look = around | self.of(element)
        if local_name(element) == "table-cell" and not attribute(element, "style-name"):
            look = look | Look(backed=True)  # It may have its column's style.
        if str(element.tag).startswith(_DRAW):
            look = look | Look(backed=True)  # Shapes are filled unless they say otherwise.
        if local_name(element) not in ("p", "h"):
            for child in element:
                self._apply(child, look)
            return
        pieces = list(self._pieces(element, look))
        unseen = [piece for piece, each in pieces if looks.is_unseen(each, self._is_on_paper)]
        for piece in unseen:
            setattr(*piece, " ")
        looks.write_signs((piece, each.get("sign", "")) for piece, each in pieces)
        if unseen and (cell := element.getparent()) is not None and not "".join(cell.itertext()).strip():
            for key in [key for key in cell.attrib if "value" in key]:  # The converter would show these instead.
                del cell.attrib[key]

    def _pieces(self, element: Element, look: Look) -> Iterator[tuple[Piece, Look]]:
        if element.text:
            yield (element, "text"), look
        for child in element:
            if local_name(child) == "note" or str(child.tag).startswith(_DRAW):
                self._apply(child, Look(backed=True))
            else:
                yield from self._pieces(child, look | self.of(child))
            if child.tail:
                yield (child, "tail"), look


def _look(style: Element) -> Look:
    look = Look(backed=True) if attribute(style, "data-style-name") else Look()  # A number format can set a colour.
    for properties in style.iterdescendants():
        if (verdict := hides(properties)) is not None:
            look["hidden"] = look.get("hidden", False) or verdict
        backing = (attribute(properties, name) for name in _BACKING)
        if attribute(properties, "href") or any(each not in _CLEAR and not looks.is_white(each) for each in backing):
            look["backed"] = True
    if (text := style.find("{*}text-properties")) is None:
        return look
    if size := attribute(text, "font-size"):
        look["tiny"] = looks.is_tiny(looks.number(size.removesuffix("pt")))
    if attribute(text, "use-window-font-color") == "true":
        look["white"] = False
    elif color := attribute(text, "color"):
        look["white"] = looks.is_white(color)
    if position := attribute(text, "text-position"):
        height = position.replace("super", "1").replace("sub", "-1").partition(" ")[0].removesuffix("%")
        is_smaller = not position.endswith(" 100%")  # Text of full size is only nudged.
        look["sign"] = looks.sign_of_height(looks.number(height)) if is_smaller else ""
    return look


def _may_paint(root: Element) -> bool:
    """A slide, a floating shape or a conditional format may put a colour behind any text."""
    return any(
        local_name(each) in ("page", "conditional-format", "map")
        or attribute(each, "anchor-type") not in (None, "as-char")
        for each in root.iter(f"{_DRAW}*", "{*}conditional-format", "{*}map")
        if local_name(each) != "map" or attribute(each, "base-cell-address")
    )
