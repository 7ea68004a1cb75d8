"""Pages to extract, and what a reader of the Markdown then sees."""

import sys
from functools import cache

import pytest
from markdown_it import MarkdownIt

from fetchward_policy import HTML, FetchError, Reason
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.extract import Extraction, extract
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.settings import Settings

URL = "https://orchard.example/guide/pruning.html"
TYPE = "text/html; charset=utf-8"
PROSE = "Apple trees are pruned in winter, when the sap is down, and plums in summer, so that their cuts heal fast. "
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(page: str, **options) -> Extraction:
    """Every page also goes through a confined parser, where anything that Python imports late would fail."""
    found = extract(page.encode(), TYPE, URL, **options)
    if sys.platform == "linux":
        assert _parsers().convert(Source(HTML, TYPE, URL, **options), page.encode(), Deadline(60)) == found
    return found


@cache
def _parsers() -> ParserPool:
    return ParserPool(Settings())


def markdown(fragment: str, **options) -> str:
    """The fragment alone, with nothing located."""
    return read(f"<body>{fragment}", raw=True, **options).text


def html(fragment: str) -> str:
    """The fragment's Markdown, rendered again."""
    return PARSER.render(markdown(fragment)).replace("\n", "")


def paragraphs(count: int) -> str:
    return "".join(f"<p>Step {n} follows. {PROSE * 2}</p>" for n in range(count))


def site(content: str, head: str = "") -> str:
    """A page with the usual things around its content, none of them marked by a landmark."""
    links = "".join(f'<li><a href="/{n}">Department {n}</a></li>' for n in range(30))
    return (
        f'<html><head><title>Pruning | Orchard</title>{head}</head><body><div class="menu"><ul>{links}</ul></div>'
        f'<div class="page">{content}</div><div class="footer"><p>© Orchard. All rights reserved.</p></div></body>'
    )


def refusal(body: bytes, content_type: str) -> Reason | None:
    with pytest.raises(FetchError) as caught:
        extract(body, content_type, URL)
    return caught.value.reason
