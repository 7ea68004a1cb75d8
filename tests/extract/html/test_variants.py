"""Code, values and hidden text, in the markup of less common generators."""

import pytest

from reader import markdown

CODE = "if ripe:\n    pick()"
LINES = CODE.splitlines()


def each_line(template):
    return "".join(template.format(n=n, line=line) for n, line in enumerate(LINES, 1))


@pytest.mark.parametrize(
    "fragment",
    [
        f'<div><pre class="n">1\n2</pre><pre><code>{CODE}</code></pre></div>',
        f'<pre><code>{CODE}</code><span class="x">Copy</span></pre>',
        f'<pre><span class="x">python</span><code class="language-python">{CODE}</code></pre>',
        f'<div class="CodeBlock_root__x1">{CODE}</div>',
        f'<div class="language-python">{CODE}</div>',
        f'<p class="code">{CODE}</p>',
        '<div class="code-block">' + each_line('<div class="line">{line}</div>') + "</div>",
        '<div class="view-lines">' + each_line('<div class="view-line">{line}</div>') + "</div>",
        '<pre>if <span class="has-tip">ripe<span class="tip">bool</span></span>:\n    pick()</pre>',
        '<pre>if <span>ripe<span class="hidden group-hover:block">bool</span></span>:\n    pick()</pre>',
        "<table>" + each_line('<tr><th id="L{n}">{n}</th><td>{line}</td></tr>') + "</table>",
        "<table>" + each_line('<tr><td>{n}</td><td class="src">{line}</td></tr>') + "</table>",
    ],
)
def test_code_is_one_block_with_nothing_added(fragment):
    assert markdown(fragment).replace("```python", "```") == f"```\n{CODE}\n```"


@pytest.mark.parametrize(
    "fragment",
    [
        '<pre><span class="line" data-removed-line>a</span>\n<span class="line" data-added-line>b</span></pre>',
        '<pre><span class="Code_removed__x">a</span>\n<span class="Code_added__y">b</span></pre>',
        "<pre><span class=\"before:content-['-']\">a</span>\n<span class=\"before:content-['+']\">b</span></pre>",
        '<table class="diff"><tr class="removed"><td>7<td><td>a<tr class="added"><td><td>7<td>b</table>',
        '<table class="trac-diff"><tr><th>7<th><td><del>a</del><tr><th><th>7<td><ins>b</ins></table>',
        '<table class="diff"><tr><td><div class="del">-a</div><div class="add">+b</div></table>',
        '<div class="diff"><div class="diff-line removed">a</div><div class="diff-line added">b</div></div>',
    ],
)
def test_a_diff_keeps_its_signs(fragment):
    assert markdown(fragment) == "```diff\n-a\n+b\n```"


@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        ('<table><tr><td>200<td class="code">  OK<tr><td>404<td class="code">  Gone</table>', "| 404 | Gone |"),
        ('<table class="diff"><tr><td>7<td>9<tr><td>8<td>5</table>', "| 8 | 5 |"),
        ("<div><pre>1\n2</pre><pre>odd\neven</pre></div>", "1\n2"),
        ('<div class="language-links"><a>en</a>\n<a>de</a></div>', "en de"),
    ],
)
def test_data_is_not_taken_for_code(fragment, text):
    assert text in markdown(fragment)


@pytest.mark.parametrize(
    ("fragment", "text"),
    [
        ("<p><span>Row 4</span><span>12 trees</span></p>", "Row 4 12 trees"),
        ("<h3><span>Row 4</span><span>12 trees</span></h3>", "### Row 4 12 trees"),
        ('<p>Row 4<span class="ml-2">12 trees</span></p>', "Row 4 12 trees"),
        ('<p>Row 4<span style="float:right">12 trees</span></p>', "Row 4 12 trees"),
        ("<p><span>Planted in 20</span><span>24 by hand.</span></p>", "Planted in 2024 by hand."),
        ('<p>It is $<span data-ref="price">5</span></p>', "It is $5"),
        ("<div><span>$19.20</span><span>$24</span></div>", "$19.20 $24"),
        ('<p>10<span style="vertical-align:super">6</span> pips</p>', "10^6 pips"),
        ('<p>10<span class="superscript">6</span> pips</p>', "10^6 pips"),
        ('<p>In 1954.<span role="doc-noteref">1</span></p>', "In 1954.[1]"),
        ('<p>In 1954.<span class="footnote"><span>1</span></span></p>', "In 1954.[1]"),
        ('<p>In 1954.<a class="footnote">1</a></p>', "In 1954.[1]"),
        ('<p>So <img src="/a.svg" data-latex="a^2"> holds</p>', "So $a^2$ holds"),
        ('<p>So <img src="/a.svg" alt="\\frac{a}{b}"> holds</p>', "So $\\frac{a}{b}$ holds"),
    ],
)
def test_a_value_keeps_its_meaning(fragment, text):
    assert markdown(fragment) == text


@pytest.mark.parametrize(
    "fragment",
    [
        '<iframe src="about:blank" data-lazy-src="/film1"></iframe>',
        '<iframe src="about:blank" data-src-cmplz="/film1"></iframe>',
        '<lite-youtube videoid="film1"></lite-youtube>',
        '<amp-iframe src="/film1"></amp-iframe>',
        '<video class="video-js" src="/film1"></video>',
        '<embed src="/film1.pdf">',
    ],
)
def test_a_player_leaves_its_address(fragment):
    text = markdown(f"{fragment}<p>After.</p>")
    assert "film1" in text
    assert text.endswith("After.")


@pytest.mark.parametrize(
    "icon",
    ['<i class="material-icons">check</i>', '<div class="check"></div>', '<iconify-icon icon="mdi:check">'],
)
def test_an_icon_is_a_cells_value(icon):
    assert "| Pear | [icon: check] |" in markdown(f"<table><tr><th>Tree<th>Hardy<tr><td>Pear<td>{icon}</table>")


@pytest.mark.parametrize(
    "fragment",
    [
        '<div style="font-size:0"><span class="text-base">Seen</span></div>',
        '<div style="display:none">Seen</div><button>Read more</button>',
        '<div class="more-text" style="display:none">Seen</div>',
        '<div class="accordion" role="" style="display:none">Seen</div>',
        '<div class="a-expander-content" style="display:none">Seen</div>',
        '<style>[data-aos^=fade]{opacity:0}.wow{visibility:hidden}</style><p class="wow" data-aos="fade">Seen</p>',
        '<p>Seen</p><div style="display:none">Unseen</div><a href="/other">Read more</a>',
        '<p>Seen</p><div style="font-size:0">Unseen <b class="x">Unseen</b></div>',
        '<p>Seen</p><p class="hidden print:block">Unseen</p><p class="uk-hidden">Unseen</p>',
    ],
)
def test_only_what_nobody_sees_goes(fragment):
    text = markdown(fragment)
    assert "Seen" in text
    assert "Unseen" not in text
