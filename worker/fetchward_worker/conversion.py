"""What goes into a confined parser with a body, and what comes out. The worker decodes a reply by these types."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from fetchward.options import Format
from fetchward.page import ExtractionMode
from fetchward_policy import MAX_URL, MediaFormat

MAX_ANCHORS, MAX_ANCHOR = 20_000, 200
MAX_HEADINGS = 1000
MAX_REST = 200_000
MAX_ERROR_BODY = 2000
NEEDS_JAVASCRIPT = "[This page needs JavaScript to show its content.]"

Line = Annotated[str, Meta(max_length=1000, pattern=r"\A[^\x00-\x1f\x7f-\x9f\u2028\u2029]*\Z")]
Offset = Annotated[int, Meta(ge=0, le=2**32)]  # In characters, from the start of the text.
Level = Annotated[int, Meta(ge=1, le=6)]
Url = Annotated[str, Meta(max_length=4 * MAX_URL)]  # Whole, but only the page's word for it.
Date = Annotated[str, Meta(pattern=r"\A[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]{5,15}(Z|[+-][0-9:]{5})?)?\Z")]
Extractor = Literal["auto", "readability"]
_READER_MODE = {"html.page": "html.reader_mode", "html.snapshot": "html.snapshot_reader_mode"}


class Source(msgspec.Struct, frozen=True, tag=True):
    """What a body is, and how it is to be read."""

    media: MediaFormat
    content_type: str
    url: str
    raw: bool = False
    format: Format = "markdown"
    links: bool = True
    extractor: Extractor = "auto"
    cut: bool = False  # The body's end is missing.
    may_be_cut: bool = False  # Only the body itself can tell.
    is_error: bool = False  # It came with an error status, so only its start is wanted.
    gunzip_up_to: int | None = None  # It is a gzip file, to be unpacked to so many bytes.

    @property
    def reader(self) -> str:
        """The module of `extract` that converts it."""
        usual = self.media.reader
        return _READER_MODE.get(usual, usual) if self.extractor == "readability" else usual


class Extraction(msgspec.Struct, frozen=True, tag=True, omit_defaults=True):
    """A body's text, and what the body says of itself."""

    text: str
    mode: ExtractionMode
    title: Line | None = None
    author: Line | None = None
    published: Date | None = None
    modified: Date | None = None
    next_page: Url | None = None
    refresh: Url | None = None  # Where the page sends a browser within a second.
    # Where each fragment leads, by its name without percent-escapes: an id, a heading's slug, `page=7` or `L20`.
    anchors: Annotated[dict[Annotated[str, Meta(max_length=MAX_ANCHOR)], Offset], Meta(max_length=MAX_ANCHORS)] = {}
    outline: Annotated[list[tuple[Level, Line, Offset]], Meta(max_length=MAX_HEADINGS)] = []  # In the text's order.
    rest: Annotated[str, Meta(max_length=MAX_REST)] = ""  # Visible text outside the main content, a block a line.
    omitted: Offset = 0  # The characters of prose in `rest`, if they are so many that a reader should be told.
    cut: bool = False  # The text's end is missing.
    is_shell: bool = False  # It has next to no text, and a script that may bring some.
