from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.extract import extract
from fetchward_worker.extract.html.links import Links, resolve
from reader import PARSER, URL, html, markdown

CODE = {
    "white space is exact": ("<pre>\n\ta  b\n\n\n c &lt;d&gt;</pre>", "```\n\ta  b\n\n\n c <d>\n```"),
    "a fence outgrows the code": ("<pre>````\nx</pre>", "`````\n````\nx\n`````"),
    "a carriage return ends no list item": ("<ul><li><pre>a&#13;# b</pre>", "- ```\n  a\n  # b\n  ```"),
    "language on the code": ('<pre><code class="language-c++">x</code></pre>', "```c++\nx\n```"),
    "language on a wrapper": ('<div class="highlight highlight-source-go"><pre>x</pre></div>', "```go\nx\n```"),
    "language as Pandoc names it": ('<pre class="sourceCode haskell">x</pre>', "```haskell\nx\n```"),
    "language is one word": ('<pre data-lang="a`&#10;b">x</pre>', "```\nx\n```"),
    "numbers in spans": ('<pre><span class="ln">1</span>a\n<span class="ln">2</span>b</pre>', "```\na\nb\n```"),
    "numbers that cannot be selected": ('<pre><span style="user-select:none">1</span>a</pre>', "```\na\n```"),
    "lines as items": ("<pre><ol><li>a</li><li></li><li> b</li></ol></pre>", "```\na\n\n b\n```"),
    "numbers in an unnamed cell": ("<table><tr><td><pre>1\n2</pre><td><pre>a\nb</pre></table>", "```\na\nb\n```"),
    "numbers in a cell": ('<table><tr><td class="gutter"><pre>1</pre><td><pre>a</pre></table>', "```\na\n```"),
    "Prism's line-numbers is no gutter": ('<pre><code class="line-numbers">a</code></pre>', "```\na\n```"),
    "lines as spans": ('<pre><span class="line">a</span><span class="line">b</span></pre>', "```\na\nb\n```"),
    "lines that end in breaks": ("<pre><div>a<br></div><div><br></div><div>b<br></div></pre>", "```\na\n\nb\n```"),
    "lines as rows": (
        '<table class="highlight"><tr><td class="blob-num"><td class="blob-code">if a:<tr><td class="blob-num">'
        '<td class="blob-code">  b</table>',
        "```\nif a:\n  b\n```",
    ),
    "Doxygen's fragments": (
        '<div class="fragment"><div class="line">a</div>\n<div class="line"> b</div><div class="ttc">tip</div></div>',
        "```\na\n b\n```",
    ),
    "code with breaks and no pre": ("<code>a<br>b</code>", "```\na\nb\n```"),
    "a button inside": ("<pre>a<button>Copy</button></pre>", "```\na\n```"),
    "a span with backticks": ("<code>a`b</code>", "`` a`b ``"),
    "a linked name": ('<code><a href="/f">f</a></code>', "[`f`](https://orchard.example/f)"),
    "spans that touch": ("<code>a</code><code>b</code>", "`ab`"),
    "numbers that are data": (
        "<table><tr><td><pre>3 4\n5</pre><td><pre>7</pre></table>",
        "```\n3 4\n5\n```\n\n```\n7\n```",
    ),
    "SyntaxHighlighter": (
        '<div class="syntaxhighlighter"><table><tr><td class="gutter"><div>1</div><td class="code">'
        '<div class="line"><code>a</code></div><div class="line"><code>&nbsp;</code><code>b</code></div></table>'
        "</div>",
        "```\na\n b\n```",
    ),
    "Crayon": (
        '<textarea class="crayon-plain">a\n b</textarea><div class="crayon-pre"><div class="crayon-line">a</div>'
        '<div class="crayon-line">&nbsp;b</div></div>',
        "```\na\n b\n```",
    ),
    "CodeMirror 5": (
        '<div class="CodeMirror-code"><div><div class="CodeMirror-linenumber">1</div><pre>a</pre></div><div>'
        "<pre> b</pre></div></div>",
        "```\na\n b\n```",
    ),
    "Sphinx's link to the docs": (
        '<pre><a class="viewcode-back" href="/f">[docs]</a>def f():</pre>',
        "```\ndef f():\n```",
    ),
    "a slide's fragment is no code": ('<div class="fragment"><div class="headline">a</div></div>', "a"),
    "lines that CSS makes blocks": (
        '<pre><span style="display:block">a</span><span class="flex"> b</span><span class="flex">c</span></pre>',
        "```\na\n b\nc\n```",
    ),
    "an empty line that is propped open": (
        '<pre>a<br><span><span style="display:inline-block">\n</span><br></span>b</pre>',
        "```\na\n\nb\n```",
    ),
    "code with newlines and no pre": ("<div><code>if a:\n  b</code></div>", "```\nif a:\n  b\n```"),
    "a span wrapped in the source": ("<div>Run <code>a\nb</code></div>", "Run `a b`"),
}
TABLES = {
    "a header": ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "| a | b |\n| --- | --- |\n| 1 | 2 |"),
    "no header": ("<table><tr><td>a<td>b<tr><td>1<td>2</table>", "|  |  |\n| --- | --- |\n| a | b |\n| 1 | 2 |"),
    "spans": (
        "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5</table>",
        "| a |  | b |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n| 1 | 4 | 5 |",
    ),
    "a span past a short row": (
        "<table><tr><th>a<th>b<th rowspan=2>c<tr><td>1<tr><td>2<td>3<td>4</table>",
        "| a | b | c |\n| --- | --- | --- |\n| 1 |  | c |\n| 2 | 3 | 4 |",
    ),
    "a span past the last column": (
        "<table><tr><th>a<th colspan=999>b<tr><td>1<td>2</table>",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    "a foot written before the body": (
        "<table><thead><tr><th>a</thead><tfoot><tr><td>sum</tfoot><tbody><tr><td>1</tbody></table>",
        "| a |\n| --- |\n| 1 |\n| sum |",
    ),
    "blocks and pipes in a cell": (
        "<table><tr><th>a<tr><td><p>x|y</p><pre>p\nq</pre></table>",
        "| a |\n| --- |\n| x\\|y<br>`p`<br>`q` |",
    ),
    "made of roles": (
        "<div role=table><div role=row><span role=columnheader>a</span></div><div role=row><div role=cell>1",
        "| a |\n| --- |\n| 1 |",
    ),
    "an icon as a value": (
        '<table><tr><th>a<tr><td><svg aria-label="Yes"><path/></svg></table>',
        "| a |\n| --- |\n| [image: Yes] |",
    ),
    "a caption": ("<table><caption>c</caption><tr><th>a<tr><td>1</table>", "c\n\n| a |\n| --- |\n| 1 |"),
    "layout by role": ("<table role=presentation><tr><td>a<td>b<tr><td>c<td>d</table>", "a\n\nb\n\nc\n\nd"),
    "layout by content": ("<table><tr><td>a<td><h2>b</h2><tr><td>c<td>d</table>", "a\n\n## b\n\nc\n\nd"),
    "indented code in a cell": ("<table><tr><th>a<tr><td><pre>if b:\n  c</pre></table>", "a\n\n```\nif b:\n  c\n```"),
    "a header without its row": (
        "<table><thead><th>a<th>b</thead><tr><td>1<td>2</table>",
        "| a | b |\n| --- | --- |\n| 1 | 2 |",
    ),
    "rows in a form": ("<table><form><tr><th>a<tr><td>1</tr></form></table>", "| a |\n| --- |\n| 1 |"),
    "an icon named for screen readers": (
        '<table><tr><th>a<tr><td><i class="tick"></i><span class="sr-only">Yes</span></table>',
        "| a |\n| --- |\n| Yes |",
    ),
}
BLOCKS = {
    "nested lists": ("<ol start=9><li>a<li>b<ul><li>c</ul></ol>", "9. a\n10. b\n    - c"),
    "a list straight inside a list": ("<ul><li>a</li><ul><li>b</li></ul></ul>", "- a\n  - b"),
    "an item's own number": ("<ol><li value=4>a<li>b</ol>", "4. a\n5. b"),
    "a countdown": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "tasks": ("<ul><li><input type=checkbox checked>a</ul>", "- [x] a"),
    "quotes": ("<blockquote>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
    "line breaks": ("a<br>b<br> <br>c", "a  \nb\n\nc"),
    "a heading is one line": ("<h2><b>a</b><br>b #</h2>", "## a b \\#"),
    "a heading by role": ("<div role=heading aria-level=3>a</div>", "### a"),
    "a text area": ("<textarea><b>\n a</textarea>", "```\n<b>\n a\n```"),
    "a permalink": ('<h2>a<a href="#a">¶</a></h2>', "## a"),
    "a section sign": ('<h2>a<a href="#a">§</a></h2>', "## a"),
    "a wiki's edit link": ('<h2>a<span class="mw-editsection">[<a href="?edit">edit</a>]</span></h2>', "## a"),
    "tabs keep their names": ("<button role=tab>a</button><button role=tab>b</button><button>Go</button>", "a b"),
    "tabs known by their class": ('<button class="tab">a</button><button class="tab-button">b</button>', "a b"),
}
INLINE = {
    "emphasis": ("<b>a </b><i>b</i> <del>c</del>", "**a** *b* ~~c~~"),
    "emphasis that touches": ("<b>a</b><strong>b</strong>", "**ab**"),
    "emphasis that CommonMark cannot say": ("<b>注意：</b>剪枝", "注意：剪枝"),
    "emphasis before a break": ("<b>a:</b><br>b", "**a:**  \nb"),
    "struck out by CSS": ('<span style="text-decoration:line-through">9</span> 7', "~~9~~ 7"),
    "emphasis over paragraphs": ("<b><div>a</div><div>b</div></b>", "**a**\n\n**b**"),
    "scripts": ("m<sup>2</sup> e<sup>x+1</sup> CO<sub>2</sub> 4<sup>th</sup>", "m^2 e^(x+1) CO_2 4th"),
    "footnote marks": ('1999<sup><a href="#fn2">2</a></sup>', "1999[2]"),
    "nothing needless": ("a_b _c 2 * 3 C:\\x [1] R&amp;D a &lt; b", "a_b _c 2 * 3 C:\\x [1] R&D a < b"),
    "TeX in text": (r"\(a_{1} \, b_{2}\)", r"\(a_{1} \, b_{2}\)"),
    "KaTeX": (
        '<span class="katex"><math><annotation encoding="application/x-tex">x^2</annotation></math><i>x2</i></span>',
        "$x^2$",
    ),
    "MathJax": ('<span class="MathJax">x</span><script type="math/tex; mode=display">x</script>', "$$x$$"),
    "MediaWiki": (
        '<span class="mwe-math-element"><span style="display:none"><math alttext="{\\displaystyle x}"></math></span>'
        '<img alt="x" src="x.svg"></span>',
        "$x$",
    ),
    "MathML": ("<math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math>", r"$\frac{a}{b^{2}}$"),
    "neighbours that CSS sets apart": ('<a>a</a><a>b</a><span class="block">c</span>d', "a b c d"),
    "icons drawn from words": ('<span class="material-icons">home</span>a', "a"),
    "a power in code": ("<code>2<sup>31</sup></code>", "2^31"),
    "a button in a sentence": ("<p>Press <button>Save</button> twice.", "Press Save twice."),
    "a linked operator is no permalink": ('<a href="#xor"><code>^</code></a>', "`^`"),
}
LINKS = {
    "relative": ('<a href="../a b">x</a>', "[x](https://orchard.example/a%20b)"),
    "under a base": ('<base href="//b.example/c/"><a href="d">x</a>', "[x](https://b.example/c/d)"),
    "an odd parenthesis": ('<a href="/a)(b">x</a>', "[x](https://orchard.example/a%29%28b)"),
    "its own address": ('<a href="https://b.example/">https://b.example/</a>', "<https://b.example/>"),
    "within the page": ('<a href="#b">x</a>', "x"),
    "an app's route": ('<a href="#/b">x</a>', "[x](https://orchard.example/guide/pruning.html#/b)"),
    "a script": ('<a href=" JAVA&#9;script:f()">x</a>', "x"),
    "after an exclamation": ('Go!<a href="/">x</a>', "Go\\![x](https://orchard.example/)"),
    "around a card": (
        '<a href="/a"><div>New</div><h3>b</h3><p>c</p></a>',
        "New\n\n### [b](https://orchard.example/a)\n\nc",
    ),
    "a lazy image": ('<img src="0.gif" data-src="/a.png" alt="x">', "![x](https://orchard.example/a.png)"),
    "an image as data": ('<img src="data:image/png;base64,AAAA" alt="x">', "[image: x]"),
    "an image that says nothing": ('a<img src="/a.png">', "a"),
    "a figure": ('<figure><img src="/a.png"></figure>', "![figure](https://orchard.example/a.png)"),
    "an emoji": ('<img class="emoji" src="/e.png" alt="🍎">', "🍎"),
    "frames": (
        '<frameset><frame src="/a"><frame src="/b"></frameset>',
        "<https://orchard.example/a>\n\n<https://orchard.example/b>",
    ),
}
KINDS = {"code": CODE, "table": TABLES, "block": BLOCKS, "inline": INLINE, "link": LINKS}
CASES = {f"{kind}: {name}": case for kind, cases in KINDS.items() for name, case in cases.items()}


@pytest.mark.parametrize(("fragment", "expected"), CASES.values(), ids=CASES)
def test_markup_becomes_its_markdown(fragment, expected):
    assert markdown(fragment) == expected


def test_text_format_has_no_markup():
    page = (
        '<h1>a*b*</h1><p><b>c</b> <a href="/">d</a> <code>e</code></p><pre> f</pre><table><tr><th>g<th>h<tr><td>1<td>2'
    )
    assert markdown(page, format="text") == "a*b*\n\nc d e\n\n f\n\ng\th\n1\t2"


def test_without_links_the_rest_of_the_markdown_stays():
    page = (
        '<a href="/a"><h2>a</h2></a><p><b>See</b> <a href="/b">b_*c*</a><img src="/c" alt="[d](e)">.<figure><img src=f>'
    )
    assert markdown(page, links=False) == "## a\n\n**See** b_\\*c\\* [d]\\(e) ."


def test_without_an_address_only_absolute_links_are_kept():
    page = b'<a href="/a">a</a> <a href="https://b.example/">b</a>'
    assert extract(page, "text/html", "").text == "a [b](https://b.example/)"


def test_lists_nest_only_so_deep():
    assert html("<ul><li>a" * 9).count("<ul>") == 9
    assert max(map(len, markdown("<ul><li>a" * 500).splitlines())) < 50


SIGNS = [*"\\`*_~[]()<>!#&;|-+=:. a1", "](", "<b>", "&lt;", "```", "1. ", "http://x.y", "\u200b"]
texts = st.lists(st.sampled_from(SIGNS), min_size=1, max_size=6).map("".join)
WRAPPERS = ["{}", "{}<br>", "<span>{}</span>", "<code>{}</code>", '<a href="/x">{}</a>', "<b>{}</b>", "<i>{}</i>"]
WRAPPERS += ["<s>{}</s>"]
FRAMES = ["<p>{}", "<h2>{}</h2>", "<ul><li>{}", "<blockquote>{}", "<table><tr><th>{}<tr><td>", '<a href="/x">{}</a>']


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.sampled_from(FRAMES), st.lists(st.tuples(st.sampled_from(WRAPPERS), texts), min_size=1, max_size=5))
def test_page_text_stays_text(frame, runs):
    tokens = PARSER.parse(markdown(frame.format("".join(wrapper.format(escape(text)) for wrapper, text in runs))))
    inline = [child for token in tokens for child in token.children or ()]
    assert not [token for token in tokens if token.type in ("html_block", "fence", "code_block")]
    assert {each.content for each in inline if each.type in ("html_inline", "image")} <= {"<br>"}
    assert {each.attrs["href"] for each in inline if each.type == "link_open"} <= {"https://orchard.example/x"}
    seen = "".join(each.content for each in inline if each.type != "html_inline")
    assert "".join(seen.split()) == "".join("".join(text for _, text in runs).replace("\u200b", "").split())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(
        ["<math>{}</math>", "$${}$$", "\\({}\\)", '<img src="/x" alt="{}">', "<sup>{}</sup>", "<pre>{}</pre>"]
    ),
    st.sampled_from(FRAMES),
    st.tuples(texts, texts, texts),
)
def test_no_formula_or_image_lets_markup_through(wrapper, frame, parts):
    before, inside, after = map(escape, parts)
    tokens = PARSER.parse(markdown(frame.format(before + wrapper.format(inside) + after)))
    for token in (*tokens, *(child for each in tokens for child in each.children or ())):
        assert not token.type.startswith("html") or token.content == "<br>"
        assert token.attrs.get("href", token.attrs.get("src")) in (None, "https://orchard.example/x")


@pytest.mark.parametrize(
    "origin", ["", "https://a.example", "http://xn--a.example", "https://A.example", "http://0x7f.1"]
)
@pytest.mark.parametrize(
    "path", ["/", "/a/b.html", "/a/../b", "/a/%2e%2e/b", "//b.example/c", "/a?b=c&d=%20", "/a?", "/é"]
)
def test_a_link_that_skips_the_url_parser_comes_out_as_the_parser_would_have_it(origin, path):
    assert Links(URL, None).target(origin + path) == resolve(URL, origin + path)


@pytest.mark.parametrize("dress", ['class="whitespace-pre-wrap"', 'style="white-space: pre-line"'])
def test_newlines_that_css_shows_are_kept(dress):
    assert markdown(f"<div {dress}>One\x01\nTwo\n\n# Three</div>") == "One  \nTwo\n\n\\# Three"
