"""Code keeps its meaning, in the markup of the forges and highlighters that are in wide use."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reader import markdown

DIFF = "```diff\n tls:\n-  verify: false\n+  verify: true\n```"
LINES = (" ", "tls:"), ("-", "  verify: false"), ("+", "  verify: true")


def diff(line, names=("", "", "")):
    """`line` is a template with the sign, the code, and the name for an unchanged, a removed or an added line."""
    return "".join(
        line.format(sign=sign, code=code, name=name) for (sign, code), name in zip(LINES, names, strict=True)
    )


def side(sign, code):
    return (
        f'<td class="lines-num"><td><span data-type-marker="{sign}"></span><td class="lines-code"><code>{code}</code>'
        "\n\t\t"
    )


DIFFS = {
    "GitHub": "<table>"
    + diff(
        '<tr>\n <td class="blob-num" data-line-number="1"></td>\n <td class="blob-code">\n    <button>+</button>\n'
        '    <span class="blob-code-inner" data-code-marker="{sign}">{code}</span></td>\n</tr>'
    ),
    "GitHub's classes": "<table>"
    + diff(
        '<tr><td class="blob-num"><td class="blob-code blob-code-{name}">{code}', ("context", "deletion", "addition")
    ),
    "GitHub's grid": "<table role=grid>"
    + diff(
        '<tr><td><code>1</code><td class="diff-text-cell"><code class="diff-text {name}">'
        '<span class="diff-text-marker">{sign}</span><div>{code}</div></code>',
        ("", "deletion", "addition"),
    ),
    "GitLab": "<table>"
    + diff(
        '<tr class="line_holder {name}"><td class="diff-line-num">7<td class="line_content {name}">'
        '<span class="line">{code}</span>\n</td>',
        ("", "old", "new"),
    ),
    "Gitea": "<table>" + "".join(f"<tr>{side(sign, code)}" for sign, code in LINES),
    "Gitea in two columns": f"<table><tr>{side(*LINES[0]) * 2}<tr>{side(*LINES[1])}{side(*LINES[2])}",
    "MediaWiki": '<table><tr><td colspan=2 class="diff-lineno"><tr>'
    + '<td class="diff-marker"><td class="diff-context"><div>tls:</div>' * 2
    + '<tr><td data-marker="−"><td class="diff-deletedline"><div>  verify: <del>false</del></div>'
    '<td data-marker="+"><td class="diff-addedline"><div>  verify: <ins>true</ins></div>',
    "diff2html": "<table>"
    + diff(
        '<tr><td class="d2h-code-linenumber d2h-{name}"><div>1</div>\n<div>1</div><td class="d2h-{name}">\n <div>\n'
        "  <span>{sign}</span>\n  <span>{code}</span>\n </div>\n</td>",
        ("cntx", "del", "ins"),
    ),
    "unnamed rows": "<table>" + diff('<tr class="{name}"><td data-line-number="1"><td>{code}', ("", "del", "add")),
    "rows with their signs": "<table>" + diff('<tr><td class="line-no">1<td>{sign}<td><code>{code}</code>'),
    "Shiki": "<pre><code>" + diff('<span class="line {name}">{code}</span>\n', ("", "diff remove", "diff add")),
    "Expressive Code": "<pre><code>"
    + diff(
        '<div class="ec-line {name}"><div class="gutter"><div class="ln">1</div></div>'
        '<div class="code">{code}</div></div>',
        ("", "highlight del", "highlight ins"),
    ),
    "Docusaurus": "<pre>"
    + diff('<span class="token-line {name}">{code}<br></span>', ("", "code-block-diff-remove-line", "diff-add")),
    "an attribute": "<pre>" + diff('<span data-diff="{name}">{code}</span>\n', ("", "remove", "add")),
    "whole lines in tags": "<pre>tls:\n<del>  verify: false\n</del>  <ins>verify: true</ins></pre>",
    "a change within a line": "<pre>tls:\n  verify: <del>false</del><ins>true</ins></pre>",
    "Prism": '<pre><code class="language-diff">'
    + diff(
        '<span class="token {name}"><span class="token prefix">{sign}</span>{code}\n</span>',
        ("", "deleted", "inserted"),
    ),
    "highlight.js": '<pre><code class="language-diff">'
    + diff('<span class="hljs-{name}">{sign}{code}</span>\n', ("", "deletion", "addition")),
    "Pygments": '<div class="highlight-diff"><pre>'
    + diff('<span class="{name}">{sign}{code}</span>\n', ("w", "gd", "gi")),
    "signs in a column": '<pre data-lang="diff"><div class="line"> tls:</div>'
    '<div class="line remove"><span>-</span><div>  verify: false</div></div>'
    '<div class="line add"><span>+</span><div>  verify: true</div></div>',
}


@pytest.mark.parametrize("fragment", DIFFS.values(), ids=DIFFS)
def test_a_diff_has_its_signs(fragment):
    assert markdown(fragment) == DIFF


def test_a_removed_item_of_a_list_gets_a_sign_besides_its_dash():
    assert markdown('<pre>a:\n<span class="line remove">- b</span></pre>') == "```diff\n a:\n-- b\n```"


def test_a_patch_that_only_removes_is_not_signed_twice():
    assert markdown('<pre>@@ -1 +0,0 @@\n<span class="line remove">-b</span></pre>').endswith("@@\n-b\n```")


def test_a_review_stays_between_the_lines_that_it_is_about():
    page = f"<table><tr>{side('+', 'a')}<tr><td colspan=3><p>Why?</p><tr>{side('-', 'b')}</table>"
    assert markdown(page) == "```diff\n+a\n```\n\nWhy?\n\n```diff\n-b\n```"


CODE = "if ebb:", "    wait()", "", "sail()"
TEXT = "\n".join(CODE)


def each_line(template):
    return "".join(template.format(n=n, code=code) for n, code in enumerate(CODE, 1))


LISTINGS = {
    "Gitea's file view": "<table>"
    + each_line('<tr><td class="lines-num"><span id="L{n}"></span><td class="lines-code"><code>{code}\n</code>'),
    "rows with a number in an attribute": "<table>" + each_line('<tr><td data-line-number="{n}"><td>{code}'),
    "rows that count": "<table>" + each_line("<tr><td>{n}<td><code>{code}</code>"),
    "GitLab's file view": '<div class="line-numbers">'
    + each_line('<a id="L{n}" href="#L{n}">{n}</a>\n')
    + "</div><div><pre><code>"
    + each_line('<span id="LC{n}" class="line">{code}</span>\n'),
    "GitHub's file view": f'<div><textarea>{TEXT}</textarea><div><div class="react-line-numbers">'
    + each_line("<div>{n}</div>")
    + '</div><div class="react-code-lines">'
    + each_line('<div class="react-code-text"><div><div id="LC{n}">{code}\n</div></div></div>'),
    "an editor that has drawn only some lines": f"<div><textarea>{TEXT}</textarea><pre>if ebb:</pre></div>",
    "MkDocs": "<pre><code>" + each_line('<a id="n-{n}"></a><span class="linenos" data-linenos="{n} "></span>{code}\n'),
    "numbers with no known name": "<pre>" + each_line('<span class="text-muted">{n} </span>{code}\n'),
    "numbers with only a style": "<pre>" + each_line('<a id="a{n}"></a><span style="padding:5px">{n}</span>{code}\n'),
    "numbers with no name": "<pre>" + each_line("<span>{n}</span><span>{code}</span>\n"),
    "numbers beside blocks": "<pre>"
    + each_line('<div class="flex"><span class="dim w-4">{n}</span><div>{code}</div></div>'),
    "a column of numbers within": f'<pre><div class="rail">{each_line("<i>{n}</i>")}</div><code>{TEXT}</code></pre>',
    "a column of numbers after": f"<div><pre>{TEXT}</pre><div class=lines>{each_line('<i>{n}</i><br>')}</div></div>",
    "a box named as code": f'<div class="code-block">{TEXT}</div>',
    "a box that keeps its white space": f'<div style="white-space:pre">{TEXT}</div>',
    "a box that the page's styles make code": f'<style>.a{{white-space:pre}}</style><div class="a">{TEXT}</div>',
    **{
        f"a hover card: {name}": "<pre>" + TEXT.replace("wait", markup)
        for name, markup in {
            "twoslash": '<span class="twoslash-hover"><span class="twoslash-popup-container">x</span>wait</span>',
            "by role": 'wait<span role="tooltip">x</span>',
            "by name": '<span class="tooltip">wait<span class="tooltiptext">x</span></span>',
            "within its word": '<span class="has-popup">wait<div class="popup">x</div></span>',
        }.items()
    },
}


@pytest.mark.parametrize("fragment", LISTINGS.values(), ids=LISTINGS)
def test_a_listing_is_only_its_code(fragment):
    assert markdown(fragment) == f"```\n{TEXT}\n```"


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ('<div class="code-header"><span>python</span><button>Copy</button></div>', "```python\na\n```"),
        ("<div>python</div>", "```python\na\n```"),
        ('<span class="filename">src/a.py</span>', "src/a.py\n\n```\na\n```"),
        ('<div class="title">Dockerfile</div>', "Dockerfile\n\n```\na\n```"),
    ],
)
def test_a_label_is_not_the_first_line(label, expected):
    assert markdown(f"<pre>{label}<code>a</code></pre>") == expected


@pytest.mark.parametrize(
    "fragment",
    [
        '<span class="m">1</span> pear\n<span class="m">2</span> plum',
        '<span style="color:red">1</span>,pear\n<span style="color:red">2</span>,plum',
        '<span class="output">1</span>\n<span class="output">2</span>',
        '<span class="hljs-number">1</span> pear\n<span class="hljs-number">2</span> plum',
    ],
)
def test_numbers_that_are_data_stay(fragment):
    assert [line[0] for line in markdown(f"<pre>{fragment}</pre>").splitlines()[1:3]] == ["1", "2"]


@pytest.mark.parametrize(
    "fragment",
    [
        '<div class="highlight">Prune in\nwinter.</div>',
        '<div class="code">\n  Use code\n  PEAR10\n</div>',
        "<table><tr><td>1<td><code>a</code><tr><td>2<td><code>b</code></table>",
        '<table><tr><td data-line-number="1">1<td>a<td>b<tr><td data-line-number="2">2<td>c<td>d</table>',
    ],
)
def test_what_only_looks_like_a_listing_is_none(fragment):
    assert "```" not in markdown(fragment)


def test_a_compilers_message_is_no_line_of_the_program():
    page = '<pre class="twoslash"><span>a = 1</span><div class="twoslash-meta-line">Not a string.</div>b</pre>'
    assert markdown(page) == "```\na = 1\n// Not a string.\nb\n```"


def test_the_output_after_a_program_is_no_gutter():
    assert markdown("<pre>print(1)\nprint(2)</pre><div>1<br>2</div>").endswith("```\n\n1  \n2")


def test_an_operator_named_plus_is_no_added_line():
    assert markdown('<pre>a <span class="plus">+</span>\nb</pre>') == "```\na +\nb\n```"


def test_a_masked_address_is_decoded():
    masked = bytes([90, *(byte ^ 90 for byte in b"pears@2.4.1")]).hex()
    link = f'<a href="/cdn-cgi/l/email-protection#{masked}">'
    assert (
        markdown(f'<pre>npm i <a class="__cf_email__" data-cfemail="{masked}">x</a>') == "```\nnpm i pears@2.4.1\n```"
    )
    assert markdown(f"{link}Write</a>") == "[Write](mailto:pears@2.4.1)"
    assert markdown('<a class="__cf_email__" data-cfemail="0001">a</a> <a class="__cf_email__">b</a>') == "a b"


def test_a_folders_index_keeps_its_links():
    page = '<pre><a href="../">../</a>\n'
    page += '<a href="pear%20tree.tar.gz">pear t..&gt;</a>   4096\n<a href="a/">a/</a> -\n</pre>'
    assert markdown(page).split("  \n") == [
        "[../](https://orchard.example/)",
        "[pear t..>](https://orchard.example/guide/pear%20tree.tar.gz) 4096",
        "[a/](https://orchard.example/guide/a/) -",
    ]


TOKENS = ["{}", '<span class="k">{}</span>', '<span id="a">{}</span>', "<b>{}</b>", '<span style="color:red">{}</span>']


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(TOKENS), st.text("a+- \t\n", max_size=5))))
def test_colours_never_change_the_code(tokens):
    coloured = "".join(markup.format(text) for markup, text in tokens)
    assert markdown(f"<pre>x{coloured}</pre>") == markdown(f"<pre>x{''.join(text for _, text in tokens)}</pre>")
