"""What a page says about itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from fetchward_worker.conversion import Extraction
from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.citation import Citation, byline, read_citation
from fetchward_worker.extract.html.citation.json_ld import JsonLd
from fetchward_worker.extract.html.links import Links, resolve
from fetchward_worker.extract.html.pagination import next_page
from fetchward_worker.extract.html.tree import Element, by_tag
from fetchward_worker.refresh import refresh_target

_MAX_TITLE = 300
_MAX_DESCRIPTION = 1000
_SCHEMA_TYPE = re.compile(r'"@type": ?\[?"(\w+)')
# The first that matches decides, since a forum or a shop often calls every page an article too.
_KINDS = {"thread": ("forumposting", "qapage"), "product": ("product",), "article": ("article", "blogposting")}


@dataclass(frozen=True)
class Metadata:
    title: str | None
    description: str | None
    refresh: str | None
    noscript_refresh: str | None  # The same, for a browser that runs no scripts.
    links: Links
    kind: str  # What its structured data calls it: "thread", "product", "article", or "" for anything else.
    generator: str
    citation: Citation
    next_page: str | None

    def describe(self, found: Extraction) -> Extraction:
        """A text, with what its page says of itself."""
        author, published, modified = self.citation
        return replace(
            found,
            title=self.title,
            author=author,
            published=published,
            modified=modified,
            next_page=self.next_page,
            refresh=self.refresh or found.refresh,
        )


def read_metadata(root: Element, url: str) -> Metadata:
    found = by_tag(root, ("base", "link", "meta", "script", "title", *byline.TAGS))
    bases, metas, titles = found["base"], found["meta"], found["title"]
    links = Links(url, next((href for base in filter(_is_live, bases) if (href := base.get("href")) is not None), None))
    declared: dict[str, list[str]] = {}
    for meta in metas:
        declared.setdefault((meta.get(b"property") or meta.get(b"name", "")).lower(), []).append(
            meta.get(b"content", "")
        )
    named = {name: values[0] for name, values in declared.items()}
    title = next((title.text for title in filter(_is_live, titles)), None) or named.get("og:title", "")
    description = named.get("description") or named.get("og:description", "")
    refreshes = [meta for meta in metas if meta.get(b"http-equiv", "").lower() == "refresh"]

    data = [each.text or "" for each in found["script"] if "ld+json" in each.get(b"type", "").lower()]
    kind = _kind("".join(data), named.get("og:type", "").lower())
    addresses = [each.get("href", "") for each in found["link"] if each.get(b"rel") == "canonical"]
    addresses += declared.get("og:url", [])
    citation = read_citation(
        declared,
        JsonLd(data, addresses and [url, *addresses], f"{title} {named.get('og:title', '')}"),
        byline.Byline(root, found, is_article=kind == "article"),
        host=url.partition("//")[2].partition("/")[0],
    )
    is_article = kind == "article" or (bool(citation.published) and kind != "thread")
    return Metadata(
        title=clean_title(title),
        description=one_line(description)[:_MAX_DESCRIPTION] or None,
        refresh=_refresh(filter(_is_live, refreshes), url, links.base),
        noscript_refresh=_refresh(filter(_is_fallback, refreshes), url, links.base),
        links=links,
        kind=kind,
        generator=named.get("generator", "").lower(),
        citation=citation,
        next_page=next_page(found["link"] + found["a"], url, links.base, is_article),
    )


def _kind(data: str, open_graph: str) -> str:
    types = " ".join([open_graph, *_SCHEMA_TYPE.findall(data)]).lower()
    return next((kind for kind, names in _KINDS.items() if any(name in types for name in names)), "")


def clean_title(text: str) -> str | None:
    return one_line(text.replace("\0", ""))[:_MAX_TITLE].rstrip() or None


def _is_live(element: Element) -> bool:
    """Whether a browser acts on it."""
    return next(element.iterancestors("noscript", "template", "svg"), None) is None


def _is_fallback(element: Element) -> bool:
    """Whether only a browser without scripts acts on it."""
    return {each.tag for each in element.iterancestors("noscript", "template", "svg")} == {"noscript"}


def _refresh(metas: Iterable[Element], url: str, base: str) -> str | None:
    """Where the page sends a browser within a second. The first refresh that parses decides."""
    for meta in metas:
        if (written := refresh_target(meta.get("content", ""))) is None:
            continue
        if not written:
            return None
        if target := resolve(base, written):
            return None if target.partition("#")[0] == (resolve(url, "") or "").partition("#")[0] else target
    return None
