"""Bytes to text. Once `preload` has run, nothing here opens a file or a socket, so it can run confined."""

from importlib import import_module

from fetchward_policy import Reason, Route, media_type, route_for
from fetchward_worker.extract.decoding import decode, load_codecs
from fetchward_worker.extract.html.page import read_page
from fetchward_worker.extract.result import Extraction

__all__ = ["Extraction", "extract", "preload"]


def extract(
    body: bytes, content_type: str, url: str, *, raw: bool = False, format: str = "markdown", cut: bool = False
) -> Extraction:
    """The text of a response's body. `cut` says that the body was cut at the byte cap."""
    route = route_for(content_type)
    if route is None:
        raise Reason.TYPE.error(type=media_type(content_type) or "of an unknown type")
    if route is Route.PDF:
        from fetchward_worker.extract.documents.pdf import read_pdf  # An optional extra.

        return read_pdf(body)
    source = decode(body, content_type, url, route, cut=cut)
    return read_page(source, url, raw=raw, format=format) if route is Route.HTML else Extraction(source, "plain")


def preload(pdf: bool) -> None:
    """Load all that `extract` and `robots_allow` would otherwise load on first use."""
    load_codecs()
    import_module("fetchward_worker.extract.robots")
    extract(b"<p>This loads the classifier.", "text/html", "https://example.com/")
    if pdf:
        import_module("fetchward_worker.extract.documents.pdf")
