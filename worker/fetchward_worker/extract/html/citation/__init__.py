"""Who wrote a page and when, as its markup declares it. Where that is in doubt there is no answer."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.dates import iso_date
from fetchward_worker.extract.html.citation.byline import Byline
from fetchward_worker.extract.html.citation.json_ld import JsonLd
from fetchward_worker.extract.html.tree import words

# The names of <meta> tags, best first: Open Graph, Google Scholar, Dublin Core and the analytics of publishers.
_META = {
    "datePublished": "article:published_time og:article:published_time og:published_time citation_publication_date "
    "citation_date citation_online_date dcterms.issued dc.date.issued dcterms.created dc.date.created dc.date "
    "dcterms.date parsely-pub-date sailthru.date datepublished date_published published_time publish_date publish-date "
    "publishdate pubdate article.published date",
    "dateModified": "article:modified_time og:article:modified_time og:updated_time dcterms.modified dc.date.modified "
    "datemodified last-modified last_modified lastmod article.updated",
    "author": "citation_author author article:author og:article:author parsely-author sailthru.author dc.creator "
    "dcterms.creator byl",
}
_MAX_NAME, _MAX_AUTHORS = 120, 300  # Characters.
_BY = re.compile(r"(?:(?:written|posted) )?by:? |author: ?|[,;] ", re.I)
_ADDRESS = re.compile(r"(?<!\S)(?:\w++: )?(?:\S*?(?:://|\w@\w)|www\.)")  # With its label. It may follow a name.
# A path, an id, what a template left, or half of a character, which JSON can spell and UTF-8 cannot.
_NOT_A_NAME = re.compile(r"^[/@]|^[\W\d]*$|[<>{}\ud800-\udfff]")
_PLACEHOLDERS = words("admin administrator author false none null undefined unknown")


class Citation(NamedTuple):
    author: str | None
    published: str | None
    modified: str | None


def read_citation(metas: dict[str, list[str]], data: JsonLd, byline: Byline, host: str) -> Citation:
    def in_head(name: str) -> list[list[str]]:
        """What each source says, best first."""
        return [data.of_work(name), *(metas[tag] for tag in _META[name].split() if tag in metas), data.of_page(name)]

    published, modified = _date(in_head("datePublished")), _date(in_head("dateModified"))
    if not published:  # Searching the body takes longer than all else here.
        published = _date(byline.dates("datePublished"))
        modified = modified or _date(byline.dates("dateModified"))

    nobody = {*_PLACEHOLDERS, _letters(host.removeprefix("www."))}
    site = set(map(_letters, chain(metas.get("og:site_name", ()), data.site_names)))
    # A site's template puts its own name on every page. But a person's site may bear their name, and an organisation
    # may sign an article, so that name stands if the article's own markup gives it.
    author = _authors(in_head("author"), nobody | site) or _authors([data.of_work("author")], nobody)
    return Citation(author or _authors(byline.authors(), nobody), published, modified)


def _date(sources: Iterable[list[str]]) -> str | None:
    """A source that names several days speaks of several works."""
    for values in sources:
        dates = [date for date in map(iso_date, values) if date]
        if len({date.partition("T")[0] for date in dates}) == 1:
            return dates[0]
    return None


def _authors(sources: Iterable[list[str]], nobody: set[str]) -> str | None:
    authors = ""
    for values in sources:
        for name in dict.fromkeys(_names(values, nobody)):
            if len(authors) + len(name) > _MAX_AUTHORS:
                return f"{authors} et al."
            authors = f"{authors}; {name}" if authors else name  # A name may hold a comma.
        if authors:
            return authors
    return None


def _names(values: list[str], nobody: set[str]) -> Iterator[str]:
    for value in values:
        line = one_line(value.replace("\0", ""))
        name = line[by.end() :] if (by := _BY.match(line)) else line
        if address := _ADDRESS.search(name, 0, 2 * _MAX_NAME):
            name = name[: address.start()].rstrip(" ,;-")
        if len(name) <= _MAX_NAME and not _NOT_A_NAME.search(name) and _letters(name) not in nobody:
            yield name


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name[:_MAX_NAME].casefold().removeprefix("the ")))
