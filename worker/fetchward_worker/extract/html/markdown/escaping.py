"""Page text stays text: a backslash goes wherever CommonMark would see markup, and nowhere else.

In what these functions read, a NUL stands for markup that is added later and may turn out to be nothing.
"""

import re

_PUNCTUATION = r"!-/:-@\[-`{-~"
_MAY_BE_MARKUP = re.compile(r"[\\`*_<&~\]]")
# TeX that the page leaves for a script to draw. Its backslashes and underscores must reach the model unchanged.
_TEX = (
    r"\$\$[^$\0]++\$\$"
    r"|\$(?=[^$\0]*?(?:\\[a-zA-Z]|[_^]\{))[^$\0\s][^$\0]*+\$"
    r"|\\\((?:[^\\\0]|\\[^()\0])++\\\)"
    r"|\\\[(?:[^\\\0]|\\[^][\0])++\\\]"
)
_MARKUP = re.compile(
    rf"{_TEX}"
    rf"|\\(?=[{_PUNCTUATION}]| ?\0|$)"
    r"|`"
    r"|<(?=[^\s=\d]|[^\s<>@\0]*+[@\0])"  # A tag or an autolink.
    r"|&(?=\0*+[#\w][\w\0]{0,40};)"
    r"|\((?<=\]\()"
    r"|~(?:(?=~| ?\0)|(?<=[~\0]~)|(?<=\0 ~))"
    r"|\*\**+|__*+"
)
_UNDERSCORE_OPENS = re.compile(r"(?<!\w)_++(?!\s|$)")
_UNDERSCORE_CLOSES = re.compile(r"(?<=[^\s_])_++(?!\w)")
_TEX_HAZARD = re.compile(r"<(?=[^\s=])|\](?=\()|\\?`")
_BRACKET = re.compile(r"\\.|[][]")
_PAIRED_BRACKETS = re.compile(r"[^][\\]*+(?:\[[^][\\]*+\][^][\\]*+)*+")
_BLOCK_START = re.compile(
    r"#{1,6}(?: |$)|>|[-+*](?: |$)|\d{1,9}(?=[.)](?: |$))|=+$|[|: ]*+-[-|: ]*+$|(?:_ *+){3,}+$|(?:\* *+){3,}+$"
    r"|\[(?:[^]\\]|\\.)*+(?:\]:|\\?$)"
)


def escape_inline(text: str) -> str:
    """Escape one paragraph."""
    if not _MAY_BE_MARKUP.search(text):
        return text
    stars_pair = text.count("*") > 1 or "\0" in text
    opener = "_" in text and _UNDERSCORE_OPENS.search(text)
    underscores_pair = bool(opener and _UNDERSCORE_CLOSES.search(text, opener.end()))

    def escape(found: re.Match[str]) -> str:
        run, (start, end) = found[0], found.span()
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        alone = before == after == " " and "\0" not in text[max(start - 2, 0) : end + 2]
        if len(run) > 1 and run[0] in "$\\":
            return escape_tex(run)
        if run[0] == "*":
            harmless = not stars_pair or alone
        elif run[0] == "_":
            harmless = not underscores_pair or alone or (before.isalnum() and after.isalnum())
        else:
            harmless = False
        return run if harmless else f"\\{run[0]}" * len(run)

    return _MARKUP.sub(escape, text)


def escape_tex(tex: str) -> str:
    """TeX ignores spaces, so a space is enough to keep it from holding a tag or a link."""
    return _TEX_HAZARD.sub(lambda found: "'" if found[0].endswith("`") else f"{found[0]} ", tex)


def escape_label(text: str) -> str:
    """Escape further what goes between a link's brackets."""
    if not ("[" in text or "]" in text) or _PAIRED_BRACKETS.fullmatch(text):
        return text
    return _BRACKET.sub(lambda found: found[0] if len(found[0]) == 2 else f"\\{found[0]}", text)


def escape_line(line: str) -> str:
    """Escape a finished line that would otherwise start a heading, a quote, a list, a table or a definition."""
    if line[:1].isalpha() or not (found := _BLOCK_START.match(line)):
        return line
    at = found.end() if line[0].isdigit() else 0
    return f"{line[:at]}\\{line[at:]}"
