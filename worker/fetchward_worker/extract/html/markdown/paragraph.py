"""One paragraph at a time: text, emphasis, links and code spans."""

import re
from dataclasses import dataclass
from operator import attrgetter

from fetchward_worker.extract.characters import one_line
from fetchward_worker.extract.html.markdown.escaping import escape_inline, escape_label, escape_tex

_EMPHASIS = {"b": "**", "i": "*", "s": "~~"}
_BACKTICKS = re.compile(r"`+")
_SCRIPTS = {"sup": "^", "sub": "_"}
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|er|re|e|[^\w]+|\\?\[.*")  # Ordinals, ® and †, footnote marks.
_KIND = attrgetter("kind")
_MAX_JOINED = 1000
_ONE_TERM = re.compile(r"[-−+]?\w+")


@dataclass(slots=True)
class Span:
    """A link (a), emphasis (b, i, s), sup or sub, from `open` to `close`."""

    kind: str
    url: str | None = None


@dataclass(slots=True)
class Atom:
    """A code span, a formula, an image or a line break."""

    kind: str
    text: str = ""
    url: str | None = None


class Paragraph:
    """Collects text. Markup waits behind a NUL, which no page text holds, until the text is escaped as a whole."""

    def __init__(self, plain: bool) -> None:
        self.pieces: list[str] = []
        self.spans: list[Span] = []  # Those still open, one of a kind at most.
        self._marks: list[Span | Atom | None] = []  # None closes the latest span.
        self._carried: list[Span] = []  # Those that an earlier paragraph left open.
        self._closed = ""  # The kind of the span that ended last.
        self._plain = plain

    def open(self, span: Span) -> bool:
        """Start a span, unless it would add nothing."""
        if (self._plain and span.kind not in _SCRIPTS) or (self.spans and span.kind in map(_KIND, self.spans)):
            return False
        self.spans.append(span)
        if span.kind in _EMPHASIS and self._follows(span.kind):  # **a****b** is not two bold words.
            self.pieces.pop()
            self._marks.pop()
            self._closed = ""
        elif self.pieces:
            self.add(span)
        else:
            self._carried.append(span)
        return True

    def close(self) -> None:
        self._closed = self.spans.pop().kind
        if self.pieces:
            self.add(None)
        else:
            self._carried.pop()

    def _follows(self, kind: str) -> bool:
        return self.pieces[-1:] == ["\0"] and self._marks[-1] is None and self._closed == kind

    def ends_with_break(self) -> bool:
        last = self._marks[-1] if "".join(self.pieces[-2:]).rstrip().endswith("\0") else None
        return isinstance(last, Atom) and last.kind == "br"

    def add_code(self, text: str) -> None:
        if text[:1].isspace():
            self.pieces.append(" ")
        if line := one_line(text):
            last = self._marks[-1] if self.pieces[-1:] == ["\0"] else None
            if isinstance(last, Atom) and last.kind == "code" and len(last.text) < _MAX_JOINED:
                last.text += line  # `a``b` is not two spans.
            else:
                self.add(Atom("code", line))
            if text[-1].isspace():
                self.pieces.append(" ")

    def add(self, mark: Span | Atom | None) -> None:
        self.pieces.append("\0")
        self._marks.append(mark)

    def take(self, title: list[str] | None = None) -> str:
        """The finished text, with a newline for each line break. Open spans go on in the next paragraph.

        The same words without markup are added to `title`.
        """
        text, marks, carried = one_line("".join(self.pieces)), self._marks, self._carried
        self.pieces.clear()
        self._marks, self._carried = [], self.spans.copy()
        if not text:
            return ""
        if carried or self.spans:
            text, marks = "\0" * len(carried) + text + "\0" * len(self.spans), [*carried, *marks]
            marks += [None] * len(self.spans)
        if title is not None:
            title.append(self._fill(text.split("\0"), marks, plain=True) if marks else text)
        if not self._plain:
            text = escape_inline(text)
        return self._fill(text.split("\0"), marks, self._plain).strip() if marks else text

    def _fill(self, runs: list[str], marks: list[Span | Atom | None], plain: bool) -> str:
        """Put the markup between the runs of text."""
        stack: list[tuple[Span, list[str]]] = []
        parts, linked = [runs[0]] if runs[0] else [], False
        append = _append_plain if plain else _append
        for at, mark in enumerate(marks, 1):
            if isinstance(mark, Span):
                stack.append((mark, parts))
                parts, linked = [], linked or (mark.kind == "a" and not plain)
            elif mark is None:
                inner = "".join(parts)
                span, parts = stack.pop()
                linked = linked and span.kind != "a"
                # A span that follows may come to nothing, and leave a letter here.
                after = runs[at][:1] or ("a" if at < len(marks) and isinstance(marks[at], Span) else " ")
                if not plain or span.kind in _SCRIPTS:
                    inner = _wrap(span, inner, parts[-1][-1] if parts else "", after)
                append(parts, inner)
            else:
                append(parts, self._atom(mark, linked, plain))
            if run := runs[at]:
                append(parts, escape_label(run) if linked else run)
        return "".join(parts)

    def _atom(self, atom: Atom, linked: bool, plain: bool) -> str:
        if atom.kind == "br":
            return "\n"
        if plain:
            return atom.text
        if atom.kind == "code":
            return _code_span(atom.text)
        if atom.kind == "math":
            return escape_label(escape_tex(atom.text)) if linked else escape_tex(atom.text)
        alt = escape_label(escape_inline(f"\0{atom.text}\0")[1:-1])
        return f"![{alt}]({atom.url})" if atom.url else f"[image: {alt}]"


def _code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    bar = "`" * (max(map(len, _BACKTICKS.findall(code))) + 1)
    return f"{bar} {code} {bar}"


def _append_plain(parts: list[str], text: str) -> None:
    if text := text.removeprefix(" ") if parts and parts[-1][-1] == " " else text:
        parts.append(text)


def _append(parts: list[str], text: str) -> None:
    """Add a part, so that it makes no new markup with the one before it."""
    if parts and text:
        seam = parts[-1][-1] + text[0]
        if seam == "  ":
            text = text[1:]
        elif seam == "![":
            parts[-1] = parts[-1][:-1] + "\\!"
        elif seam == "](":
            text = "\\" + text
        elif seam == "``":
            text = " " + text
    if text:
        parts.append(text)


def _wrap(span: Span, inner: str, before: str, after: str) -> str:
    """A span's markup around its text, given the characters on either side."""
    if "\n" in inner and inner != inner.strip("\n "):  # A break at either end belongs outside.
        start, end = len(inner) - len(inner.lstrip("\n ")), len(inner.rstrip("\n "))
        return inner if start > end else inner[:start] + _wrap(span, inner[start:end], before, after) + inner[end:]
    if not (text := inner.strip()):
        return inner[:1]
    prefix, suffix = " " if inner[0] == " " else "", " " if inner[-1] == " " else ""
    if span.kind == "a":
        url, span.url = span.url, None  # A link around several paragraphs is written once.
        if url and text == url:
            return f"{prefix}<{url}>{suffix}"
        label = text.replace("\n", " ")
        return f"{prefix}[{label}]({url}){suffix}" if url else inner
    if sign := _SCRIPTS.get(span.kind):
        if _NEEDS_NO_SIGN.fullmatch(text) and (span.kind == "sup" or not text.isalpha()):
            return inner
        return f"{prefix}{sign}{text if _ONE_TERM.fullmatch(text) else f'({text})'}{suffix}"
    # CommonMark sees no emphasis whose edge lies between punctuation and a letter, and would show the stars.
    opens = prefix or before in ("", " ", "\n") or text[0].isalnum() or not before.isalnum()
    closes = suffix or text[-1].isalnum() or not after.isalnum()
    touches = not prefix and before in ("*", "~")
    mark = _EMPHASIS[span.kind]
    return f"{prefix}{mark}{text}{mark}{suffix}" if opens and closes and not touches else inner
