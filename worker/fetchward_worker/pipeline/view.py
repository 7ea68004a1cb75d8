"""The part of a document that one call gets: a window, the place that a fragment names, or the answer to a query."""

from fetchward.options import Request
from fetchward.page import Heading, Page, outline_lines
from fetchward_policy import fragment_of
from fetchward_worker.deadline import Deadline
from fetchward_worker.pipeline.document import Document
from fetchward_worker.pipeline.fragments import Place, place_of
from fetchward_worker.settings import Settings

_NO_MATCH = "[No passage matches the query. {}]\n"


class View:
    def __init__(self, request: Request, settings: Settings) -> None:
        options = request.options
        self._query, self._start = options["query"], options["start"]
        self._fragment = options["anchor"] or fragment_of(request.url)
        ceiling = options["ceiling"] or float("inf")
        self._size = int(min(options["max_chars"] or settings.max_chars, ceiling))
        self._focus = min(options["max_chars"] or settings.focus_chars, self._size)

    @property
    def span(self) -> range | None:
        """The characters that it needs of a text, if that is known beforehand."""
        return None if self._query or self._start is None else range(self._start, self._start + self._size)

    def page(self, document: Document, cached: bool, deadline: Deadline) -> Page:
        outline = tuple(Heading(*entry) for entry in document.extraction.outline if entry[2] < document.total_chars)
        notes = [*document.notes]
        if omitted := document.extraction.omitted:
            notes.append(f"{omitted} characters of text outside the main content are left out. raw=true has them.")

        is_long = document.total_chars > self._focus
        if self._query and is_long:
            start, content, next_start = 0, self._answer(self._query, document, outline, deadline), None
        else:
            place = self._place(document) if is_long else None
            start = place.start if place else self._start or 0
            content = _window(document, start, self._focus if place else self._size, place and place.end)
            next_start = start + len(content) if start + len(content) < document.total_chars else None
            if self._query:
                notes += _outside_main_content(self._query, document)

        return Page(
            url=document.url,
            truncated=document.extraction.cut or next_start is not None or bool(self._query and is_long),
            extraction=document.extraction.mode,
            content=content,
            next_start=next_start,
            total_chars=document.total_chars,
            title=document.extraction.title,
            status=document.status,
            content_type=document.content_type,
            redirects=tuple(hop.url for hop in document.hops[:-1]),
            cached=cached,
            start=start,
            version=document.version,
            outline=outline,
            author=document.extraction.author,
            published=document.extraction.published,
            modified=document.extraction.modified,
            next_page=None if document.next_page == document.url else document.next_page,
            rendered=document.rendered,
            notes=tuple(notes),
        )

    def _place(self, document: Document) -> Place | None:
        """As in a browser, a redirect's own fragment takes the place of the one that was asked for."""
        fragment = document.fragment or self._fragment
        return place_of(fragment, document) if fragment and self._start is None else None

    def _answer(self, query: str, document: Document, outline: tuple[Heading, ...], deadline: Deadline) -> str:
        from fetchward_worker.pipeline import passages  # Slow to import, and many commands have no query.

        found = document.extraction
        # The last word before the byte cap may be a part of a URL.
        text = found.text[: max(map(found.text.rfind, ' \n"')) + 1 or None] if found.cut else found.text
        with deadline.phase("query"):
            answer = passages.answer(text, found.outline, found.rest, query, self._focus, deadline)
        if answer is not None:
            return answer
        lead = _NO_MATCH.format("This is the page's outline.")
        if len(lines := outline_lines(outline, self._focus - len(lead))) > 1:
            return lead + "".join(f"{line}\n" for line in lines)
        lead = _NO_MATCH.format("The page starts as follows.")
        return (lead + _window(document, 0, max(0, self._focus - len(lead)), None))[: self._focus]


def _outside_main_content(query: str, document: Document) -> list[str]:
    from fetchward_worker.pipeline import passages

    line = passages.elsewhere(document.text(), document.extraction.rest, query)
    return [f"Outside the main content: {' '.join(line.split())}"] if line else []


def _window(document: Document, start: int, size: int, end: int | None) -> str:
    """It ends between blocks, or else between lines, if one ends in its last tenth."""
    end = min(document.total_chars, end or document.total_chars)
    text = document.text(start, min(start + size, end))
    if start + size >= end:
        return text
    for boundary in ("\n\n", "\r\n\r\n", "\n"):
        if (at := text.rfind(boundary, size - size // 10 - len(boundary))) >= 0:
            return text[: at + len(boundary)]
    return text
