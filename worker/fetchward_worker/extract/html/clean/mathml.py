"""MathML that has no TeX source, written as TeX."""

import re
from collections.abc import Callable

from lxml import etree

from fetchward_worker.extract.html.tree import Element, words

_UNDRAWN = words("annotation annotation-xml mphantom script style")
_GROUPS = {  # What goes around the children, and between them.
    "msqrt": (r"\sqrt{%s}", ""),
    "mtable": (r"\begin{matrix}%s\end{matrix}", r" \\ "),
    "mtr": ("%s", " & "),
    "mlabeledtr": ("%s", " & "),
}
_SCRIPTS = {
    ("msub", 2): "%s_{%s}",
    ("msup", 2): "%s^{%s}",
    ("msubsup", 3): "%s_{%s}^{%s}",
    ("munder", 2): "%s_{%s}",
    ("mover", 2): "%s^{%s}",
    ("munderover", 3): "%s_{%s}^{%s}",
}
_ACCENTS = {"¯": "overline", "‾": "overline", "―": "overline", "^": "hat", "ˆ": "hat", "→": "vec", "\u20d7": "vec"}
_ACCENTS |= {"~": "tilde", "˜": "tilde", "˙": "dot", ".": "dot", "¨": "ddot"}
_TAKES_LIMITS = re.compile(r"[∑∏∐∫∬∮⋀⋁⋂⋃⨁⨂]|lim|max|min|sup|inf|arg")
_FONTS = {"bold": "mathbf", "double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak"}
_ENCLOSURES = {"radical": "sqrt", "top": "overline", "bottom": "underline", "box": "boxed"}
_SPECIAL = re.compile(r"[{}%#&$_]")
_ONE_TERM = re.compile(r"\w|[\d.]+|\\\w+\{\w\}|[(\[|][^()[\]|]*+[)\]|]")
_NO_BAR = re.compile(r"0(?:\.0*)?[a-z%]*")
_MAX_DEPTH = 100  # Each level copies the text within it. Deeper ones are only their text.


def to_tex(math: Element) -> str:
    stack: list[list[str]] = [[]]
    walk = etree.iterwalk(math, events=("start", "end"))
    for event, element in walk:
        if event == "start":
            stack.append([])
            if len(stack) > _MAX_DEPTH:
                stack[-1].append("".join(each.text or "" for each in element.iter("mi", "mn", "mo", "mtext")))
                walk.skip_subtree()
            continue
        parts = stack.pop()
        if element is math:
            return _element(element, parts)
        if element.tag not in _UNDRAWN and element.get("hidden") is None:
            stack[-1].append(_element(element, parts) + (element.tail or "").strip())
    return ""


def _element(element: Element, parts: list[str]) -> str:
    tag = str(element.tag)
    if (rule := _RULES.get(tag)) and (tex := rule(element, parts)) is not None:
        return tex
    if layout := _SCRIPTS.get((tag, len(parts))):
        is_term = not len(element[0]) or _ONE_TERM.fullmatch(parts[0])
        return layout % (parts[0] if is_term else f"{{{parts[0]}}}", *parts[1:])
    layout, separator = _GROUPS.get(tag, ("%s", ""))
    return layout % ((element.text or "").strip() + (separator.join(parts) if separator else _row(element, parts)))


def _row(element: Element, parts: list[str]) -> str:
    """A space keeps two numbers, or a name and its argument, from becoming one."""
    if len(parts) == 3 and (parts[0], parts[2]) == ("(", ")") and parts[1].startswith("{") and _is_barless(element[1]):
        return _binomial(parts[1])
    spaced = parts[:1]
    for before, part in zip(parts, parts[1:], strict=False):  # noqa: RUF007
        digits = before[-1:].isdigit() and part[:1].isdigit()
        names = before[-1:].isalnum() and part[:1].isalnum() and (before[-2:].isalpha() or part[:2].isalpha())
        spaced.append(f" {part}" if digits or (names and len(before) + len(part) > 2) else part)
    return "".join(spaced)


def _is_barless(element: Element) -> bool:
    return element.tag == "mfrac" and bool(_NO_BAR.fullmatch(element.get("linethickness", "").strip()))


def _binomial(stacked: str) -> str:
    top, _, bottom = stacked[1:-1].partition(r" \atop ")
    return rf"\binom{{{top}}}{{{bottom}}}" if r"\atop" not in bottom else f"({stacked})"


def _token(element: Element, parts: list[str]) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", (element.text or "").strip()) + "".join(parts)
    if element.tag == "mtext" and text:
        return rf"\text{{{' '.join(['', text, '']) if text != element.text else text}}}"
    return rf"\{font}{{{text}}}" if (font := _FONTS.get(element.get("mathvariant", ""))) else text


def _fraction(element: Element, parts: list[str]) -> str | None:
    if len(parts) != 2:
        return None
    return (r"{%s \atop %s}" if _is_barless(element) else r"\frac{%s}{%s}") % tuple(parts)


def _root(_: Element, parts: list[str]) -> str | None:
    return rf"\sqrt[{parts[1]}]{{{parts[0]}}}" if len(parts) == 2 else None


def _stacked(element: Element, parts: list[str]) -> str | None:
    """What is set over a letter is an accent, and no power."""
    if len(parts) != 2 or _TAKES_LIMITS.match(parts[0]):
        return None
    if element.tag == "mover" and (accent := _ACCENTS.get(parts[1])):
        return rf"\{accent}{{{parts[0]}}}"
    return rf"\{str(element.tag)[1:]}set{{{parts[1]}}}{{{parts[0]}}}"


def _fenced(element: Element, parts: list[str]) -> str:
    opening, closing = element.get("open", "("), element.get("close", ")")
    if opening == "(" and len(parts) == 1 and _is_barless(element[0]):
        return _binomial(parts[0])
    separators = "".join(element.get("separators", ",").split())
    between = [separators[min(at, len(separators) - 1)] if separators else " " for at in range(len(parts) - 1)]
    inner = "".join(part + separator for part, separator in zip(parts, [*between, ""], strict=False))
    return _SPECIAL.sub(r"\\\g<0>", opening) + inner + _SPECIAL.sub(r"\\\g<0>", closing)


def _multiscripts(element: Element, parts: list[str]) -> str | None:
    """A base, pairs of scripts after it, and then pairs before it, as an isotope has."""
    if not parts or len(parts) != len(element):
        return None
    split = next((at for at, each in enumerate(element) if each.tag == "mprescripts"), len(parts))
    after, before = (
        "".join(f"{'_^'[at % 2]}{{{script}}}" for at, script in enumerate(scripts) if script)
        for scripts in (parts[1:split], parts[split + 1 :])
    )
    return f"{before and '{}'}{before}{parts[0]}{after}"


def _enclosed(element: Element, parts: list[str]) -> str | None:
    notation = element.get("notation", "")
    command = "cancel" if "strike" in notation else _ENCLOSURES.get(notation)
    return command and rf"\{command}{{{_row(element, parts)}}}"


_RULES: dict[str, Callable[[Element, list[str]], str | None]] = {
    **dict.fromkeys(("mi", "mn", "mo", "mtext"), _token),
    **dict.fromkeys(("mover", "munder"), _stacked),
    "mfrac": _fraction,
    "mroot": _root,
    "mfenced": _fenced,
    "mmultiscripts": _multiscripts,
    "menclose": _enclosed,
    "maction": lambda _, parts: "".join(parts[:1]),
    "mspace": lambda _, parts: " " + "".join(parts),
}
