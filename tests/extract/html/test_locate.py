import gc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchward_worker.extract import extract
from fetchward_worker.extract.html.locate.boxes import MAX_BOXES, Box
from fetchward_worker.extract.html.locate.forest import Features, Forest
from reader import PROSE, TYPE, URL, paragraphs, read, site

LINKS = "".join(f'<li><a href="/api/{n}">graft_{n}</a></li>' for n in range(12))


def test_an_article_loses_what_is_around_it():
    page = read(site(f'<h1>Pruning</h1><div class="post">{paragraphs(4)}</div>'))
    assert page.mode == "readability"
    assert page.text.startswith("# Pruning\n\nStep 0")
    assert page.text.endswith("heal fast.")


def test_raw_keeps_what_is_around_it():
    page = read(site(paragraphs(4)), raw=True)
    assert page.mode == "raw-html"
    assert "Department 3" in page.text


def test_an_article_is_found_in_a_language_that_the_classifier_has_not_seen():
    prose = "<p>リンゴの木は樹液が下がる冬に剪定し、スモモは切り口が早く治るように夏に剪定します。</p>"
    text = read(site(f"<h1>剪定</h1><div>{prose * 5}</div>")).text
    assert text.count("リンゴ") == 5
    assert "Department" not in text


def test_a_page_without_a_heading_gets_its_title():
    assert read(site(paragraphs(3))).text.startswith("# Pruning | Orchard\n\nStep 0")


@pytest.mark.parametrize("part", ["<nav>{}</nav>", "<footer>{}</footer>", '<div role="dialog">{}</div>'])
def test_boilerplate_is_dropped_however_wordy(part):
    assert "Boilerplate" not in read(site(paragraphs(2)) + part.format(f"<p>Boilerplate. {PROSE * 9}</p>")).text


def test_a_menu_without_its_end_tag_does_not_take_the_page():
    page = read(f"<nav><a href=/>Home</a><main>{paragraphs(3)}</main>")
    assert (page.mode, "Step 2" in page.text) == ("readability", True)


def test_links_and_images_between_paragraphs_stay():
    text = read(site(f'{paragraphs(2)}<ul>{LINKS}</ul><div><img src="a.png" alt="A cut"></div>{paragraphs(2)}')).text
    assert "graft_11" in text
    assert "![A cut]" in text


def test_a_quotation_keeps_its_source():
    assert (
        "— Eve" in read(site(f"{paragraphs(2)}<blockquote>Eat.<footer>— Eve</footer></blockquote>{paragraphs(2)}")).text
    )


def test_clutter_between_paragraphs_goes():
    assert "graft" not in read(site(f'{paragraphs(3)}<ul class="related">{LINKS}</ul>{paragraphs(3)}')).text


def test_a_manual_keeps_its_lists_of_links_and_its_oddly_named_sections():
    content = (
        f'<main><h1>API</h1>{paragraphs(2)}<ul>{LINKS}</ul><div id="search"><h2>Search</h2><p>No.</p></div></main>'
    )
    text = read(site(content, head='<meta name="generator" content="Sphinx 8">')).text
    assert "graft_11" in text
    assert text.endswith("## Search\n\nNo.")


def test_a_manual_without_landmarks_keeps_its_last_section():
    macros = "".join(f"<h3>CUT_{n}</h3><pre>#define CUT_{n} {n}</pre>" for n in range(12))
    text = read(site(f"<div><h2>Functions</h2>{paragraphs(40)}</div><div><h2>Macros</h2>{macros}</div>")).text
    assert "### CUT_11" in text
    assert "Department" not in text


def test_a_news_story_loses_its_teasers_and_keeps_its_sources():
    teaser = '<p><a href="/other">You will not believe what this pear did next</a></p>'
    source = '<p><a href="https://b.example/">The whole report of the growers\' society</a></p>'
    content = f"<h1>Frost</h1><div>{paragraphs(3)}{teaser}{source}{paragraphs(3)}</div>"
    text = read(site(content, head='<meta property="og:type" content="article">')).text
    assert "believe" not in text
    assert "whole report" in text


def test_a_product_keeps_its_price():
    assert "€24" in read(site(f'<h1>Saw</h1><form><div class="buy">€24</div></form><div>{paragraphs(3)}</div>')).text


def test_a_thread_keeps_every_answer():
    post = '<div class="post"><div class="user">grower{}</div><div class="message">{}</div></div>'.format
    messages = [PROSE * 3, "Cut it out.", PROSE * 2, "Thanks, that did it."]
    text = read(site("<h1>Canker?</h1>" + "".join(map(post, range(4), messages)))).text
    assert "grower1\n\nCut it out." in text
    assert "Thanks, that did it." in text


def test_formatting_that_is_never_closed_is_no_reason_to_refuse_a_page():
    assert read('<font size=2 face="Arial"><b>pear<br>' * 3000).text.count("pear") == 3000


def test_a_heading_whose_text_is_in_a_div_stays():
    entry = f'<div><h4 class="title-link"><div class="title-name">cut()</div></h4><div>{paragraphs(1)}</div></div>'
    assert read(site(f"<h1>API</h1>{entry * 20}")).text.count("#### cut()") == 20


@pytest.mark.parametrize("head", ["", '<meta property="og:type" content="article">'])
def test_a_long_question_keeps_its_short_replies(head):
    post = '<div class="post"><div class="author">grower</div><div class="content">{}</div></div>'.format
    text = read(site("<h1>Canker?</h1>" + post(paragraphs(6)) + post("Cut it out.") * 12, head)).text
    assert text.count("Cut it out.") == 12


@pytest.mark.parametrize(
    "ending",
    [
        "<ul>{}</ul></div>",
        '</div><div class="recipe-card"><ul>{}</ul></div>',
        '</div><footer class="footnotes"><ol>{}</ol></footer>',
    ],
)
def test_an_article_keeps_its_last_list_its_recipe_and_its_notes(ending):
    content = f'<h1>Pie</h1><div class="body">{paragraphs(9)}' + ending.format("<li>2 pears" * 9)
    assert read(site(content, head='<meta property="og:type" content="article">')).text.count("2 pears") == 9


def test_a_page_of_very_many_blocks_is_kept_whole():
    assert read("<p>pear</p>" * (MAX_BOXES + 1)).text.count("pear") == MAX_BOXES + 1


def test_near_empty_content_gives_the_whole_page():
    page = read(f"<nav><ul>{LINKS}</ul></nav><main>Soon.</main>")
    assert (page.mode, "graft_11" in page.text) == ("raw-html", True)


def test_a_forest_sends_each_block_to_its_own_leaf():
    bins = Features({"a": [-1e9, 5, 0, 1e9]}, {"b": [-5, 10**6]}, {}).binned([[0, 0, 1, 1]])
    forest = Forest({"questions": [["a", 128], ["b1", 128]], "trees": [[[0, 1], "00010203"]], "step": 1, "bias": -1})
    assert forest.predict(bins, 4) == pytest.approx([0.269, 0.731, 0.5, 0.881], abs=0.001)


def test_a_page_is_freed_without_the_garbage_collector():
    page = site(paragraphs(30))
    read(page)
    gc.collect()
    gc.disable()
    try:
        read(page)
        assert not [each for each in gc.get_objects() if isinstance(each, Box)]
    finally:
        gc.enable()


def test_a_menu_without_its_end_tag_keeps_the_text_after_it():
    assert "Step 3" in read(site(f'<div>{paragraphs(1)}</div><nav><a href="/">Home</a>{paragraphs(4)}')).text


def test_a_frame_at_the_end_of_a_text_stays():
    page = site(f'<div>{paragraphs(4)}<iframe src="https://films.example/embed/1" title="A cut"></iframe></div>')
    assert "films.example/embed/1" in read(page).text


def test_portraits_of_authors_go():
    assert (
        "avatar" not in read(site(f'{paragraphs(2)}<div><img src="a.png" alt="An avatar"></div>{paragraphs(2)}')).text
    )


_PIECES = [
    "<div>",
    "</div>",
    '<div class="post">',
    '<div class="author">',
    "<ul><li>",
    "</ul>",
    "<h1>",
    "<h2>",
    "</h2>",
]
_PIECES += [
    "<article>",
    "<aside>",
    "<footer>",
    "<nav>",
    "<a href=/>",
    "</a>",
    "<pre>",
    "</pre>",
    "<table><tr><td>",
    "<br>",
]
_PIECES += [f"<p>{PROSE}", "£5", "Sources", "These:", "3 May 2024", " ", '<meta property="og:type" content="article">']


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=80))
def test_on_any_markup_a_paragraph_is_in_the_text_or_in_the_rest(pieces):
    page = extract(f"<h1>Top</h1><p>Marker. {PROSE * 2}</p>{''.join(pieces)}".encode(), TYPE, URL)
    assert "Marker." in page.text + page.rest
