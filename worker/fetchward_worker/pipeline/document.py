"""A page's whole text, and the windows on it that callers get."""

from dataclasses import dataclass

from fetchward.page import ExtractionMode, Page


@dataclass(frozen=True)
class Provenance:
    """All that is known of a text. The worker writes it, so a page cannot forge its header."""

    url: str
    redirects: tuple[str, ...]
    status: int
    content_type: str
    extraction: ExtractionMode
    title: str | None
    total_chars: int
    cut: bool  # By the byte cap.

    def page(self, start: int, content: str, cached: bool = False) -> Page:
        """The page whose content stands at `start` in the text."""
        end = start + len(content)
        next_start = end if end < self.total_chars else None
        return Page(
            url=self.url,
            truncated=self.cut or next_start is not None,
            extraction=self.extraction,
            content=content,
            next_start=next_start,
            total_chars=self.total_chars,
            title=self.title,
            status=self.status,
            content_type=self.content_type,
            redirects=self.redirects,
            cached=cached,
        )


@dataclass(frozen=True)
class Document:
    provenance: Provenance
    text: str
    lifetime: float | None  # Seconds for which it may answer a new call. None if it may not be kept at all.

    def window(self, start: int, size: int) -> Page:
        return self.provenance.page(start, self.text[start : start + size])
