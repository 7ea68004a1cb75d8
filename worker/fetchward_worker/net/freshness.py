"""HTTP caching (RFC 9111), as a shared cache: may a response be stored, for how long is it fresh, how is it checked."""

import re
import time

from fetchward_worker.net.headers import Head, seconds, timestamp

FOREVER = 2.0**40
USUAL = 60.0  # Seconds, for a page or a document whose origin gives no lifetime.

_DIRECTIVE = re.compile(r'([\w-]+)(?:=(?:"([^"]*)"|([^\s,;]*)))?')
_KEPT_FIELDS = ("cache-control", "expires", "pragma", "vary", "etag", "last-modified")
_VALIDATOR = re.compile(r"[ -~]{1,200}")  # It goes back out in a header.


def lifetime(head: Head, heuristic: float) -> float | None:
    """The seconds for which a response just received is fresh, or None if it may not be stored.

    `heuristic` holds if the origin does not say (section 4.2.2).
    """
    directives = _directives(head)
    if "no-store" in directives:
        return None
    if directives.keys() & {"no-cache", "private"} or "*" in head.joined("vary"):
        return 0
    date = timestamp(head.get("date")) or time.time()
    if ages := directives.get("s-maxage") or directives.get("max-age"):  # Section 4.2.1.
        stated: float = min(seconds(age) or 0 for age in ages)
    elif "expires" in head.fields:
        stated = (timestamp(head.get("expires")) or 0) - date
    else:
        return 0 if "no-cache" in head.joined("pragma").lower() else heuristic
    age = max(seconds(head.joined("age").partition(",")[0].strip()) or 0, int(time.time() - date))  # Section 4.2.3.
    return max(0, stated - age)


def redirect_lifetime(head: Head, private: bool) -> float | None:
    """Only a permanent redirect may be reused without a lifetime of its own (RFC 9110, section 15.1)."""
    heuristic = {301: FOREVER, 308: FOREVER, 200: USUAL}.get(head.status, 0)
    return lifetime(head, 0 if private else heuristic)


def kept_fields(head: Head) -> dict[str, list[str]]:
    """What a later conditional request needs of this response. Empty if none can be made."""
    kept = {name: [head.joined(name)[:1000]] for name in _KEPT_FIELDS if name in head.fields}
    modified, date = timestamp(head.get("last-modified")), timestamp(head.get("date"))
    if not (modified and date and modified < date):  # It may change again within the same second.
        kept.pop("last-modified", None)
    is_shared = "private" not in _directives(head) and "*" not in head.joined("vary")
    return kept if is_shared and conditions(kept) else {}


def conditions(kept: dict[str, list[str]]) -> list[str]:
    """The headers that ask for 304 if nothing has changed (section 4.3.1)."""
    asked = {"If-None-Match": kept.get("etag"), "If-Modified-Since": kept.get("last-modified")}
    return [f"{name}: {values[0]}" for name, values in asked.items() if values and _VALIDATOR.fullmatch(values[0])]


def _directives(head: Head) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, quoted, bare in _DIRECTIVE.findall(head.joined("cache-control").lower()):
        found.setdefault(name, []).append(quoted or bare)
    return found
