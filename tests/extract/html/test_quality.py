"""A floor under the shipped weights and rules together, on whole pages: nothing is lost, and little is added."""

import colorsys
import graphlib
import pydoc
import re
import sched
from collections import Counter
from statistics import fmean

import pytest
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from fetchward_worker.extract import extract
from fetchward_worker.extract.html.tree import parse
from reader import TYPE, URL
from whole_pages import CONTENTS, SITES

PAGES = [(kind, site) for kind in CONTENTS for site in SITES]
LEAST_PRECISION, MEAN_PRECISION = 0.4, 0.88


def words(text):
    return re.findall(r"\w+", text)


def lines_of(markup):
    return [" ".join(words(text)) for text in parse(markup.encode()).itertext() if words(text)]


def extracted(page):
    return extract(page.encode(), TYPE, URL, format="text", links=False).text


def lost(markup, text):
    found = " ".join(words(text))
    return [line for line in lines_of(markup) if line not in found]


def text_of_page(kind, site):
    head, body = CONTENTS[kind]
    return extracted(f"<!doctype html><title>Valley</title>{head}<body>{SITES[site](body)}")


def precision(kind, site):
    found = Counter(words(text_of_page(kind, site)))
    return (found & Counter(words(" ".join(lines_of(CONTENTS[kind][1]))))).total() / found.total()


@pytest.mark.parametrize(("kind", "site"), PAGES)
def test_a_page_loses_no_line_and_gains_few(kind, site):
    assert lost(CONTENTS[kind][1], text_of_page(kind, site)) == []
    assert precision(kind, site) >= LEAST_PRECISION


def test_little_boilerplate_is_kept_on_the_whole():
    assert fmean(precision(*page) for page in PAGES) >= MEAN_PRECISION


@pytest.mark.parametrize("module", [colorsys, graphlib, sched])
def test_a_page_from_pydoc_keeps_every_docstring(module):
    text = extracted(pydoc.html.page(module.__name__, pydoc.html.docmodule(module)))
    public = [getattr(module, name) for name in module.__all__]
    docs = [doc for each in (module, *public) if (doc := pydoc.getdoc(each))]
    assert lost("".join(f"<p>{doc.replace('<', ' ')}" for doc in docs), text) == []


@pytest.mark.parametrize("numbers", [False, "inline", "table"])
def test_a_page_from_pygments_keeps_its_code(numbers):
    code = "".join(f"def cut_{n}(tree):\n    return tree[{n}:]\n\n" for n in range(20)).strip()
    assert code in extracted(highlight(code, PythonLexer(), HtmlFormatter(full=True, title="Cuts", linenos=numbers)))
