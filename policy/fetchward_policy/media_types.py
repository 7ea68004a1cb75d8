"""What is done with a body, decided by its declared type alone. Nothing is sniffed."""

import re
from enum import Enum


class Route(Enum):
    HTML = "html"  # Extracted. All or nothing.
    STRUCTURED = "structured"  # Returned as it is. All or nothing, since half a document misleads.
    FLAT = "flat"  # Returned as it is. May be cut at the byte cap.
    PDF = "pdf"  # Read as text where the operator allows it. All or nothing.


# RFC 6838, section 4.2.
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]*/[a-z0-9][a-z0-9!#$&^_.+-]*")
_MAX_MEDIA_TYPE = 100

# The first row that matches decides.
_ROUTES = [
    (re.compile(pattern), route)
    for pattern, route in [
        (r"text/html|application/xhtml\+xml", Route.HTML),
        (r"(application|text)/(json|xml)|.+\+(json|xml)", Route.STRUCTURED),
        (r"text/.+|.+\+yaml|application/(x-)?(yaml|toml|javascript|ecmascript|ndjson|jsonl|jsonlines)", Route.FLAT),
        (r"application/(x-)?pdf", Route.PDF),
    ]
]


def media_type(content_type: str) -> str | None:
    """The `type/subtype` of a Content-Type, if it is well formed and so safe to show a model."""
    name = content_type.partition(";")[0].strip()
    if name.isascii() and len(name) <= _MAX_MEDIA_TYPE and _MEDIA_TYPE.fullmatch(name.lower()):
        return name.lower()
    return None


def route_for(content_type: str) -> Route | None:
    """The route for a Content-Type, or None if there is none."""
    name = media_type(content_type) or ""
    return next((route for pattern, route in _ROUTES if pattern.fullmatch(name)), None)
