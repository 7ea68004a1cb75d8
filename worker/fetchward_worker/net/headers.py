"""A response's status and headers, and what they mean to us. All of it is the server's word. No I/O."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from string import punctuation
from typing import Self
from urllib.parse import quote_from_bytes

from fetchward_policy import FetchError, Reason

_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})\b")
_DIRECTIVE = re.compile(r'([\w-]+)(?:=(?:"([^"]*)"|([^\s,;]*)))?')
_SECONDS = re.compile(r"[0-9]{1,15}")
_REDIRECTS = {301, 302, 303, 307, 308}
_REASONS = {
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

    @property
    def has_content(self) -> bool:
        return 200 <= self.status < 300 and not self.is_challenge

    @property
    def is_challenge(self) -> bool:
        return any(value.fullmatch(self.get(name).lower()) for name, value in _CHALLENGES.items())

    @property
    def is_encoded_twice(self) -> bool:
        codings = re.findall(r"[^\s,]+", ",".join(self.fields.get("content-encoding", [])).lower())
        return len([coding for coding in codings if coding != "identity"]) > 1

    @property
    def is_partial(self) -> bool:
        whole = re.fullmatch(r"bytes 0-([0-9]{1,15})/([0-9]{1,15})", self.get("content-range"))
        return (
            self.status == 206 and "content-range" in self.fields and not (whole and int(whole[1]) + 1 == int(whole[2]))
        )

    @property
    def location(self) -> str | None:
        """Where a redirect leads. Bytes beyond ASCII are escaped as they came, whatever their charset."""
        if self.status in _REDIRECTS and (target := self.get("location")):
            return quote_from_bytes(target.encode("latin-1"), safe=punctuation + " \t")
        return None

    @property
    def retry_after(self) -> float | None:
        value = self.get("retry-after")
        return float(value) if _SECONDS.fullmatch(value) else self._seconds_until(value)

    @property
    def may_be_stored(self) -> bool:
        return "no-store" not in self._directives()

    @property
    def lifetime(self) -> float | None:
        """For how many seconds this answer may be given again (RFC 9111), or None if the server does not say."""
        directives = self._directives()
        if directives.keys() & {"no-store", "no-cache", "private"} or "*" in self.get("vary"):
            return 0
        if ages := [_seconds(age) for name in ("max-age", "s-maxage") for age in directives.get(name, [])]:
            return max(0, min(ages) - _seconds(self.get("age")))
        if "expires" in self.fields:
            return self._seconds_until(self.get("expires")) or 0
        return 0 if "no-cache" in self.get("pragma").lower() else None

    def failure(self) -> FetchError:
        """The error for a final answer without content. The phrase is the standard's, never the server's."""
        reason = Reason.CHALLENGE if self.is_challenge else _REASONS.get(self.status, Reason.STATUS)
        phrases = {status.value: f" {status.phrase}" for status in HTTPStatus}
        return reason.error(status=self.status, phrase=phrases.get(self.status, ""))

    def _directives(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, quoted, bare in _DIRECTIVE.findall(",".join(self.fields.get("cache-control", [])).lower()):
            found.setdefault(name, []).append(quoted or bare)
        return found

    def _seconds_until(self, date: str) -> float | None:
        """By the server's own clock, where it gives one."""
        then = _timestamp(date)
        return None if then is None else max(0, then - (_timestamp(self.get("date")) or time.time()))


def _seconds(text: str) -> int:
    return int(text) if _SECONDS.fullmatch(text) else 0


def _timestamp(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None
