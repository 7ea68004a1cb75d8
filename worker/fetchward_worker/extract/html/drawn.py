"""What a browser's computed styles and boxes say of an element: whether it is seen, and how its text is set."""

import re
from typing import NamedTuple, Self

from fetchward_worker.computed_style import ComputedStyle

_CLEAR = re.compile(r"rgba\(.*, 0\)|.* / 0\)")
_WHITE = "rgb(255, 255, 255)"
_FAR_LEFT, _FAR_RIGHT, _ONE_LINE = -500, 4500, 17  # In the browser's pixels, each of which is two of the page's.
_TINY_FONT, _FAINT = 2, 0.05


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Look(NamedTuple):
    """What an element passes on to its content."""

    is_visible: bool = True
    backdrop: str | None = _WHITE  # The colour behind the text. None if it may be a picture.
    stacks_children: bool = True  # Its blocks stand one below another.
    is_one_line: bool = False  # Its blocks are the short cells of one row.
    is_code: bool = False
    clips_background: bool = False  # Transparent letters may show a gradient.

    def inside(self, style: ComputedStyle, box: Box) -> Self:
        backdrop = self.backdrop
        if style.background_image != "none":
            backdrop = None
        elif not _CLEAR.fullmatch(style.background_color):
            backdrop = style.background_color
        elif style.position != "static":  # It may lie over anything.
            backdrop = None
        is_row = "flex" in style.display and style.flex_direction.startswith("row")
        return self._replace(
            is_visible=style.visibility == "visible",
            backdrop=backdrop,
            stacks_children=not is_row and not style.display.startswith("table-row"),
            is_one_line=(is_row or self.is_one_line) and 0 < box.height <= _ONE_LINE,
            is_code=style.white_space_collapse.startswith("preserve") and "monospace" in style.font_family,
            clips_background=self.clips_background or "gradient" in style.background_image,
        )

    def shows_text(self, style: ComputedStyle, box: Box) -> bool:
        """No tab or fold hides its text in these ways."""
        is_clear = _CLEAR.fullmatch(style.color) and not self.clips_background
        is_tiny = float(style.font_size.removesuffix("px")) <= _TINY_FONT or not (box.width and box.height)
        return not (is_clear or is_tiny or style.color == self.backdrop or box.x + box.width < _FAR_LEFT)


def inline_style(style: ComputedStyle, box: Box, around: Look, own_style: str) -> str:
    """The declarations that the rules for static pages need, to treat an element as the browser did."""
    if _is_off_screen(style, box):
        return "position:absolute;left:-9999px"
    if _has_no_area(style, box) or _is_transparent(style, own_style) or style.content_visibility == "hidden":
        return "display:none"
    written = []
    if (style.visibility == "visible") != around.is_visible:
        written.append(f"visibility:{style.visibility}")
    if (style.clip != "auto" and style.position in ("absolute", "fixed")) or style.clip_path != "none":
        written.append(f"clip:{style.clip}" if style.clip_path == "none" else f"clip-path:{style.clip_path}")
    if style.white_space_collapse.startswith("preserve") and not around.is_code:
        written.append(
            "white-space:pre;font-family:monospace" if "monospace" in style.font_family else "white-space:pre-wrap"
        )
    if "line-through" in style.text_decoration_line:
        written.append("text-decoration:line-through")
    if around.is_code and style.display == "block":
        written.append("display:block")
    return ";".join(written)


def lift_clipping(drawn: dict[int, tuple[ComputedStyle, Box]], parents: list[int]) -> None:
    """A box does not clip what is placed against something outside it, as an app that fills the window often is."""
    escaping: dict[int, str] = {}  # By node: the position of what leaves it.
    for index in range(len(parents) - 1, 0, -1):
        position = escaping.get(index)
        if index in drawn:
            style, box = drawn[index]
            if position == "fixed" or (position and style.position == "static"):
                drawn[index] = style._replace(overflow_y="visible"), box
            else:
                is_placed = style.position in ("absolute", "fixed") and min(box.width, box.height) > _ONE_LINE
                position = style.position if is_placed else None
        if position and escaping.get(parents[index]) != "fixed":
            escaping[parents[index]] = position


def _is_off_screen(style: ComputedStyle, box: Box) -> bool:
    is_outside = box.x + box.width < 0 or box.y + box.height < 0 or box.x > _FAR_RIGHT
    return is_outside and style.position in ("absolute", "fixed")


def _has_no_area(style: ComputedStyle, box: Box) -> bool:
    return style.overflow_y != "visible" and style.display != "inline" and min(box.width, box.height) <= 1


def _is_transparent(style: ComputedStyle, own_style: str) -> bool:
    """Unless it waits to fade in when it is scrolled to. A tooltip waits as well, but is not in the flow."""
    is_in_flow = style.position not in ("absolute", "fixed")
    fades_in = style.animation_name != "none" or style.transition_duration != "0s" or "transform" in own_style
    return float(style.opacity) <= _FAINT and not (is_in_flow and fades_in)
