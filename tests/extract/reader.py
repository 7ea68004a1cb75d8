"""Pages to extract, and what a reader of the Markdown then sees."""

from markdown_it import MarkdownIt

from fetchward_worker.extract import Extraction, extract

URL = "https://orchard.example/guide/pruning.html"
PROSE = "Apple trees are pruned in winter, when the sap is down, and plums in summer, so that their cuts heal fast. "
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(page: str, **options) -> Extraction:
    return extract(page.encode(), "text/html; charset=utf-8", URL, **options)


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
