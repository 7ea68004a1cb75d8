"""Text that is only decoded: source code, data, Markdown."""

from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.decoding import decode


def read(body: bytes, source: Source) -> Extraction:
    return Extraction(decode(body, source), "plain")
