"""What a document says of itself."""

from typing import NamedTuple, Self

from msgspec.structs import replace

from fetchward_worker.conversion import Extraction
from fetchward_worker.extract.dates import iso_date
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
            published=iso_date(self.published),
            modified=iso_date(self.modified),
        )
