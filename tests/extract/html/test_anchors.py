import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.conversion import MAX_ANCHORS, MAX_HEADINGS
from reader import markdown, paragraphs, read, site

FORMATS = pytest.mark.parametrize("format", ["markdown", "text"])
PLACES = {
    "a heading": '<h2 id="x">Here</h2>',
    "a section": '<section id="x"><div><h2>Here</h2><p>b</p></div></section>',
    "a term": '<dl><dt>a<dd>b<dt id="x"><code>Here</code><dd>c</dl>',
    "a named anchor": '<a name="x"></a><h2>Here</h2>',
    "a named anchor after bare text": 'a <a name="x"></a>\n<h2>Here</h2>',
    "a block after bare text": 'a<div id="x">Here</div>',
    "within a paragraph": '<p>Here and <span id="x">there</span></p>',
    "within a code span": '<p>Here <code><a id="x"></a>f</code></p>',
    "a permalink": '<h2>Here<a id="x" href="#x">¶</a></h2>',
    "a hidden permalink": '<h2>Here<a id="x" class="sr-only" href="#x">Link to this</a></h2>',
    "a hidden spacer": '<span id="x" hidden></span><h2>Here</h2>',
    "a permalink after its heading": '<div><h2>Here</h2><a id="user-content-x" href="#x"><svg></svg></a></div>',
    "an item in a quote": '<blockquote><ol><li>a<ul><li>b<li id="x">Here</ul></ol></blockquote>',
    "after a list": '<ul><li><p>a</p><a id="x"></a></ul><hr><p>Here</p>',
    "a row": '<table><tr><th>a<th>b<tr><td>1<td>2<tr id="x"><td>Here<td>4</table>',
    "a cell": '<table><tr><td>1<td>2<tr><td>Here<td><p id="x">4</table>',
    "a table": '<table id="x"><tr><th>Here<tr><td>1</table>',
    "a line of code": '<pre>\n\na\n<span id="x">Here</span>\nc</pre>',
    "an escaped name": '<p id="%78">Here</p>',
    "the first of two": '<p id="x">Here</p><h2 id="x">b</h2>',
}
FILE_VIEWS = {
    "rows": "<table>"
    + "".join(f'<tr><td id="L{n}" class="blob-num"><td id="LC{n}" class="blob-code">line {n}' for n in (1, 2, 3)),
    "spans": "<pre>" + "".join(f'<span id="LC{n}" class="line">line {n}</span>\n' for n in (1, 2, 3)),
    "a column of numbers": '<table><tr><td class="linenos"><pre>'
    + "".join(f'<a id="L{n}">{n}</a>\n' for n in (1, 2, 3))
    + "</pre><td><pre>line 1\nline 2\nline 3</pre>",
}


def line_at(found, offset):
    assert offset == 0 or found.text[offset - 1] == "\n"
    return found.text[offset:].partition("\n")[0]


@FORMATS
@pytest.mark.parametrize("fragment", PLACES.values(), ids=PLACES)
def test_an_anchor_opens_at_the_start_of_its_line(fragment, format):
    found = read(f"<p>Before 🍎</p>{fragment}<p>After</p>", raw=True, format=format)
    assert "Here" in line_at(found, found.anchors["x"])


@FORMATS
@pytest.mark.parametrize("view", FILE_VIEWS.values(), ids=FILE_VIEWS)
def test_each_line_of_a_file_view_has_an_anchor(view, format):
    found = read(f"<h1>a.py</h1>{view}", raw=True, format=format)
    assert [line_at(found, found.anchors[f"L{n}"]) for n in (1, 2, 3)] == ["line 1", "line 2", "line 3"]


def test_what_is_left_out_has_no_anchor():
    found = read(site(f'<nav id="a">Menu</nav><p id="b" hidden>Unseen</p><div id="c">{paragraphs(3)}</div>'))
    assert set(found.anchors) == {"c"}


@FORMATS
def test_the_outline_has_plain_titles(format):
    page = '<h1>A *b*</h1><p>c<h3><a href="/d"><code>d</code></a><br>10<sup>6</sup> <a href="#d">¶</a></h3><h2></h2>'
    found = read(page, raw=True, format=format)
    assert [(level, title) for level, title, _ in found.outline] == [(1, "A *b*"), (3, "d 10^6")]
    assert "10^6" in line_at(found, found.outline[1][2])


def test_a_long_title_is_cut_between_words():
    [(_, title, _)] = read(f"<h2>{'pear ' * 38}https://orchard.example/a</h2>", raw=True).outline
    assert title == "pear " * 38 + "…"


def test_past_the_caps_headings_and_high_levels_come_first():
    sections = "".join(f'<h2 id="h{n}">a</h2><h3>b</h3>' for n in range(MAX_HEADINGS))
    found = read("".join(f'<p id="p{n}">a' for n in range(MAX_ANCHORS)) + f'<p id="{"a" * 201}">a{sections}', raw=True)
    assert len(found.anchors) == MAX_ANCHORS
    assert f"h{MAX_HEADINGS - 1}" in found.anchors
    assert [level for level, _, _ in found.outline] == [2] * MAX_HEADINGS


TAGS = "a b blockquote br code div h2 hr li ol p pre span table td th tr ul".split()  # noqa: SIM905


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*(f"<{tag}@>" for tag in TAGS), *(f"</{tag}>" for tag in TAGS), *"a#-\n\1"])))
def test_ids_change_nothing_in_the_text(parts):
    found = read("<body>" + "".join(part.replace("@", f" id=x{n}") for n, part in enumerate(parts)), raw=True)
    assert found.text == markdown("".join(parts).replace("@", ""))
    for offset in found.anchors.values():
        line_at(found, offset)
