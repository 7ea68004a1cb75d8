import subprocess
import sys
from dataclasses import replace

import pytest

from fetchward_policy import HTML, FetchError, Reason
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.extract import convert
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.settings import Settings
from reader import PROSE, TYPE, URL, paragraphs, site

READER_MODE = replace(HTML, reader="html.reader_mode")


@pytest.fixture(scope="module")
def read():
    parsers = ParserPool(Settings())

    def read(fragment, around="", **options):
        page = site(f"<article>{paragraphs(3)}{fragment}{paragraphs(2)}</article>{around}").encode()
        source = Source(READER_MODE, TYPE, URL, extractor="readability", **options)
        found = convert(page, source)
        if sys.platform == "linux":  # Anything that the libraries import late would fail in a confined parser.
            assert parsers.convert(source, page, Deadline(60)) == found
        return found

    yield read
    parsers.close()


def test_the_libraries_pick_and_write_the_article(read):
    found = read(
        '<h2 id="x">Tools</h2><ul><li>A <a href="saw" title="secret">saw</a> for the thickest of the boughs</ul>'
    )
    assert "## Tools\n\n* A [saw](https://orchard.example/guide/saw) for" in found.text  # markdownify's own bullet.
    assert "Department" not in found.text
    assert (found.mode, found.title) == ("readability", "Pruning | Orchard")
    assert found.outline == [(2, "Tools", found.anchors["x"])]
    assert found.text[found.anchors["x"] :].startswith("## Tools")


@pytest.mark.parametrize("format", ["markdown", "text"])
def test_hidden_text_is_removed_first(read, format):
    hidden = (
        '<style>article .a{opacity:0}</style><p class="a">secret</p><p>se\u200b&#1;en <b class="sr-only">secret</b>'
    )
    found = read(hidden, format=format)
    assert "seen" in found.text
    assert "secret" not in found.text + found.rest


def test_code_and_formulas_stay_whole(read):
    text = read('<pre class="language-md">```\n <span class="ln">2</span>a_b</pre><p><math alttext="a_1"></math>').text
    assert "````md\n```\n a_b\n````\n\n$a_1$" in text


def test_a_span_that_is_no_number_is_ignored(read):
    assert "| pear |" in read(f'<table><tr><th colspan="²">pear<tr><td>{PROSE}</table>').text


def test_links_can_be_left_out(read):
    assert "See the saw" in read('<p>See <a href="/a">the</a> <img src="/b" alt="saw"></p>', links=False).text


def test_what_is_left_out_can_be_searched(read):
    found = read("", around=f'<div class="comments"><p>I disagree. {PROSE}</p></div>')
    assert "I disagree" in found.rest
    assert "I disagree" not in found.text


@pytest.mark.parametrize("fragment", ["<div>" * 300 + "a" + "</div>" * 300, f"<ol>{'<li>a' * 3000}</ol>"], ids=len)
def test_a_page_beyond_the_libraries_is_read_by_the_default_extractor(read, fragment):
    assert read(fragment).text.count("Step 1") == 2


def test_the_text_cannot_outgrow_its_page(read):
    with pytest.raises(FetchError) as caught:
        read("", around=f'<base href="/{"a" * 8000}/"><nav>' + "<p><a href=b>c</a> and more words" * 400)
    assert caught.value.reason is Reason.TOO_COMPLEX


def test_the_default_extractor_loads_neither_library():
    code = "import sys, fetchward_worker.extract as e; e.extract(b'<p>a', 'text/html', ''); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "html.page" in modules
    assert not {"markdownify", "readability"} & set(modules.split())
