"""Mathematics, which pages carry two or three times over, as one <math> element that holds TeX."""

import re

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.clean.mathml import to_tex
from fetchward_worker.extract.html.tree import DISCARDED, Element, discard, first, text_of, words

# Wrappers of a hidden source and its drawn twin (KaTeX, MediaWiki), and MathJax 2's twins of a <script>.
_WRAPPERS = words("katex katex-display mwe-math-element")
_TWINS = words("MathJax MathJax_CHTML MathJax_Display MathJax_Preview MathJax_SVG MathJax_SVG_Display")
FORMULA_CLASSES = _WRAPPERS | _TWINS

_STYLE_WRAPPER = re.compile(r"\{\\(?:display|text)style (.*)\}")


def normalize_formulas(scripts: list[Element], maths: list[Element]) -> bool:
    """Turn each formula's source into <math>TeX</math>, and say whether there was any."""
    sources = [script for script in scripts if script.get(b"type", "").startswith("math/tex")]
    for script in sources:
        _make_math(script, script.text or "", "display" in script.get("type", ""))
    for math in reversed(maths):
        _make_math(math, _tex(math), math.get("display") == "block")
    return bool(sources or maths)


def unwrap_formula(element: Element, classes: list[str]) -> None:
    """Keep only a formula's source. Elements must come last first."""
    if FORMULA_CLASSES.isdisjoint(classes):
        return
    following = element.getnext()
    if following is not None and following.tag in ("math", DISCARDED) and not _TWINS.isdisjoint(classes):
        discard(element)
    elif (source := first(element, "math")) is not None:
        _make_math(element, source.text or "", source.get("display") == "block" or "katex-display" in classes)


def _make_math(element: Element, tex: str, display: bool) -> None:
    """Its other attributes stay, since they may hide it."""
    tex = one_line(tex)
    del element[:]
    element.tag, element.text = "math", wrapped[1].strip() if (wrapped := _STYLE_WRAPPER.fullmatch(tex)) else tex
    element.set("display", "block" if display else "inline")


def _tex(math: Element) -> str:
    sources = (text_of(each) for each in math.iter("annotation") if "tex" in each.get("encoding", "").lower())
    return next(sources, None) or math.get("alttext") or to_tex(math)
