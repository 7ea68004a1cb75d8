"""What extraction gives back."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Extraction:
    text: str
    mode: Literal["readability", "raw-html", "plain"]  # The main content, the whole page, or text only decoded.
    title: str | None = None  # One line, of at most 300 characters.
    refresh: str | None = None  # The absolute URL to which a <meta> refresh leads within a second.
