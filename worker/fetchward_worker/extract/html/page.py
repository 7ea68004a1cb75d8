"""An HTML page, from its source to its text: parse, clean, locate, write."""

from contextlib import suppress

from msgspec.structs import replace

from fetchward.page import ExtractionMode
from fetchward_policy import HTML, FetchError, Reason
from fetchward_worker.conversion import NEEDS_JAVASCRIPT, Extraction, Source
from fetchward_worker.extract.decoding import transcode
from fetchward_worker.extract.html import shell
from fetchward_worker.extract.html.bot_walls import is_bot_wall
from fetchward_worker.extract.html.clean.visibility import prune
from fetchward_worker.extract.html.locate import classifier
from fetchward_worker.extract.html.locate.content import keep_content
from fetchward_worker.extract.html.locate.landmarks import find_boilerplate
from fetchward_worker.extract.html.locate.rest import Rest
from fetchward_worker.extract.html.markdown.walk import write
from fetchward_worker.extract.html.metadata import Metadata, read_metadata
from fetchward_worker.extract.html.tree import Element, first, parse, prepend, text_of

_START = 500_000  # Characters that are parsed when only the source is wanted.


def read(body: bytes, source: Source) -> Extraction:
    return _read(*transcode(body, source), source)


def read_markup(markup: str, source: Source) -> Extraction:
    return _read(markup, markup.encode(), source)


def _read(markup: str, utf8: bytes, source: Source) -> Extraction:
    """The parser gets the markup in UTF-8, since lxml refuses a str that has an XML declaration."""
    root = _parse_start(markup) if source.format == "html" else parse(utf8)
    if len(markup) <= _START and is_bot_wall(root):
        raise Reason.BOT_WALL.error()
    about = read_metadata(root, source.url)
    if source.format == "html":
        return about.describe(Extraction(markup, "raw-html"))

    scripted, asks = shell.runs_scripts(root), shell.asks_for_scripts(root)
    boilerplate = [] if source.raw else find_boilerplate(root)
    prune(root)
    contents = shell.Contents(root)
    is_unfilled = scripted and contents.are_to_come(asks)
    is_empty = is_unfilled or contents.are_few()

    rest = Rest()
    mode: ExtractionMode = "raw-html"
    if is_unfilled:
        rest.take(root, [] if source.raw else contents.frame())
    elif not source.raw:
        rest.take(root, boilerplate)
        if keep_content(root, about, classifier.trained(), rest):
            mode = "readability"
        else:  # Locating cut the tree down, and copying it beforehand would slow every page.
            del root, boilerplate, contents
            rest, root = Rest(), parse(utf8)
            prune(root)
    if is_unfilled or (is_empty and not text_of(root).strip()):
        _introduce(root, about)

    found = rest.attach(write(root, about.links, source, len(markup)))
    text = f"{found.text}\n\n{NEEDS_JAVASCRIPT}".lstrip() if is_unfilled else found.text
    refresh = about.noscript_refresh if is_empty else None
    return about.describe(replace(found, text=text, mode=mode, refresh=refresh, is_shell=scripted and is_empty))


def preload() -> None:
    read(b"<p>This loads the classifier.", Source(HTML, "text/html", "https://example.com/"))


def _parse_start(markup: str) -> Element:
    """Enough for the metadata. The source is what a caller asks for when a page is too complex, so this cannot fail."""
    with suppress(FetchError):
        return parse(markup[:_START].encode())
    return parse(b"")


def _introduce(root: Element, about: Metadata) -> None:
    """Give a page that shows nothing its title and its description."""
    prepend(root, "p", about.description)
    if first(root, "h1") is None:
        prepend(root, "h1", about.title)
