"""The formats that can be read, one row each, and how a Content-Type or a file's name leads to a row."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class MediaFormat:
    name: str
    reader: str  # The module of `fetchward_worker.extract` that converts it, in a confined parser.
    types: str  # A pattern for its media types.
    suffixes: tuple[str, ...] = ()  # Of its files' names.
    extra: str | None = None  # For a document: the extra that installs its reader, and the setting that allows it.


_OPEN_XML = r"application/vnd\.openxmlformats-officedocument\."
_WITH_MACROS = r"|application/vnd\.ms-%s\.macroenabled\.12"  # The macros are never unpacked.
_WORD = _OPEN_XML + r"wordprocessingml\.(document|template)" + _WITH_MACROS % r"word\.(document|template)"
_EXCEL = _OPEN_XML + r"spreadsheetml\.(sheet|template)" + _WITH_MACROS % r"excel\.(sheet|template)"
_DECKS = r"\.(presentation|slideshow|template)"
_POWERPOINT = f"{_OPEN_XML}presentationml{_DECKS}" + _WITH_MACROS % f"powerpoint{_DECKS}"
_OPEN_DOCUMENT = r"application/vnd\.oasis\.opendocument\."
_SOURCE_CODE = "yaml|toml|javascript|ecmascript|typescript|ndjson|jsonl|jsonlines|json-seq|json5|sql|graphql|sh|node"
_SOURCE_CODE += (
    r"|jsonc|php|csv|markdown|dart|vnd\.dart|xml-dtd|mbox|n-triples|n-quads|sparql-query|pgp-keys|pgp-signature"
)

HTML = MediaFormat("html", "html.page", r"text/html|application/xhtml\+xml")
JSON = MediaFormat("json", "text", r"(application|text)/json|.+\+json", ("json",))
XML = MediaFormat("xml", "text", r"(application|text)/xml|.+\+xml", ("xml", "rss", "atom"))
TEXT = MediaFormat("text", "text", rf"text/.+|.+\+yaml|application/(x-)?({_SOURCE_CODE})")  # Alone, it may be cut.

# The first row that matches decides.
FORMATS = (
    HTML,
    JSON,
    XML,
    MediaFormat("pdf", "documents.pdf", r"(application|text)/(x-)?pdf", ("pdf",), "pdf"),
    MediaFormat("docx", "documents.office", _WORD, ("docx", "docm", "dotx", "dotm"), "office"),
    MediaFormat("xlsx", "documents.office", _EXCEL, ("xlsx", "xlsm", "xltx", "xltm"), "office"),
    MediaFormat("pptx", "documents.office", _POWERPOINT, ("pptx", "pptm", "potx", "potm", "ppsx", "ppsm"), "office"),
    MediaFormat("odt", "documents.office", _OPEN_DOCUMENT + "text(-template)?", ("odt", "ott"), "office"),
    MediaFormat("ods", "documents.office", _OPEN_DOCUMENT + "spreadsheet(-template)?", ("ods", "ots"), "office"),
    MediaFormat("odp", "documents.office", _OPEN_DOCUMENT + "presentation(-template)?", ("odp", "otp"), "office"),
    MediaFormat("epub", "documents.epub", r"application/epub\+zip", ("epub",), "office"),
    TEXT,
)

# Types that say nothing of a body. The last three are what servers' tables make of .ts, go.mod and .csv files.
_VAGUE = re.compile(
    r"\w+/(x-)?oc[a-z]{0,5}([-_.]?st[a-z]{0,5})?|octet/stream"
    r"|(application|unknown)/(binary|text|txt|unknown|(force-)?download|gzip|gzip-compressed|gzipped)"
    r"|application/x-.+|video/mp2t|audio/x-mod|application/vnd\.ms-excel"
)
_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]*/[a-z0-9][a-z0-9!#$&^_.+-]*")  # RFC 6838, section 4.2.
_MAX_MEDIA_TYPE = 100


def media_type(content_type: str) -> str | None:
    """The `type/subtype` of a Content-Type, if it is well formed and so safe to show a model."""
    name = content_type.partition(";")[0].strip()
    if name.isascii() and len(name) <= _MAX_MEDIA_TYPE and _MEDIA_TYPE.fullmatch(name.lower()):
        return name.lower()
    return None


def format_of_type(content_type: str) -> MediaFormat | None:
    return _format_of(media_type(content_type) or "")


def is_vague(content_type: str) -> bool:
    return bool(_VAGUE.fullmatch(media_type(content_type) or "")) and format_of_type(content_type) is None


def format_of_name(file_name: str) -> MediaFormat | None:
    """No name leads to HTML."""
    _, dot, suffix = file_name.lower().rpartition(".")
    return next((row for row in FORMATS if dot and suffix in row.suffixes), None)


@lru_cache(maxsize=256)
def _format_of(name: str) -> MediaFormat | None:
    return next((row for row in FORMATS if re.fullmatch(row.types, name)), None)
