"""Where a page's links and images point, in a form that the next fetch can use."""

import re

from ada_url import join_url

from fetchward_worker.extract.html.tree import Element

_SCHEMES = ("https://", "http://", "mailto:", "tel:", "ftp://")
_NO_BASE = "https://base.invalid/"  # With no address for the page, only its absolute links can be followed.
_MAX_URL = 8192
# Most links are in a form that a browser would leave as it is: no port, escape, punycode or dot segment.
_PLAIN = re.compile(
    r"(?P<origin>https?://(?:(?!xn--)[a-z0-9-]++\.)++[a-z]++)?(?!//)(?:/(?!\.)[\w.,~+=-]*+)++(?:\?[\w.,+=&%-]++)?", re.A
)
_ROUTE = re.compile(r"!?/.|!\w")
_AWKWARD = re.compile(r"[\s<>\\`()]|&(?=#?\w+;)")
_BALANCED = re.compile(r"[^()]*+(?:\([^()]*+\)[^()]*+)*+")
_MASKED_EMAIL = "/cdn-cgi/l/email-protection#"
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src", "data-srcset", "srcset")


def resolve(base: str, reference: str) -> str | None:
    """The absolute URL, as a browser makes it."""
    try:
        return join_url(base, reference)
    except ValueError:
        return None


def unmask_email(masked: str) -> str | None:
    """Cloudflare hides all that looks like an address, `tides@2.4.1` too, as hex bytes XORed with the first."""
    try:
        key, *rest = bytes.fromhex(masked)
        text = bytes(byte ^ key for byte in rest).decode()
    except ValueError:
        return None
    return text if text.isprintable() else None


class Links:
    def __init__(self, url: str, base: str | None) -> None:
        self._page = (resolve(url, "") or _NO_BASE).partition("#")[0]
        declared = resolve(self._page, base) if base and len(base) <= _MAX_URL else None
        self.base = declared if declared and declared.startswith(_SCHEMES[:2]) else self._page
        self._local = ("#", f"{self._page}#")
        self._origin = "/".join(self.base.split("/", 3)[:3])

    def is_local(self, href: str) -> bool:
        """Whether a link only moves about this page. An app's route, such as `#/guide`, leads to another."""
        return href.startswith(self._local) and not _ROUTE.match(href.partition("#")[2])

    def is_on_site(self, href: str) -> bool:
        """Whether a link leads to another page of this host, or of one under it."""
        there, here = (url.partition("//")[2].partition("/")[0] for url in (resolve(self.base, href) or "", self._page))
        return not self.is_local(href) and f".{there}".endswith(f".{here.removeprefix('www.')}")

    def target(self, href: str) -> str | None:
        """A Markdown link destination, if the reference leads to another document."""
        if not href or len(href) > _MAX_URL or self.is_local(href):
            return None
        if _MASKED_EMAIL in href and (address := unmask_email(href.partition("#")[2])):
            href = f"mailto:{address}"
        if plain := _PLAIN.fullmatch(href):
            url: str | None = href if plain["origin"] else self._origin + href
        else:
            url = resolve(self.base, href)
        if not url or not url.startswith(_SCHEMES) or url.startswith(_NO_BASE) or self.is_local(url):
            return None
        if (plain and plain["origin"]) or not _AWKWARD.search(url):
            return url
        spared = "()" if _BALANCED.fullmatch(url) else ""
        return _AWKWARD.sub(lambda found: found[0] if found[0] in spared else _quote(found[0]), url)

    def image(self, element: Element) -> str | None:
        """The picture itself, rather than the placeholder that a script replaces."""
        for name in _LAZY_SOURCES:
            source = element.get(name, "").strip()
            if url := self.target(source.partition(" ")[0].rstrip(",") if name.endswith("set") else source):
                return url
        return None


def _quote(character: str) -> str:
    return "&amp;" if character == "&" else f"%{ord(character):02X}"
