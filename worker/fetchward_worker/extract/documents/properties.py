"""What a document says of itself."""

from datetime import date, datetime
from typing import NamedTuple, Self

from msgspec.structs import replace

from fetchward_worker.conversion import Extraction
from fetchward_worker.extract.html.metadata import clean_title
from fetchward_worker.extract.outline import with_outline


class Properties(NamedTuple):
    """As the file has them. Dates are in any form of ISO 8601."""

    title: str = ""
    author: str = ""
    published: str = ""
    modified: str = ""

    @classmethod
    def first_of(cls, *declared: list[str]) -> Self:
        return cls(*(next(iter(values), "") for values in declared))

    def describe(self, found: Extraction) -> Extraction:
        """A finished text, with these and its outline."""
        return replace(
            with_outline(found),
            title=clean_title(self.title),
            author=clean_title(self.author),
            published=_date(self.published.strip()),
            modified=_date(self.modified.strip()),
        )


def _date(written: str) -> str | None:
    try:
        if "T" not in written:
            return date.fromisoformat(written).isoformat()
        moment = datetime.fromisoformat(written).isoformat(timespec="seconds")
    except ValueError:
        return None
    return moment[: len("2000-01-01T00:00:00+00:00")]  # A zone may have seconds.
