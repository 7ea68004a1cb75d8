"""The `Refresh` header and its `<meta>` twin."""

import re

# HTML's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"\s*+(?=[\d.])(\d*+)[\d.]*+(?:(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(.*))?", re.A | re.I | re.S
)


def refresh_target(value: str) -> str | None:
    """Where it sends a browser within a second, as written. Empty if nowhere, and None if it does not parse."""
    if not (found := _REFRESH.fullmatch(value)):
        return None
    delay, target = found[1].lstrip("0"), (found[2] or "").strip()
    if target.startswith(("'", '"')):
        target = target[1:].partition(target[0])[0]
    return target if delay in ("", "1") else ""
