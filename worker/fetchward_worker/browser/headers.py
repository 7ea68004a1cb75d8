"""Which headers pass between a browser and the web, and what a CORS preflight must say. No I/O."""

import re
from collections.abc import Mapping

from fetchward_policy import media_type
from fetchward_worker.net.headers import Head

MAX_HEADERS = 16 * 1024  # Bytes.

_HOP_BY_HOP = {"connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings"}
_FRAMING = {"accept-encoding", "content-encoding", "content-length", "expect", "if-range", "range"}
_OURS = {"host", "origin", "user-agent"}
_METHOD_OVERRIDES = {"x-http-method", "x-http-method-override", "x-method-override"}
_NOT_SENT = _HOP_BY_HOP | _FRAMING | _OURS | _METHOD_OVERRIDES
_NOT_PASSED_BACK = _HOP_BY_HOP | _FRAMING | {"content-disposition"}  # The body is decoded, and is never a download.

_NAME = re.compile(r"[a-z0-9!#$%&'*+.^_`|~-]+")
_SENT_VALUE, _RECEIVED_VALUE = re.compile(r"[\t -~]+"), re.compile(r"[^\0\r\n]*")
# What a form can send, or a browser adds by itself (the Fetch standard, "CORS-safelisted request-header").
_SAFE_NAMES = {"accept", "accept-language", "content-language", "cookie", "origin", "referer"}
_SAFE_NAMES |= {"cache-control", "pragma", "priority", "upgrade-insecure-requests"}
_FORM_TYPES = {"application/x-www-form-urlencoded", "multipart/form-data", "text/plain"}


def outgoing(asked: Mapping[str, str], origin: str) -> dict[str, str] | None:
    """Those of a browser's headers that may go out, by lower-case name. None if they are over the cap."""
    headers = {name.lower(): value.strip() for name, value in asked.items()}
    dropped = _NOT_SENT | _listed(headers.get("connection", ""))
    kept = {
        name: value
        for name, value in headers.items()
        if _NAME.fullmatch(name)
        and _SENT_VALUE.fullmatch(value)
        and name not in dropped
        and not name.startswith(("proxy-", "sec-"))
    }
    if "origin" in headers:
        kept["origin"] = origin
    return kept if sum(len(f"{name}: {value}\r\n") for name, value in kept.items()) <= MAX_HEADERS else None


def incoming(head: Head) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, values in head.fields.items()
        for value in values
        if _NAME.fullmatch(name) and _RECEIVED_VALUE.fullmatch(value) and name not in _NOT_PASSED_BACK
    ]


def preflight(headers: Mapping[str, str]) -> dict[str, str]:
    """The headers that ask another origin whether it takes a POST with these."""
    names = ",".join(sorted(_needing_consent(headers)))
    asking = {"origin": headers["origin"], "access-control-request-method": "POST"}
    return asking | ({"access-control-request-headers": names} if names else {})


def asks_to_post(headers: Mapping[str, str]) -> bool:
    """Whether an OPTIONS request with these headers is the preflight of a POST."""
    return "origin" in headers and headers.get("access-control-request-method") == "POST"


def allows_post(answer: Head, headers: Mapping[str, str]) -> bool:
    """Whether the answer to a preflight allows a POST with these headers, Origin among them."""
    methods, names = (_listed(answer.joined(f"access-control-allow-{each}")) for each in ("methods", "headers"))
    return (
        200 <= answer.status < 300
        and answer.joined("access-control-allow-origin") in ("*", headers["origin"])
        and (not methods or not methods.isdisjoint({"*", "post"}))
        and ("*" in names or _needing_consent(headers) <= names)
    )


def _needing_consent(headers: Mapping[str, str]) -> set[str]:
    is_form = media_type(headers.get("content-type", "")) in _FORM_TYPES
    return headers.keys() - _SAFE_NAMES - ({"content-type"} if is_form else set())


def _listed(value: str) -> set[str]:
    return {word.strip().lower() for word in value.split(",")} - {""}
