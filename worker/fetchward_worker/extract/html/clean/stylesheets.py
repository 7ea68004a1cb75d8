"""What a page's own <style> elements hide, and how they lay out and colour its text.

Most pages have too much CSS to parse, so patterns find the few rules that matter.
"""

import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from fetchward_worker.extract.html.clean.selectors import Matcher, Selector, names_of, parse_selector
from fetchward_worker.extract.html.clean.styles import COMMENT, Verdict, declarations, verdict
from fetchward_worker.extract.html.tree import Element, text_of, words

_MAY_HIDE = re.compile(
    r":\s*(?:none(?:(?<=display:none)|(?<=display: none)|(?<=display : none))|hidden(?<!overflow:hidden)|-\d{3}"
    r"|transparent(?:(?<=[{;]color:transparent)|(?<=[{;\s]color: transparent))|rect\("
    r"|1px(?:(?<=font-size:1px)|(?<=font-size: 1px))"
    r"|0(?:(?<=size:0)|(?<=size: 0)|(?<=opacity:0)|(?<=opacity: 0))(?![.\d]))"
)
_MAY_SHOW = re.compile(r"display:(?! ?none)|visib|opacity|animation|font|left|top|clip|color|position|indent|height")
_MAY_STYLE = re.compile(r"color|background|flex|grid|list-style|white-space|line-through")
_COPIED_PROPERTIES = words(
    "background background-clip background-color background-image color display font-family list-style "
    "list-style-type position text-decoration text-shadow white-space"
)
_ON_EVERY_SCREEN = re.compile(r"@(?:layer[\w\s.-]*+|media\s++(?:only\s++)?(?:screen|all)\s*+)\{")
# A state that a click or a script ends, a part that has no text, or what the markup already says.
_PASSING_STATE = re.compile(
    r"::|:(?:after|before|checked|empty|hover|focus|target)(?<!:not\(:focus)(?<!:not\(:hover)|cloak|\[(?:hidden|type)"
    r"|:not\([^)]*?(?:active|current|defined|expanded|\.in\b|loaded|open|ready|selected|show|visible)"
    r"|(?:accordion|closed|collaps|faq|loading|no-?js|toggle)[\w-]*+[\s.>]|wire\\:"
    r"|\[data-(?:aos|sal|animat)|\.wow\b"  # These fade in as the reader scrolls.
    r"|\[slot|(?:^|[\s>])[a-z]++-[a-z-]++(?:$|[\s>])"  # Web components, until they are defined.
)
_NAME = re.compile(r"[.#][a-zA-Z_-][\w-]*+(?!\\)")
_ARGUMENTS = re.compile(r"\([^()]*+\)|\[[^][]*+\]")
_LIST_ITEM = re.compile(r"(?:[^,(]|\([^()]*+\))++")
_COUNTS_SIBLINGS = re.compile(r"[+~]|-child")
_REST_OF_RULE = re.compile(r"(?![\w-])([^{},]{0,300}+)[^{}]{0,2000}+\{([^}]{0,2000})")
_MAX_BODY = 2000
_FEW_ELEMENTS = 10
_MAX_OTHER_NAMES = 5
_MAX_RULES = 5000
_MAX_LOOKUPS = 100  # Each reads all of the CSS.
_SMALL, _SMALL_IF_ALONE = 3000, 30_000  # Characters of CSS that are read for more than hiding.


@dataclass(slots=True)
class _Rule:
    selector: str
    body: str
    place: int


class Stylesheet:
    def __init__(self, styles: list[Element], links: Iterator[Element]) -> None:
        css = "".join(each.text or "" for each in styles if _applies(each))
        self._css = css = COMMENT.sub("", css) if "/*" in css else css
        is_alone = not any("stylesheet" in link.get("rel", "") for link in links) and "@import" not in css
        is_small = len(css) <= (_SMALL_IF_ALONE if is_alone else _SMALL)
        # Whether every background on the page is known.
        self.is_complete = is_alone and is_small and not _may_have_other_backgrounds(css)
        self._hiding = list(self._rules(_MAY_HIDE))
        self._styling = list(self._rules(_MAY_STYLE)) if is_small else []
        selectors = " ".join([rule.selector for rule in (*self._hiding, *self._styling)])
        names = set(_NAME.findall(selectors))
        self.classes = {name[1:] for name in names if name[0] == "."}
        self.ids = {name[1:] for name in names if name[0] == "#"}
        self.counts_siblings = bool(_COUNTS_SIBLINGS.search(selectors))
        self._mentions: dict[str, list[_Rule]] = {}
        self._parsed, self._verdict = cache(parse_selector), cache(verdict)

    def _rules(self, sought: re.Pattern[str]) -> Iterator[_Rule]:
        """The rules that hold on every screen and have such a declaration."""
        css, done, depth, condition = self._css, 0, 0, 0
        for _ in range(_MAX_RULES):
            if not (found := sought.search(css, done)) or (end := css.find("}", found.end())) < 0:
                return
            brace = css.rfind("{", done, end)
            depth += css.count("{", done, end + 1) - css.count("}", done, end + 1)
            condition = max(condition, css.rfind("@", done, end))
            if brace >= 0 and (depth <= 0 or (depth == 1 and _ON_EVERY_SCREEN.match(css, condition, condition + 80))):
                selectors = css[done:brace].rpartition("}")[2].rpartition("{")[2].rpartition(";")[2]
                yield _Rule(selectors, css[brace + 1 : end][:_MAX_BODY], brace)
            done = end + 1

    def _matches(
        self, rules: list[_Rule], root: Element, named: Mapping[str, list[Element]]
    ) -> Iterator[tuple[Element, _Rule, Selector]]:
        matcher, left = Matcher(root, named), _MAX_RULES
        for rule in rules:
            for text in _LIST_ITEM.findall(rule.selector) if "(" in rule.selector else rule.selector.split(","):
                needed = _NAME.findall(_ARGUMENTS.sub("", text) if "(" in text or "[" in text else text)
                if not all(map(named.__contains__, needed)) or _PASSING_STATE.search(text := text.strip()):
                    continue
                if (left := left - 1) > 0 and (selector := self._parsed(text)):
                    yield from ((element, rule, selector) for element in matcher.select(selector))

    def hidden(self, root: Element, named: Mapping[str, list[Element]], known: Container[Element]) -> set[Element]:
        """What is hidden outright: on every screen, and in every state. `named` has the elements of each name."""
        hidden: set[Element] = set()
        verdicts: dict[tuple[object, ...], bool] = {}
        for element, rule, selector in self._matches(self._hiding, root, named):
            if element in hidden or element in known or not _has_content(element):
                continue
            # Pages repeat their elements, and the verdict is the same for all that look alike.
            look = (
                rule.place,
                id(selector),
                element.tag,
                len(element) > 0,
                *map(element.get, ("class", "id", "style")),
            )
            if look not in verdicts:
                own = self._verdict(f"{rule.body};{element.get('style', '')[:_MAX_BODY]}")
                verdicts[look] = _hides(own, element) and not self._may_be_shown(element, rule, selector)
            if verdicts[look]:
                hidden.add(element)
        return hidden

    def _may_be_shown(self, element: Element, hiding: _Rule, selector: Selector) -> bool:
        """Whether a stronger rule undoes this one, now or once a class is added somewhere."""
        keys = next((each.names for each in reversed(selector.compounds) if each.names), {str(element.tag)})
        own = names_of(element)
        others = [] if "!important" in hiding.body else sorted(own - keys)[:_MAX_OTHER_NAMES]
        for name in (*sorted(keys), *others):
            for rule in self._rules_that_mention(name):
                undoes = "animation" in rule.body or not _hides(self._verdict(f"{hiding.body};{rule.body}"), element)
                if (
                    not undoes
                    or not (other := self._parsed(rule.selector))
                    or other.subject.tag not in ("*", element.tag)
                ):
                    continue
                if not other.subject.names:
                    is_about_it = not selector.subject.names
                elif name in keys:  # Such as `.panel.open`, whose other class a click would add.
                    is_about_it = not own.isdisjoint(other.subject.names)
                else:
                    is_about_it = own >= other.subject.names
                is_stronger = (other.specificity, rule.place) > (selector.specificity, hiding.place)
                if is_about_it and (is_stronger or "!important" in rule.body):
                    return True
        return False

    def _rules_that_mention(self, name: str) -> list[_Rule]:
        """Those that may show something, under any condition."""
        if name not in self._mentions and len(self._mentions) < _MAX_LOOKUPS:
            css, at = self._css, -1
            self._mentions[name] = rules = []
            for _ in range(_MAX_LOOKUPS):
                if (at := css.find(name, at + 1)) < 0:
                    break
                if (rest := _REST_OF_RULE.match(css, at + len(name))) and _MAY_SHOW.search(rest[2]):
                    start = css[max(at - 300, 0) : at].rpartition("}")[2].rpartition("{")[2].rpartition(",")[2]
                    rules.append(_Rule(f"{start}{name}{rest[1]}".strip(), rest[2], rest.start(2) - 1))
        return self._mentions.get(name, [])

    def copy_to_elements(self, root: Element, named: Mapping[str, list[Element]]) -> list[Element]:
        """Put the colours and layout that small stylesheets give into `style` attributes, and say whose."""
        found: dict[Element, list[tuple[tuple[int, int, int], int, str]]] = {}
        copied = cache(_copied_declarations)
        for element, rule, selector in self._matches(self._styling, root, named):
            found.setdefault(element, []).append((selector.specificity, rule.place, copied(rule.body)))
        for element, rules in found.items():
            style = ";".join([*(body for *_, body in sorted(rules)[-10:]), *element.get("style", "").splitlines()])
            if style.isprintable():
                element.set("style", style)
        return list(found)


def _may_have_other_backgrounds(css: str) -> bool:
    return "color-scheme" in css or ("background" in css and any(part in css for part in ("@", ":before", ":after")))


def _has_content(element: Element) -> bool:
    parts = list(islice(element.iter(), _FEW_ELEMENTS))
    return (
        len(parts) == _FEW_ELEMENTS
        or any(each.tag in ("iframe", "img") for each in parts)
        or bool(text_of(element).strip())
    )


def _hides(found: Verdict, element: Element) -> bool:
    """Any other rule could undo inherited hiding in a descendant, so that counts only on running text."""
    return found.removed or (any(found.inherited.values()) and (element.tag == "p" or not len(element)))


def _copied_declarations(body: str) -> str:
    return ";".join(f"{name}:{value}" for name, value in declarations(body).items() if name in _COPIED_PROPERTIES)[:300]


def _applies(style: Element) -> bool:
    parent = style.getparent()
    inert = parent is not None and parent.tag in ("noscript", "template")
    return not inert and style.get("media", "") in ("", "all", "screen")
