"""The ways in which CSS declarations hide an element."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

Style: TypeAlias = Mapping[str, str]

COMMENT = re.compile(r"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?")
_ESCAPE = re.compile(r"\\(?:0{0,4}([2-7][0-9a-f])\s?|(.))")
_LENGTH = re.compile(r"([+-]?\d*\.?\d+)([a-z%]*)")
_PIXELS = {"em": 16, "rem": 16, "ch": 8, "ex": 8, "pt": 1.33, "in": 96, "cm": 38, "mm": 3.8, "vw": 10, "vh": 10}
_PIXELS |= {"pc": 16, "lh": 20, "rlh": 20} | dict.fromkeys(
    ("vmin", "vmax", "dvw", "dvh", "svw", "svh", "cqw", "cqi"), 10
)
_CLEAR = re.compile(
    r"transparent|#[0-9a-f]{3}0|#[0-9a-f]{6}00"
    r"|(?:rgb|hsl)a?\((?:(?:[^,]+,){3}|[^/]+/) ?(?:[0.]+|0?\.0[0-4]\d*|[0-4]%)%? ?\)"
)
_CLIPPED = re.compile(r"rect\((?:[01](?:px)?[, ]*){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?[ )]")
_SHRUNK = re.compile(r"scale[xy]?\(0(?:\.0+)?[,)]|translate[xy]?\(-\d{4}")
# A quick test, which every way of hiding passes. So do comments and escapes, which could spell anything.
_MAY_HIDE = re.compile(
    r"display:n|hidden|collapse|opacity|clip|scale|-\d|\d{4}px|font(?:-size)?:(?:[.+-]|[0-2](?!\d))|\\|/\*"
    r"|color:(?:transparent|rgba|hsla|(?:rgb|hsl)\([^)]*/|#\w{3}0\b|#\w{6}00)"
)
_FAR_RIGHT = re.compile(r"(?:9\d{3}|\d{5,})px")
_FAR = -999  # Pixels.


def declarations(css: str) -> Style:
    """The value that wins for each property, in lower case."""
    css = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), COMMENT.sub("", css.lower()))
    normal: dict[str, str] = {}
    important: dict[str, str] = {}
    for declaration in css.split(";"):
        name, _, value = declaration.partition(":")
        value, bang, _ = value.partition("!")
        (important if bang else normal)[name.strip()] = " ".join(value[:200].split())
    return normal | important


def _at_most(limit: float, style: Style, *names: str) -> bool:
    lengths = (_LENGTH.match(style[name]) for name in names if name in style)
    return any(length and float(length[1]) * _PIXELS.get(length[2], 1) <= limit for length in lengths)


def _undisplayed(style: Style) -> bool:
    return style.get("display") == "none" or style.get("content-visibility") == "hidden"


def _transparent(style: Style) -> bool:
    fades_in = any(
        style.get(name, "none") != "none" for name in ("transform", "transition", "animation", "will-change")
    )
    return not fades_in and (_at_most(0.05, style, "opacity") or "opacity(0)" in style.get("filter", ""))


def _off_screen(style: Style) -> bool:
    if style.get("position") in ("absolute", "fixed", "relative") and (
        _at_most(_FAR, style, "left", "top", "right", "bottom") or _FAR_RIGHT.match(style.get("left", ""))
    ):
        return True
    return _at_most(_FAR, style, "text-indent", "margin-left", "margin-top")


def _without_area(style: Style) -> bool:
    crops = any(style.get(name) in ("hidden", "clip") for name in ("overflow", "overflow-x", "overflow-y"))
    padded = "padding-bottom" in style or "padding-top" in style  # How a box is given an aspect ratio.
    return bool(
        (crops and not padded and _at_most(1, style, "width", "height", "max-width", "max-height"))
        or _CLIPPED.match(style.get("clip-path") or style.get("clip", ""))
        or _SHRUNK.search(style.get("transform", ""))
        or style.get("scale") == "0"
    )


def _colourless(style: Style) -> bool | None:
    if (colour := style.get("-webkit-text-fill-color") or style.get("color")) is None or colour == "inherit":
        return None
    if "text" in (style.get("background-clip"), style.get("-webkit-background-clip")):  # Lettered with a gradient.
        return False
    return bool(_CLEAR.fullmatch(colour))


def _invisible(style: Style) -> bool | None:
    return {"hidden": True, "collapse": True, "visible": False}.get(style.get("visibility", ""))


def _tiny(style: Style) -> bool | None:
    size = style.get("font-size") or style.get("font", "").partition("/")[0]
    if _at_most(2, {"size": size}, "size") and (length := _LENGTH.fullmatch(size)):
        return float(length[1]) >= 0
    return None if not size or size.endswith(("%", "inherit")) or re.search(r"\dem$", size) else False


# These hide an element and all that it holds.
_REMOVALS = (_undisplayed, _transparent, _off_screen, _without_area)
# These hide its text, and a descendant can undo them: True hides, False shows and None inherits.
_INHERITED: tuple[Callable[[Style], bool | None], ...] = (_invisible, _tiny, _colourless)


@dataclass(frozen=True)
class Verdict:
    removed: bool
    inherited: dict[str, bool]  # By property: whether it hides the text within, or shows it again.


def may_hide(css: str) -> bool:
    return bool(_MAY_HIDE.search("".join(css.lower().split())))


def verdict(css: str) -> Verdict:
    style = declarations(css)
    inherited = {rule.__name__: hides for rule in _INHERITED if (hides := rule(style)) is not None}
    return Verdict(any(rule(style) for rule in _REMOVALS), inherited)


def hides_for_good(css: str) -> bool:
    """Whether a style hides in a way that no tab or accordion does."""
    if not may_hide(css):
        return False
    style = declarations(css)
    return any(rule(style) for rule in (_off_screen, _tiny, _colourless))
