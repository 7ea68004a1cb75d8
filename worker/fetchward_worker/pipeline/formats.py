"""Which format a response is read as. It is decided from the head alone, so an unwanted body is never received."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from fetchward_policy import (
    HTML,
    TEXT,
    AdmittedUrl,
    MediaFormat,
    Reason,
    format_of_name,
    format_of_type,
    is_vague,
    media_type,
)
from fetchward_worker.net.headers import Head
from fetchward_worker.net.transfer import ResponseLimits
from fetchward_worker.settings import Settings

_NO_CONTENT = {204, 205}


@dataclass(frozen=True)
class Reading:
    media: MediaFormat
    is_guess: bool = False  # The type was vague, so the body has yet to prove it.
    is_gzip: bool = False  # The format is that of the file inside.


def reading(head: Head, url: AdmittedUrl, settings: Settings) -> Reading:
    """Raises if the response cannot be read. Nothing is ever guessed to be HTML."""
    if head.status in _NO_CONTENT:
        return Reading(TEXT)
    if not head.content_type:
        raise Reason.NO_TYPE.error()
    name = media_type(head.content_type) or "of a malformed type"
    file_name = (head.file_name or unquote(re.split("[?;]", url.href)[0].split("/", 3)[3])).lower()
    if media := format_of_type(head.content_type):  # Some servers give a .gz file the type of what is inside.
        found = Reading(media, is_gzip=settings.guess_types and media is not HTML and file_name.endswith(".gz"))
    elif settings.guess_types and is_vague(head.content_type):
        found = _guess(name, file_name)
    else:
        raise Reason.TYPE.error(type=name)
    if found.media.extra and not settings.reads(found.media.extra):
        raise Reason.FORMAT_OFF.error(type=name, extra=found.media.extra)
    return found


def response_limits(settings: Settings, head: Head, url: AdmittedUrl) -> ResponseLimits | None:
    if not head.has_content or head.redirect_target(url.href) is not None:
        return None
    found = reading(head, url, settings)
    is_text = found.media is TEXT
    return ResponseLimits(settings.max_bytes, is_text, must_be_text=is_text and found.is_guess and not found.is_gzip)


def _guess(type_name: str, file_name: str) -> Reading:
    if file_name.endswith((".tar.gz", ".tgz")):
        raise Reason.BINARY.error()
    is_gzip = "gzip" in type_name or file_name.endswith(".gz")
    named = format_of_name(file_name.removesuffix(".gz"))
    return Reading(named if named and (named.extra or is_gzip) else TEXT, is_guess=True, is_gzip=is_gzip)
