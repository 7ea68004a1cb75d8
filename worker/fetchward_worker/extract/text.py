"""Text that is only decoded: source code, data, Markdown."""

import re

from fetchward_policy import TEXT, media_type
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.decoding import decode
from fetchward_worker.extract.outline import with_outline

_MARKDOWN_NAME = re.compile(r"/(?:[^/]*\.(?:md|mdx|markdown|mdown|mkd|[qr]md)|llms(?:-full)?\.txt)(?:\.gz)?$", re.I)


def read(body: bytes, source: Source) -> Extraction:
    found = Extraction(decode(body, source), "plain")
    return with_outline(found) if _is_markdown(source) else found


def _is_markdown(source: Source) -> bool:
    """By its type or its name, never by its looks: in source code a `#` starts a comment."""
    if (media_type(source.content_type) or "").endswith(("markdown", "/mdx")):
        return True
    host_and_path = source.url.partition("#")[0].partition("?")[0].partition("//")[2]
    return source.media == TEXT and bool(_MARKDOWN_NAME.search(host_and_path))
