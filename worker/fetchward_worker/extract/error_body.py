"""The start of what a server says with an error."""

from fetchward_worker.conversion import MAX_ERROR_BODY, Extraction, Source
from fetchward_worker.extract.characters import visible
from fetchward_worker.extract.decoding import decode


def read(body: bytes, source: Source) -> Extraction:
    return Extraction(visible(decode(body, source).replace("\0", "")).strip()[:MAX_ERROR_BODY], "plain")
