"""Numbers, labels and formulas read as they do on the screen."""

import pytest

from reader import markdown

APART = {
    "flex items": ('<div style="display:flex"><span>Row 4</span><span>12 trees</span></div>', "Row 4 12 trees"),
    "grid items": ('<p class="grid gap-2"><b>pear</b><b>plum</b></p>', "**pear** **plum**"),
    "text beside an item": ('<p class="md:flex">row<i>four</i>trees</p>', "row *four* trees"),
    "by the page's own styles": ("<style>p{display:flex}</style><p><span>pear</span><span>plum</span>", "pear plum"),
    "by styles that are not fetched": (
        "<div><span>Row 4</span><span>12 trees</span><span>Ripe</span>",
        "Row 4 12 trees Ripe",
    ),
    "keys": ("<p><kbd>Ctrl</kbd><kbd>C</kbd>", "`Ctrl` `C`"),
    "a price in parts": ('<div class="flex"><span>$</span><span>12</span><span>.99</span></div>', "$12.99"),
    "a spelled-out number": ('<div class="flex"><span>4</span><span>1</span><span>2</span></div>', "412"),
    "a sentence that an editor cut up": (
        "<p><span>In 20</span><span>24 we pru</span><span>ned</span>",
        "In 2024 we pruned",
    ),
    "a note's number": ('In 1954.<span class="footnote">1</span> Then', "In 1954.[1] Then"),
    "a struck price": ('<div class="line-through">9</div><div>7</div>', "~~9~~\n\n7"),
    "a change in a code span": ("<code>a=<del>1</del>2</code>", "a=~~1~~2"),
    "a date that a script writes": ('On <time datetime="2026-03-02"></time>', "On 2026-03-02"),
}
LISTS = {
    "letters": ('<ol type="a" start="26"><li>x<li>y</ol>', "- z. x\n- aa. y"),
    "Roman numerals": ('<ol style="list-style-type: upper-roman"><li value="49">x<li>y</ol>', "- XLIX. x\n- L. y"),
    "letters by class": ('<ol class="loweralpha simple"><li><p>x</ol>', "- a. x"),
    "letters by the page's own styles": (
        "<style>ol ol{list-style:lower-alpha}</style><ol><li>x<ol><li>y",
        "1. x\n   - a. y",
    ),
    "a letter before code": ('<ol type="A"><li><pre>x</pre></ol>', "- A.\n\n  ```\n  x\n  ```"),
    "below zero": ('<ol start="-1"><li>x<li>y</ol>', "- -1. x\n0. y"),
    "numbers in a cell": (
        "<table><tr><th>a<tr><td><ol><li>x<ul><li>y</ul><li>z</table>",
        "| a |\n| --- |\n| 1. x<br>y<br>2. z |",
    ),
}
N, K = "<mi>n</mi>", "<mi>k</mi>"
MATHML = {
    "a binomial": (f'<mo>(</mo><mfrac linethickness="0">{N}{K}</mfrac><mo>)</mo>', r"\binom{n}{k}"),
    "a fenced binomial": (f'<mfenced><mfrac linethickness="0pt">{N}{K}</mfrac></mfenced>', r"\binom{n}{k}"),
    "a stack": (f'<mfrac linethickness="0">{N}{K}</mfrac>', r"{n \atop k}"),
    "an interval": (f'<mfenced open="[" separators=";">{N}{K}</mfenced>', "[n;k)"),
    "a power of a sum": (f"<msup><mrow>{N}<mo>+</mo>{K}</mrow><mn>2</mn></msup>", "{n+k}^{2}"),
    "a root": (f"<mroot>{N}{K}</mroot>", r"\sqrt[k]{n}"),
    "a mean": (f"<mover>{N}<mo>¯</mo></mover>", r"\overline{n}"),
    "a limit": (f"<munder><mo>∑</mo>{K}</munder>", "∑_{k}"),
    "an isotope": ("<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>", "{}_{6}^{14}C"),
    "a set": (f'<mo>{{</mo>{N}<mo>}}</mo><mi mathvariant="double-struck">R</mi>', r"\{n\}\mathbb{R}"),
    "a function": (f"<mi>sin</mi>{N}<mn>2</mn><mn>3</mn>", "sin n2 3"),
    "words": (f"{N}<mtext> if </mtext>{K}", r"n\text{ if }k"),
    "a struck term": (f'<menclose notation="updiagonalstrike">{N}</menclose>', r"\cancel{n}"),
}
PICTURES = {
    "TeX as the query": ('<img src="https://a.example/svg.image?a+%5Cpi">', r"$a+\pi$"),
    "TeX as a parameter": ('<img src="/latex.php?latex=a+%2B+b&bg=fff">', "$a + b$"),
    "TeX as the description": ('<img class="math" src="/a.png" alt="a_1">', "$a_1$"),
    "in a sentence": ('Press <img src="/a.png"> twice', "Press ![image](https://orchard.example/a.png) twice"),
    "a frame": ('<iframe src="/a" title="Talk">x</iframe>', "[Talk](https://orchard.example/a)"),
    "a player": ('<video controls><source src="/a.mp4">x</video>', "[embedded content](https://orchard.example/a.mp4)"),
    "frames that show nothing": ('a<iframe src="/a" width=0></iframe><iframe src="/b" hidden></iframe>', "a"),
    "an advertisement and a backdrop": ('a<iframe id="google_ads_1" src="/a"></iframe><video src="/b"></video>', "a"),
    "an accepted answer": ('<div class="accepted-answer">a</div><div>b</div>', "[Accepted answer]\n\na\n\nb"),
    "an accepted answer in microdata": ('<div itemprop="acceptedAnswer"><p>a</div>', "[Accepted answer]\n\na"),
    "a list of questions": ('<div itemprop="acceptedAnswer">a</div>' * 2, "a\n\na"),
}
CASES = APART | LISTS | PICTURES | {name: (f"<math>{math}</math>", f"${tex}$") for name, (math, tex) in MATHML.items()}


@pytest.mark.parametrize(("fragment", "expected"), CASES.values(), ids=CASES)
def test_a_value_keeps_its_meaning(fragment, expected):
    assert markdown(fragment) == expected


@pytest.mark.parametrize(
    ("yes", "no", "expected"),
    [
        ('<i class="fa fa-check"></i>', '<svg class="lucide lucide-x"></svg>', "[icon: check] | [icon: x]"),
        ('<span title="Included"></span>', '<img src="/img/cross.png">', "[icon: Included] | [icon: cross]"),
        ('<svg><path d="M1"/></svg>', '<svg><path d="M2"/></svg>', "[icon 1] | [icon 2]"),
        ('<svg><path d="M1"/></svg>', '<b><svg><path d="M1"/></svg></b>', "[icon 1] | [icon 1]"),
        ('<i class="fa-check" style="visibility:hidden"></i>', '<span class="no-wrap"></span>', " | "),
        ("<svg><title>Yes</title></svg>", "<button><svg></svg></button>", "[image: Yes] | "),
    ],
)
def test_icons_in_cells_can_be_told_apart(yes, no, expected):
    assert markdown(f"<table><tr><th>a<th>b<th>c<tr><td>1<td>{yes}<td>{no}").endswith(f"| 1 | {expected} |")
