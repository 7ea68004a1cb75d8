"""What small elements are for, where that decides whether they are written."""

import re
from itertools import islice

from fetchward_worker.extract.tree import Element, words

_PERMALINK_SIGNS = words("¶ # § 🔗 ⚓ ↩ ↩︎ ↩️ ↑ ^")
_PERMALINK_CLASSES = re.compile(r"headerlink|hash-link|permalink|anchor-?link|anchorjs|backref|heading-anchor")
_NOTE_MARK = re.compile(r"\[?[0-9]{1,4}\]?")
_NOTE_NAMES = re.compile(r"note|fn|cite")
_ICON_FONTS = re.compile(r"material-(?:icons|symbols)")  # They draw a word as a picture.
_OPENERS = ("aria-controls", "aria-expanded", "aria-selected")
_LONGEST_COMMAND = 30


def _label(element: Element) -> str:
    """The start of an element's text. These elements can nest, so reading all of each would be quadratic."""
    if not len(element):
        return (element.text or "").strip()
    inner = list(islice(element.iter(), 12))
    return "".join((each.text or "") + (each.tail or "") * (each is not element) for each in inner).strip()


def is_permalink(link: Element) -> bool:
    """The sign beside a heading, or the arrow back from a footnote."""
    label = _label(link)
    return label in _PERMALINK_SIGNS or (len(label) < 2 and bool(_PERMALINK_CLASSES.search(link.get("class", ""))))


def is_note_mark(link: Element) -> bool:
    """The number of a footnote."""
    parent = link.getparent()
    raised = (parent is not None and parent.tag == "sup") or link.find("sup") is not None
    named = _NOTE_NAMES.search(f"{link.get('role')} {link.get('class')} {link.get('href')}")
    return bool((raised or named) and _NOTE_MARK.fullmatch(_label(link)))


def is_decoration(element: Element) -> bool:
    """An icon or a tracking pixel."""
    return element.get("width") in ("0", "1") or bool(_ICON_FONTS.search(element.get("class", "")))


def is_control(button: Element) -> bool:
    """A button that does something, such as Copy, rather than naming a tab or a folded section."""
    opens = button.get("role") == "tab" or any(button.get(name) for name in _OPENERS)
    label = _label(button)
    return not opens and len(label) <= _LONGEST_COMMAND and not label.endswith("?") and len(button) < 6
