"""Word, Excel, PowerPoint and OpenDocument files as Markdown.

anydoc converts them. It would show hidden text, skip a damaged part in silence and run out of memory on a large sheet,
so it never sees the file itself, but a package made of the parts that were parsed, cleaned and measured here.
"""

import re
from functools import partial
from typing import cast

import anydoc

from fetchward_policy import Reason
from fetchward_worker.conversion import Extraction, Source
from fetchward_worker.extract.characters import one_line, visible
from fetchward_worker.extract.documents.archive import DAMAGED, Archive
from fetchward_worker.extract.documents.office import open_document, open_xml
from fetchward_worker.extract.documents.office.left_over import beyond_cells, left_over
from fetchward_worker.extract.documents.office.package import Package, zipped
from fetchward_worker.extract.html.links import Links
from fetchward_worker.extract.html.markdown.escaping import escape_inline

LEFT_OVER = "[More text from this file, out of its place: page headers, text boxes, labels of charts and the like]"

# In what anydoc writes, an escape or code is text, and any other bracket or tag is markup.
_INLINE = re.compile(
    r"\\.|^(?P<fence>`{3,}+)(?s:.*?)^(?P=fence)$|`[^`\n]*+`"
    r'|(?P<anchor><a id="[^"<]*+"></a>)'
    r"|(?P<bang>!?)\[(?P<label>(?:[^][\\]|\\.|\[(?:[^][\\]|\\.)*+\])*+)\]\((?P<url><[^<>\n]*+>|[^\s()]*+)\)",
    re.M,
)


def read(body: bytes, source: Source) -> Extraction:
    archive, kind = Archive(body), source.media.name
    prepare = open_document.prepare if kind in open_document.BODIES else open_xml.prepare
    package = prepare(archive, kind)
    passed_over = left_over(package, partial(_convert, kind))
    text = _convert(kind, package.parts)
    text = _with_links(visible(text.replace("\0", "")), Links(source.url, None) if source.links else None).strip()
    if archive.is_damaged and not text:
        raise Reason.DOCUMENT_BROKEN.error()
    if package.sheets and text.startswith("|"):  # anydoc names sheets only where there are several.
        text = f"## {escape_inline(one_line(package.sheets[-1]))}\n\n{text}"
    if package.sheets:
        passed_over = beyond_cells(passed_over, text)
    if passed_over:
        text = "\n".join([f"{text}\n\n{LEFT_OVER}\n", *(f"- {escape_inline(each)}" for each in passed_over)]).lstrip()
    notices = [DAMAGED] if archive.is_damaged else []
    notices += [escape_inline(one_line(notice)) for notice in package.notices]
    return package.properties.describe(_with_pages("\n\n".join([*notices, text or "[No text]"]), package))


def _convert(kind: str, parts: dict[str, bytes]) -> str:
    try:
        return anydoc.to_markdown_bytes(zipped(parts), cast("anydoc.Format", kind))
    except anydoc.ResourceLimitError as error:
        raise Reason.UNPACKS_TOO_LARGE.error() from error
    except anydoc.ConvertError as error:
        raise Reason.DOCUMENT_BROKEN.error() from error


def _with_links(text: str, links: Links | None) -> str:
    """Only links that a fetch could follow stay links."""

    def rewritten(found: re.Match[str]) -> str:
        if found["label"] is None:
            return "" if found["anchor"] else found[0]
        label, url = _INLINE.sub(rewritten, found["label"]), links and links.target(found["url"].strip("<>"))
        return f"{found['bang']}[{label}]({url})" if url else label

    return _INLINE.sub(rewritten, text)


def _with_pages(text: str, package: Package) -> Extraction:
    """Slides are marked as a PDF's pages are."""
    first, *slides = text.split(f"{package.slide_mark} ")
    pieces, anchors, offset = [first], {}, len(first)
    for slide in slides:
        numbers, newline, rest = slide.partition("\n")
        anchors[f"page={numbers.partition(' ')[0]}"] = offset
        pieces.append(f"[Page {numbers}]{newline}{rest}")
        offset += len(pieces[-1])
    return Extraction("".join(pieces), "plain", anchors=anchors)
