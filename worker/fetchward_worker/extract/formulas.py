"""Mathematics, which pages carry two or three times over, as one <math> element that holds TeX."""

import re

from lxml import etree

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.tree import Element, discard, first, text_of, words

FORMULAS = words("math mjx-container script")
# Wrappers of a hidden source and its drawn twin (KaTeX, MediaWiki), and MathJax 2's twins of a <script>.
_WRAPPERS = words("katex katex-display mwe-math-element")
_TWINS = words("MathJax MathJax_CHTML MathJax_Display MathJax_Preview MathJax_SVG MathJax_SVG_Display")
FORMULA_CLASSES = _WRAPPERS | _TWINS

# MathML, by tag and number of children.
_LAYOUTS = {
    ("mfrac", 2): r"\frac{%s}{%s}",
    ("mroot", 2): "{%s}^{1/%s}",
    ("msup", 2): "%s^{%s}",
    ("mover", 2): "%s^{%s}",
    ("msub", 2): "%s_{%s}",
    ("munder", 2): "%s_{%s}",
    ("msubsup", 3): "%s_{%s}^{%s}",
    ("munderover", 3): "%s_{%s}^{%s}",
}
_GROUPS = {
    "msqrt": (r"\sqrt{%s}", ""),
    "mfenced": ("(%s)", ","),
    "mtable": (r"\begin{matrix}%s\end{matrix}", r" \\ "),
    "mtr": ("%s", " & "),
}
_UNDRAWN = words("annotation annotation-xml mphantom script style")
_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")


def settle_formula(element: Element) -> bool:
    """Turn a formula, in any of its forms, into <math>TeX</math>. False if the element is none."""
    classes = element.get("class", "").split()
    if element.tag == "script":
        kind = element.get("type", "")
        if not kind.startswith("math/tex"):
            return False
        tex, display = element.text or "", "display" in kind
    elif not _TWINS.isdisjoint(classes) and _precedes_its_source(element):
        discard(element)
        return False
    elif (math := element if element.tag == "math" else first(element, "math")) is not None:
        tex, display = _tex(math), math.get("display") == "block" or "katex-display" in classes
    else:
        return False
    tex = one_line(tex)
    looks = {name: value for name in ("hidden", "style") if (value := element.get(name)) and value.isprintable()}
    element.clear(keep_tail=True)
    element.tag, element.text = "math", wrapped[1].strip() if (wrapped := _STYLE_WRAPPER.fullmatch(tex)) else tex
    element.attrib.update(looks | {"display": "block" if display else "inline"})
    return True


def _precedes_its_source(twin: Element) -> bool:
    following = twin.getnext()
    return following is not None and (following.tag == "script" or "MathJax" in following.get("class", ""))


def _tex(math: Element) -> str:
    sources = (text_of(each) for each in math.iter("annotation") if "tex" in each.get("encoding", "").lower())
    return next(sources, None) or math.get("alttext") or _from_mathml(math)


def _from_mathml(math: Element) -> str:
    stack: list[list[str]] = [[]]
    for event, element in etree.iterwalk(math, events=("start", "end")):
        if event == "start":
            stack.append([])
            continue
        tag, parts = str(element.tag), stack.pop()
        if tag in _UNDRAWN:
            continue
        if layout := _LAYOUTS.get((tag, len(parts))):
            tex = layout % tuple(parts)
        else:
            layout, separator = _GROUPS.get(tag, ("%s", ""))
            tex = layout % ((element.text or "").strip() + separator.join(parts))
        stack[-1].append(tex + (element.tail or "").strip() * (element is not math))
    return stack[0][0]
