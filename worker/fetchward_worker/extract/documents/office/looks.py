"""How a piece of text looks, as far as that changes what it says, or whether a person can see it."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import TypedDict

from fetchward_worker.extract.documents.archive import attribute
from fetchward_worker.extract.documents.office.package import local_name
from fetchward_worker.extract.html.tree import Element

OFF = ("0", "false", "off")

_TINY = 2  # Points. Text of a smaller size is a row of dots.
_WHITE = re.compile(r"(?i)(?:#|[0-9a-f]{2})?(?:f[c-f]){3}")
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|er|re|e|\W*|\[.*")  # Ordinals, ® and †, footnote marks.
_ONE_TERM = re.compile(r"[-−+]?\w+")
_MAX_ANCESTORS = 50

Piece = tuple[Element, str]  # An element, and "text" or "tail".


class Look(TypedDict, total=False):
    """What one style or element sets. `|` lays one over another."""

    hidden: bool
    tiny: bool
    white: bool
    backed: bool  # By a fill, an outline or a shadow, which may make white text visible.
    sign: str  # ^ for raised text, _ for lowered.


def inherited(own: dict[str, Look], parents: dict[str, str]) -> dict[str, Look]:
    """Each style's look, laid over those of its ancestors."""
    looks = {}
    for style, look in own.items():
        ancestor = style
        for _ in range(_MAX_ANCESTORS):
            if (ancestor := parents.get(ancestor, "?")) not in own:
                break
            look = own[ancestor] | look
        looks[style] = look
    return looks


def is_unseen(look: Look, is_on_paper: bool) -> bool:
    """`is_on_paper` says that nothing but white can lie behind the text."""
    return bool(look.get("tiny") or (is_on_paper and look.get("white") and not look.get("backed")))


def is_tiny(points: float) -> bool:
    return 0 < points < _TINY


def is_white(color: str | None) -> bool:
    return bool(_WHITE.fullmatch(color or ""))


def number(written: str | None) -> float:
    """NaN if there is none, which is neither more nor less than anything."""
    try:
        return float(written or "")
    except ValueError:
        return float("nan")


def value(element: Element, path: str) -> str | None:
    return attribute(element.find(path), "val")


def sign_of_position(position: str | None) -> str:
    return {"superscript": "^", "subscript": "_"}.get(position or "", "")


def sign_of_height(height: float) -> str:
    return "^" if height > 0 else "_" if height < 0 else ""


def theme_color(theme: Element, name: str) -> str | None:
    color = next((each for each in theme.iterfind("*/{*}clrScheme/*") if local_name(each) == name), None)
    return None if color is None or not len(color) else color[0].get("lastClr") or color[0].get("val")


def write_signs(pieces: Iterable[tuple[Piece, str]]) -> None:
    """Writes a paragraph's raised and lowered pieces as a web page's are, or ten cubed would read as 103."""
    written = [each for each in pieces if getattr(*each[0])]
    for sign, group in groupby(written, key=lambda each: each[1]):
        run = [piece for piece, _ in group]
        text = "".join(getattr(*piece) for piece in run).strip()
        if sign and (not _NEEDS_NO_SIGN.fullmatch(text) or (sign == "_" and text.isalpha())):
            opening, closing = ("", "") if _ONE_TERM.fullmatch(text) else ("(", ")")
            setattr(*run[0], sign + opening + getattr(*run[0]).lstrip())
            last = getattr(*run[-1])
            setattr(*run[-1], last.rstrip() + closing + last[len(last.rstrip()) :])
