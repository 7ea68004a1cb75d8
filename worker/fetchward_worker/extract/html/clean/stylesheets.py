"""What the simple rules of a page's <style> elements hide."""

import re
from collections.abc import Iterator

from fetchward_worker.extract.html.clean.styles import COMMENT, Verdict, verdict
from fetchward_worker.extract.html.tree import Element

_MAY_HIDE = re.compile(
    r":\s*(?:none(?:(?<=display:none)|(?<=display: none)|(?<=display : none))|hidden(?<!overflow:hidden)|-\d{3}"
    r"|transparent(?:(?<=[{;]color:transparent)|(?<=[{;\s]color: transparent))|rect\("
    r"|1px(?:(?<=font-size:1px)|(?<=font-size: 1px))"
    r"|0(?:(?<=size:0)|(?<=size: 0)|(?<=opacity:0)|(?<=opacity: 0))(?![.\d]))"
)
_SIMPLE_SELECTOR = re.compile(r"([a-z]*)([.#][\w-]+)")
_REST_OF_RULE = re.compile(r"(?![\w-])[^{}]{0,300}+\{([^}]{0,2000})")
_SHOWS = re.compile(r"display:(?! ?none)|visibility: ?visible|opacity: ?1|animation|font-size: ?[1-9]|left: ?\d")
_MAX_LOOKUPS = 100  # Each reads the whole sheet.


class Stylesheet:
    """The classes and ids that a page hides outright: on every screen, and in every state."""

    def __init__(self, styles: list[Element], links: Iterator[Element]) -> None:
        css = "".join(each.text or "" for each in styles if _applies(each))
        self._css = COMMENT.sub("", css) if "/*" in css else css
        self.exists = bool(self._css) or any("stylesheet" in link.get("rel", "") for link in links)
        self._rules: dict[tuple[str, str], list[str]] = {}  # By tag, which may be empty, and name.
        for selectors, body in self._candidate_rules():
            for selector in selectors.rpartition(";")[2].split(","):
                if simple := _SIMPLE_SELECTOR.fullmatch(selector.strip()):
                    self._rules.setdefault((simple[1], simple[2]), []).append(body)
        self.classes = {name[1:] for _, name in self._rules if name[0] == "."}
        self.ids = {name[1:] for _, name in self._rules if name[0] == "#"}
        self._verdicts: dict[tuple[str, str], Verdict | None] = {}

    def _candidate_rules(self) -> Iterator[tuple[str, str]]:
        """The rules outside any @-block that may hide. Most pages have too much CSS to read every rule."""
        css, done, depth = self._css, 0, 0
        while (found := _MAY_HIDE.search(css, done)) and (end := css.find("}", found.end())) >= 0:
            brace = css.rfind("{", done, found.start())
            depth += css.count("{", done, end + 1) - css.count("}", done, end + 1)
            if brace >= 0 and depth <= 0:
                yield css[max(css.rfind("}", done, brace) + 1, done) : brace], css[brace + 1 : end][:2000]
            done = end + 1

    def hides(self, element: Element, name: str) -> bool:
        """Whether an element is hidden by way of its `.class` or `#id`."""
        for key in filter(self._rules.__contains__, [("", name), (str(element.tag), name)]):
            if key not in self._verdicts:
                self._verdicts[key] = None if self._is_shown(key) else verdict(";".join(self._rules[key][-3:]))
            found = self._verdicts[key]
            # Any other rule could undo inherited hiding in a descendant, so it counts only on running text.
            if found and (
                found.removed or (any(found.inherited.values()) and (element.tag == "p" or not len(element)))
            ):
                return True
        return False

    def _is_shown(self, key: tuple[str, str]) -> bool:
        """Whether another rule might show it again."""
        if len(self._verdicts) > _MAX_LOOKUPS:
            return False
        css, name, hiding = self._css, key[1], self._rules[key]
        at = css.find(name)
        for _ in range(_MAX_LOOKUPS):
            if at < 0:
                break
            rule = _REST_OF_RULE.match(css, at + len(name))
            if rule and _SHOWS.search(rule[1]) and rule[1] not in hiding[-3:]:
                return True
            at = css.find(name, at + 1)
        return False


def _applies(style: Element) -> bool:
    parent = style.getparent()
    inert = parent is not None and parent.tag in ("noscript", "template")
    return not inert and style.get("media", "") in ("", "all", "screen")
