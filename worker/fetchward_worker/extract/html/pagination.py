"""Where a page says that it goes on. Blogs also use `rel=next` for the next article, which is another text."""

import re
from itertools import islice

from fetchward_policy import MAX_URL
from fetchward_worker.extract.html.links import resolve
from fetchward_worker.extract.html.tree import Element

_MAX_LINKS = 20
_PAGE_NUMBER = re.compile(
    r"[/?&_-](?:page|paged|pg|seite|pagina|start|offset)[/=_-]?\d|[?&](?:after|before|cursor)=", re.I
)
_OTHER_ARTICLE = re.compile(r"(?:next|nav\w*)[ _-]*(?:post|article|story|entry)\b|(?:post|article)[ _-]*(?:nav|next)")


def next_page(links: list[Element], url: str, base: str, is_article: bool) -> str | None:
    """From a page's `<link>` and `<a>` elements."""
    declared = [each for each in links if (rel := each.get(b"rel")) and "next" in rel.lower().split()][:_MAX_LINKS]
    if not declared:
        return None
    targets = [
        (each, resolve(base, each.get("href", "")) or "") for each in declared if each.get("href", "").strip("# ")
    ]
    articles = {target for each, target in targets if _says_article(each)}
    here = (resolve(url, "") or "").partition("#")[0]
    for _, target in targets:
        if not target.startswith(("https://", "http://")) or len(target) > MAX_URL or target.partition("#")[0] == here:
            continue
        if _PAGE_NUMBER.search(target) or _is_numbered_part(target, here) or not (is_article or target in articles):
            return target
    return None


def _says_article(link: Element) -> bool:
    names = (
        each.get(name, "")[:200]
        for each in (link, *islice(link.iterancestors(), 3))
        for name in ("class", "aria-label")
    )
    words = "".join(islice(link.itertext(), 10))[:200]
    return bool(_OTHER_ARTICLE.search(" | ".join([words, *names]).lower()))


def _is_numbered_part(target: str, here: str) -> bool:
    """As `story/2` and `story.html?p=2` are of `story.html`, and `story/3` of `story/2`."""
    stem = re.sub(r"(?:/\d\d?)?/?(?:\.\w{3,5})?$", "", here[:MAX_URL].partition("?")[0], count=1)
    return target.startswith(stem) and bool(re.fullmatch(r"\D{1,12}\d\d?\D{0,6}", target[len(stem) :]))
