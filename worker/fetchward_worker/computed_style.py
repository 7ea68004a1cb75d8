"""The computed styles that a snapshot holds. The worker asks for them, and the confined parser reads them."""

from typing import NamedTuple


class ComputedStyle(NamedTuple):
    display: str = "inline"
    flex_direction: str = "row"
    position: str = "static"
    visibility: str = "visible"
    content_visibility: str = "visible"
    opacity: str = "1"
    animation_name: str = "none"
    transition_duration: str = "0s"
    overflow_y: str = "visible"
    clip: str = "auto"
    clip_path: str = "none"
    font_size: str = "16px"
    font_family: str = ""
    white_space_collapse: str = "collapse"
    text_decoration_line: str = "none"
    color: str = "rgb(0, 0, 0)"
    background_color: str = "rgba(0, 0, 0, 0)"
    background_image: str = "none"


PROPERTIES = [name.replace("_", "-") for name in ComputedStyle._fields]
