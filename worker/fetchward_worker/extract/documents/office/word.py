"""Word's text, without what cannot be seen, and in the forms that the converter reads."""

from lxml import etree

from fetchward_worker.extract.documents.archive import attribute
from fetchward_worker.extract.documents.office import looks
from fetchward_worker.extract.documents.office.looks import OFF, Look, Piece, value
from fetchward_worker.extract.documents.office.package import local_name, remove, sibling_tag
from fetchward_worker.extract.html.tree import Element

_FIELD_PARTS = ("rPr", "fldChar", "instrText")  # Without these, a field that starts in a hidden run would not end.
_EFFECTS = ("highlight", "outline", "shadow", "emboss", "imprint", "glow", "textOutline", "textFill", "framePr")
_DEFAULTS = "(defaults)"
_SYMBOLS = {  # What these fonts draw in the places of other characters.
    "Symbol": dict(
        zip(
            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£³±´¸¹»°®¬¥·-<>=+",
            "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥±×÷≠≈°→←∞•−<>=+",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("þýo¨üûàèß§", "☑☒☐☐✓✗→→←▪", strict=True)),
}


def margin_ids(document: Element, settings: Element) -> list[str]:
    """Those of the headers and footers that some page shows."""
    ids = []
    for section in document.iter("{*}sectPr"):
        shown = {"first": _is_on(section.find("{*}titlePg")), "even": _is_on(settings.find("{*}evenAndOddHeaders"))}
        references = section.iterchildren("{*}headerReference", "{*}footerReference")
        ids += [attribute(each, "id") or "" for each in references if shown.get(attribute(each, "type") or "", True)]
    return ids


def clean(document: Element, styles: Element, notes: list[Element], margins: list[Element]) -> None:
    # A floating shape may lie behind any text, and only a layout could tell which.
    floating = (each for root in (document, *margins) for each in root.iter("{*}anchor", "{*}pict", "{*}background"))
    is_on_paper = all(looks.is_white(attribute(each, "color")) and not len(each) for each in floating)
    by_style = _styles(styles)
    for root in (document, *notes, *margins):
        _simplify(root)
        _apply_looks(root, by_style, is_on_paper)


def keep_cited(document: Element, notes: list[Element]) -> bool:
    """Removes the notes that no page shows. Returns whether all the others are there."""
    references = document.iter("{*}footnoteReference", "{*}endnoteReference")
    cited = {(local_name(each).removesuffix("Reference"), attribute(each, "id")) for each in references}
    for note in [note for root in notes for note in root if (local_name(note), attribute(note, "id")) not in cited]:
        remove(note)
    return sum(map(len, notes)) >= len(cited)


def _simplify(root: Element) -> None:
    """Rewrites what the converter would skip."""
    for control in list(root.iter("{*}sdt", "{*}customXml")):  # Outer ones first.
        around = next(control.iterancestors("{*}tbl", "{*}tr", "{*}tc", "{*}p"), root)
        if local_name(around) in ("tbl", "tr"):
            for wrapper in (control, *control.findall("{*}sdtContent")):
                wrapper.tag = "unwrapped"
    for ruby in list(root.iter("{*}ruby")):
        base, reading = ("".join(_shown_texts(ruby.find(f"{{*}}{name}"))) for name in ("rubyBase", "rt"))
        _make_text(ruby, f"{base}({reading})" if reading else base)
    etree.strip_tags(root, "unwrapped")
    for hyphen in list(root.iter("{*}noBreakHyphen")):
        _make_text(hyphen, "-")
    for symbol in list(root.iter("{*}sym")):
        if (code := attribute(symbol, "char")) is not None:
            font = _SYMBOLS.get(attribute(symbol, "font") or "", {})
            _make_text(symbol, next((font[key] for key in font if f"{ord(key):02X}" == code[-2:].upper()), "\ufffd"))
    for choices in list(root.iter("{*}ddList")):
        entries = {str(n): attribute(entry, "val") for n, entry in enumerate(choices.iterfind("{*}listEntry"))}
        _write_before_field(choices, entries.get(value(choices, "{*}result") or value(choices, "{*}default") or "0"))
    for box in list(root.iter("{*}checkBox")):
        state = box.find("{*}checked")
        _write_before_field(box, "☑" if _is_on(box.find("{*}default") if state is None else state) else "☐")


def _shown_texts(part: Element | None) -> list[str]:
    runs = () if part is None else part.iter("{*}r")
    return [run.findtext("{*}t") or "" for run in runs if not _is_on(run.find("{*}rPr/{*}vanish"))]


def _make_text(element: Element, text: str) -> None:
    element.clear()
    element.tag, element.text = sibling_tag(element, "t"), text


def _write_before_field(data: Element, text: str | None) -> None:
    if (start := next(data.iterancestors("{*}fldChar"), None)) is not None:
        start.addprevious(written := start.makeelement(sibling_tag(start, "t")))
        written.text = text
        remove(data)


def _apply_looks(root: Element, styles: dict[str, Look], is_on_paper: bool) -> None:
    behind: dict[Element, Look] = {}
    for holder in root.iter("{*}tbl", "{*}tr", "{*}tc", "{*}p"):  # Outer ones first.
        name, outer = local_name(holder), next(holder.iterancestors("{*}tbl", "{*}tr", "{*}tc"), root)
        first = next(iter(holder), holder)  # Its properties, if it has any.
        style = styles.get(value(first, f"{{*}}{name}Style") or ("" if name == "p" else "?"), Look())
        own = _backing(first) if local_name(first) in (f"{name}Pr", "tblPrEx") else Look()
        if name == "p":
            _apply_to_runs(holder, behind.get(outer, Look()) | style | own, styles, is_on_paper)
        else:
            behind[holder] = behind.get(outer, Look()) | own | (Look(backed=True) if style.get("backed") else Look())


def _apply_to_runs(paragraph: Element, around: Look, styles: dict[str, Look], is_on_paper: bool) -> None:
    pieces: list[tuple[Piece, str]] = []
    is_on_paper = is_on_paper and next(paragraph.iterancestors("{*}txbxContent"), None) is None
    for run in [run for run in paragraph.iter("{*}r") if next(run.iterancestors("{*}p")) is paragraph]:
        look = around
        if (properties := run.find("{*}rPr")) is not None:
            look = look | styles.get(value(properties, "{*}rStyle") or "?", Look()) | _look(properties)
        if look.get("hidden"):
            for content in [child for child in run if local_name(child) not in _FIELD_PARTS]:
                remove(content)
        for text in run.iterchildren("{*}t"):
            if looks.is_unseen(look, is_on_paper):
                text.text = " "
            pieces.append(((text, "text"), look.get("sign", "")))
    if any(sign for _, sign in pieces):
        looks.write_signs(pieces)


def _styles(styles: Element) -> dict[str, Look]:
    """The style of a paragraph that names none is under ""."""
    own = {_DEFAULTS: _look(styles.find("{*}docDefaults/{*}rPrDefault/{*}rPr")), "": Look()}
    own[_DEFAULTS] |= _backing(styles.find("{*}docDefaults"))
    parents = {"": _DEFAULTS}
    for style in styles.iterfind("{*}style"):
        name, is_for_paragraphs = attribute(style, "styleId") or "?", attribute(style, "type") == "paragraph"
        own[name] = _look(style.find("{*}rPr")) | _backing(style)
        parents[name] = value(style, "{*}basedOn") or (_DEFAULTS if is_for_paragraphs else "?")
        if is_for_paragraphs and attribute(style, "default") not in (None, *OFF):
            parents[""] = name
    own.pop("?", None)
    return looks.inherited(own, parents)


def _look(properties: Element | None) -> Look:
    look = Look()
    if properties is None:
        return look
    for each in properties.iterchildren("{*}vanish", "{*}sz", "{*}color", "{*}vertAlign"):
        match local_name(each):
            case "vanish":
                look["hidden"] = _is_on(each)
            case "sz":  # In half points.
                look["tiny"] = looks.is_tiny(looks.number(attribute(each, "val")) / 2)
            case "color":
                look["white"] = looks.is_white(attribute(each, "val")) and not attribute(each, "themeShade")
            case _:
                look["sign"] = looks.sign_of_position(attribute(each, "val"))
    if any(map(_is_on, properties.iterchildren("{*}rtl", "{*}cs"))):  # Such text has a size of its own.
        look["tiny"] = looks.is_tiny(looks.number(value(properties, "{*}szCs")) / 2)
    return look | _backing(properties)


def _backing(properties: Element | None) -> Look:
    for each in () if properties is None else properties.iter("{*}shd", *(f"{{*}}{name}" for name in _EFFECTS)):
        fill = attribute(each, "fill") or "auto"
        is_clear = attribute(each, "val") in ("clear", "nil", "none", *OFF) and (fill == "auto" or looks.is_white(fill))
        if not is_clear:
            return Look(backed=True)
    return Look()


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in OFF
