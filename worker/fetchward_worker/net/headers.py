"""A response's status and headers, and what they mean to us. All of it is the server's word. No I/O."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime
from functools import cached_property
from http import HTTPStatus
from string import punctuation
from typing import Self
from urllib.parse import quote_from_bytes

from fetchward_policy import FetchError, Reason, media_type, parse_url
from fetchward_worker.refresh import refresh_target

_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})\b")
_SECONDS = re.compile(r"[0-9]{1,15}")
_LIST_ITEM = re.compile(r'(?:[^,"<]|"(?:[^"\\]|\\.)*+"?|<[^<>]*+>?)++')  # Up to a comma that is not quoted.
_CHARSET = re.compile(r';\s*charset="?([\w.:-]{1,40})', re.I | re.A)
_LINK = re.compile(r"\s*<([^>]*+)>(.*)", re.S)
_RELATIONS = re.compile(r';\s*+rel\s*+=\s*+(?:"([^"]*+)"|([^\s;]++))', re.I)
_COMPRESSIONS = re.compile(r"(x-)?(gzip|compress|bzip2|xz|lzma)|deflate|br|zstd|dc[bz]|lz4|snappy|sdch|aes128gcm|exi")
_REDIRECTS = {301, 302, 303, 307, 308}
_REASONS = {
    **dict.fromkeys([400, 414, 422], Reason.STATUS_INVALID),
    **dict.fromkeys([401, 402, 403], Reason.STATUS_FORBIDDEN),
    **dict.fromkeys([404, 410], Reason.STATUS_MISSING),
    **dict.fromkeys([408, 429, 500, 502, 503, 504], Reason.STATUS_PASSING),
}
# How bot walls label their challenge pages: Cloudflare, Vercel, AWS WAF (which answers 202), DataDome.
_CHALLENGES = {
    "cf-mitigated": re.compile("challenge"),
    "x-vercel-mitigated": re.compile("challenge"),
    "x-amzn-waf-action": re.compile("challenge|captcha"),
    "x-dd-b": re.compile("[12]"),
}


@dataclass(frozen=True)
class Head:
    status: int
    fields: dict[str, list[str]]  # By lower-case name. Values are Latin-1, so that no byte is lost.

    @classmethod
    def parse(cls, lines: list[bytes]) -> Self:
        if not (status := _STATUS_LINE.match(lines[0] if lines else b"")):
            raise Reason.MALFORMED.error({"cause": "no status line"})
        fields: dict[str, list[str]] = {}
        for line in lines[1:]:  # libcurl has already joined folded lines.
            name, _, value = line.decode("latin-1").partition(":")
            fields.setdefault(name.strip().lower(), []).append(value.strip(" \t\r\n"))
        return cls(int(status[1]), fields)

    def get(self, name: str) -> str:
        """A field's last value, as browsers take it."""
        return self.fields.get(name, [""])[-1]

    def joined(self, name: str) -> str:
        """All the values of a field that is a list."""
        return ",".join(self.fields.get(name, []))

    @cached_property
    def content_type(self) -> str:
        """The type and any charset, by the Fetch standard's "extract a MIME type". A malformed one stays as it is."""
        essence = charset = None
        for value in _LIST_ITEM.findall(self.joined("content-type")):
            if name := media_type(value):
                found = _CHARSET.search(value)
                essence, charset = name, found[1] if found else charset if name == essence else None
        if essence is None:
            return self.get("content-type")[:200]
        return f"{essence}; charset={charset}" if charset else essence

    @property
    def file_name(self) -> str | None:
        if "content-disposition" not in self.fields:
            return None
        message = Message()
        message["Content-Disposition"] = self.get("content-disposition")[:2000]
        with suppress(ValueError, TypeError):
            return message.get_filename()
        return None

    @property
    def next_link(self) -> str | None:
        """The target of `rel=next` in a Link header (RFC 8288), as it is written."""
        for link in filter(None, map(_LINK.match, _LIST_ITEM.findall(self.joined("link")))):
            if (found := _RELATIONS.search(link[2])) and "next" in (found[1] or found[2] or "").lower().split():
                return _escaped(link[1])
        return None

    @property
    def has_content(self) -> bool:
        return 200 <= self.status < 300 and not self.is_challenge

    @property
    def is_challenge(self) -> bool:
        return any(value.fullmatch(self.get(name).lower()) for name, value in _CHALLENGES.items())

    @property
    def compressions(self) -> list[str]:
        """The content codings that name one. Servers also put charsets and the like there."""
        return [coding for coding in self.codings if _COMPRESSIONS.fullmatch(coding)]

    @property
    def codings(self) -> list[str]:
        return re.findall(r"[^\s,]+", self.joined("content-encoding").lower())

    @property
    def has_declared_length(self) -> bool:
        return "content-length" in self.fields or "chunked" in self.joined("transfer-encoding").lower()

    @property
    def is_partial(self) -> bool:
        whole = re.fullmatch(r"bytes 0-([0-9]{1,15})/([0-9]{1,15})", self.get("content-range"))
        return (
            self.status == 206 and "content-range" in self.fields and not (whole and int(whole[1]) + 1 == int(whole[2]))
        )

    @property
    def location(self) -> str | None:
        """Where a redirect leads."""
        target = self.get("location")
        return _escaped(target) if target and self.status in _REDIRECTS else None

    def redirect_target(self, url: str) -> str | None:
        """Where a browser would go on to from `url`, by Location or by a prompt Refresh."""
        if self.has_content and (target := refresh_target(_escaped(self.get("refresh")))):
            return None if web_url(target, url) == url else target
        return self.location

    @property
    def retry_after(self) -> float | None:
        """By the server's own clock, where it gives one."""
        value = self.get("retry-after")
        if (then := timestamp(value)) is None:
            return seconds(value)
        return max(0, then - (timestamp(self.get("date")) or time.time()))

    def failure(self, reason: Reason | None = None) -> FetchError:
        """The error for a final answer without content. The phrase is the standard's, never the server's."""
        reason = reason or (Reason.CHALLENGE if self.is_challenge else _REASONS.get(self.status, Reason.STATUS))
        phrases = {status.value: f" {status.phrase}" for status in HTTPStatus}
        error = reason.error(status=self.status, phrase=phrases.get(self.status, ""))
        error.retry_after = self.retry_after
        return error


def web_url(reference: str | None, base: str) -> str | None:
    """The whole http or https URL that a server's reference stands for, if it is one."""
    with suppress(FetchError):
        url = parse_url(reference, base) if reference else None
        if url and url.protocol in ("http:", "https:") and not (url.username or url.password):
            return url.href
    return None


def seconds(text: str) -> int | None:
    return int(text) if _SECONDS.fullmatch(text) else None


def timestamp(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _escaped(value: str) -> str:
    """Bytes beyond ASCII are escaped as they came, whatever their charset."""
    return quote_from_bytes(value.encode("latin-1"), safe=punctuation + " \t")
