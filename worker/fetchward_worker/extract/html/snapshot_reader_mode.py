"""A rendered page, for `extractor = "readability"`."""

from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.html import reader_mode, snapshot


def read(body: bytes, source: Source) -> Extraction:
    return reader_mode.read_markup(snapshot.to_markup(body), source)


def preload() -> None:
    reader_mode.preload()
