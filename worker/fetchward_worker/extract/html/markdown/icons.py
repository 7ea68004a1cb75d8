"""A cell whose only value is an icon. Left empty, a tick and a cross would read the same."""

import re
from itertools import islice

from fetchward_worker.extract.html.clean.media import ICON
from fetchward_worker.extract.html.tree import Element

_MEANINGS = re.compile(
    r"(?<![a-z])(check|checkmark|tick|yes|true|done|cross|xmark|close|times|no|false|minus|dash|plus|warning|star|lock"
    r"|(?<=icon-)x|(?<=lucide-)x|(?<=bi-)x|x(?=-mark|-circle))"
    r"(?=$|[\s._]|-(?:bold|circle|fill|icon|lg|mark|o\b|outline|solid|square|\d))"
)
_ICON_CLASS = re.compile(r"icon|(?:^|\s)(?:fa|bi|mdi|ph|ri)-[a-z]")
_MAX_LABEL = 40
_MAX_PARTS = 6


class Icons:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def describe(self, cell: Element) -> str:
        """An icon with no name gets a number, which is the same wherever the page has that icon."""
        parts = list(islice(cell.iterdescendants(), _MAX_PARTS))
        if any(each.tag in ("button", "input", "table") for each in parts):
            return ""
        for each in reversed(parts):
            label = each.get("aria-label") or each.get("title", "")
            if 0 < len(label) <= _MAX_LABEL and label.replace(" ", "").isalnum() and not label.isspace():
                return f"[icon: {' '.join(label.split())}]"
        for each in reversed(parts):
            names = f"{each.get('src', '')[-100:].rpartition('/')[2]} {each.get('class', '')[:300]}".lower()
            names += f" {each.get('icon', '')[:100]}"
            is_drawn = each.tag not in ("a", "br", "div", "p") or _MEANINGS.fullmatch(names.strip())
            if is_drawn and (meaning := _MEANINGS.search(names)):
                return f"[icon: {meaning[1]}]"
        for each in reversed(parts):
            if each.tag == ICON or (each.tag in ("i", "span") and _ICON_CLASS.search(each.get("class", "")[:300])):
                look = f"{each.get('shape')} {each.get('class')}"
                return f"[icon {self._numbers.setdefault(look, len(self._numbers) + 1)}]"
        return ""
