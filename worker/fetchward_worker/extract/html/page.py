"""An HTML page, from its source to its text: parse, clean, locate, write."""

from msgspec.structs import replace

from fetchward_policy import HTML
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.decoding import decode
from fetchward_worker.extract.html.clean.visibility import prune
from fetchward_worker.extract.html.locate import classifier
from fetchward_worker.extract.html.locate.content import keep_content
from fetchward_worker.extract.html.locate.landmarks import drop_boilerplate
from fetchward_worker.extract.html.markdown.walk import write
from fetchward_worker.extract.html.metadata import Metadata, read_metadata
from fetchward_worker.extract.html.shell import NEEDS_JAVASCRIPT, asks_for_scripts, is_shell
from fetchward_worker.extract.html.tree import Element, first, parse, prepend, text_of


def read(body: bytes, source: Source) -> Extraction:
    return read_markup(decode(body, source), source)


def read_markup(markup: str, source: Source) -> Extraction:
    data = markup.encode()  # lxml refuses a str that has an XML declaration.
    root = parse(data)
    about = read_metadata(root, source.url)
    if source.format == "html":
        return about.describe(Extraction(markup, "raw-html"))
    if not source.raw:
        drop_boilerplate(root)
        prune(root)
        if keep_content(root, about, classifier.trained()):
            return about.describe(replace(write(root, about.links, source), mode="readability"))
        del root
        root = parse(data)  # Locating cut the tree down, and copying it beforehand would slow every page.
    return about.describe(_whole_page(root, about, source))


def preload() -> None:
    read(b"<p>This loads the classifier.", Source(HTML, "text/html", "https://example.com/"))


def _whole_page(root: Element, about: Metadata, source: Source) -> Extraction:
    asks = asks_for_scripts(root)
    prune(root)
    shell = about.scripted and is_shell(root, asks)
    if shell or not text_of(root).strip():
        prepend(root, "p", about.description)
        if first(root, "h1") is None:
            prepend(root, "h1", about.title)
    found = write(root, about.links, source)
    return replace(found, text=f"{found.text}\n\n{NEEDS_JAVASCRIPT}".lstrip(), is_shell=True) if shell else found
