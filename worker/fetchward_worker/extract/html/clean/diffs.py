"""How markup says that code was added or removed, where only CSS shows the sign."""

import re

from fetchward_worker.extract.html.tree import Element

ADDED, REMOVED = "+", "-"
SIGN = "data-diff"

_TAGS = {"ins": ADDED, "del": REMOVED, "s": REMOVED, "strike": REMOVED}
_FLAGS = {b"data-added-line": ADDED, b"data-removed-line": REMOVED}
_ADDS = r"add|added|addition|ins|insert|inserted|insertion|plus"
_REMOVES = r"del|delete|deleted|deletion|minus|remove|removed"
# Such a word alone, or joined to words about code: `diff add`, `line-remove`, `blob-code-deletion`, `del-code`.
_ABOUT_CODE = r"(?:blob|block|code|d2h|diff|highlight|is|line)"
_CLASS = re.compile(
    rf"(?:^|\s)(?:{_ABOUT_CODE}[-_]{{0,2}})*+(?:({_ADDS})|{_REMOVES})(?:[-_]?(?:code|line))?(?:\s|$|__)"
)
_DRAWN = re.compile(r"before:content-\['(?:(\+)|-)_?'\]")  # Tailwind.
_VALUE = re.compile(rf"(\+|{_ADDS})|-|{_REMOVES}")
_GITLAB = re.compile(r"line_(?:content|holder) (?:\S+ )*?(?:(new)|old)(?:\s|$)")
MAY_BE_SIGNED = re.compile(r"add|del|ins|minus|plus|remove|before:", re.IGNORECASE)


def sign_of(element: Element, starts_line: bool = True) -> str | None:
    if sign := _TAGS.get(str(element.tag)):
        return sign
    value = element.get(SIGN) or element.get(b"data-diff-type") or element.get(b"data-line-type")
    value = value or next((each for name, each in _FLAGS.items() if element.get(name) is not None), None)
    classes = element.get(b"class", "")[:300].lower()
    found = (value and _VALUE.fullmatch(value)) or _CLASS.search(classes) or _GITLAB.search(classes)
    found = found or _DRAWN.search(classes)
    if not found or "token" in classes.split():  # Prism's tokens colour the signs that the text has.
        return None
    is_vague = element.tag == "span" and not value and not re.search(_ABOUT_CODE, classes)
    if is_vague and not (starts_line and _ends_line(element)):  # A highlighter may call an operator `plus`.
        return None
    return ADDED if found[1] else REMOVED


def _ends_line(element: Element) -> bool:
    return (
        element.tail.startswith("\n")
        if element.tail
        else element.getnext() is None or (element.text or "")[-1:] == "\n"
    )
