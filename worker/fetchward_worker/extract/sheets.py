"""What the simple rules of a page's <style> elements hide."""

import re
from collections.abc import Iterator

from fetchward_worker.extract.styles import COMMENT, verdict
from fetchward_worker.extract.tree import Element

_MAY_HIDE = re.compile(
    r":\s*(?:none(?<=display:none)|none(?<=display: none)|hidden(?<!overflow:hidden)|-\d{3}"
    r"|0(?:(?<=size:0)|(?<=size: 0)|(?<=opacity:0)|(?<=opacity: 0))(?![.\d]))"
)
_SIMPLE_SELECTOR = re.compile(r"\s*([a-z]*)([.#][\w-]+)\s*")
_MAX_LOOKUPS = 100


class Sheet:
    """The classes and ids that a style sheet hides outright: on every screen, and in every state."""

    def __init__(self, root: Element) -> None:
        self._css = COMMENT.sub("", "".join(each.text or "" for each in root.iter("style") if _applies(each)))
        self._lookups = 0
        self._rules: dict[str, list[str]] = {}
        for selectors, body in self._suspect_rules():
            for selector in selectors.rpartition(";")[2].split(","):
                if simple := _SIMPLE_SELECTOR.fullmatch(selector):
                    self._rules.setdefault(simple[2], []).append(body)
        self.classes = {name[1:] for name in self._rules if name[0] == "."}
        self.ids = {name[1:] for name in self._rules if name[0] == "#"}
        self._verdicts: dict[str, bool] = {}

    def _suspect_rules(self) -> Iterator[tuple[str, str]]:
        """The rules outside any @-block that may hide. Most pages have too much CSS to read every rule."""
        css, done, depth = self._css, 0, 0
        while (found := _MAY_HIDE.search(css, done)) and (end := css.find("}", found.end())) >= 0:
            brace = css.rfind("{", done, found.start())
            depth += css.count("{", done, end + 1) - css.count("}", done, end + 1)
            if brace >= 0 and depth <= 0:
                yield css[max(css.rfind("}", done, brace) + 1, done) : brace], css[brace + 1 : end][:2000]
            done = end + 1

    def hides(self, name: str) -> bool:
        """Whether a `.class` or an `#id` is hidden, with no other rule that might show it again."""
        if name not in self._verdicts:
            removed, veils = verdict(";".join(self._rules.get(name, ())))
            self._verdicts[name] = (removed or any(veils.values())) and not self._is_shown(name)
        return self._verdicts[name]

    def _is_shown(self, name: str) -> bool:
        self._lookups += 1
        if self._lookups > _MAX_LOOKUPS:  # Each one reads the whole sheet.
            return False
        shows = r"display:(?! ?none)|visibility: ?visible|opacity: ?1|animation|font-size: ?[1-9]|left: ?\d"
        rules = re.finditer(rf"{re.escape(name)}(?![\w-])[^{{}}]{{0,300}}+\{{([^}}]{{0,500}})", self._css)
        hiding = {body[:500] for body in self._rules[name]}
        return any(rule[1] not in hiding and re.search(shows, rule[1]) for rule in rules)


def _applies(style: Element) -> bool:
    parent = style.getparent()
    inert = parent is not None and parent.tag in ("noscript", "template")
    return not inert and style.get("media", "") in ("", "all", "screen")
