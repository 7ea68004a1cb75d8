"""Characters that a model reads and a person cannot see."""

import re

# Controls, and Unicode's Default_Ignorable_Code_Point. NUL is absent: no parsed text has one, and Paragraph uses it.
_UNSEEN = (
    "\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\ufffe\uffff"
    "\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_RUN = re.compile(f"[{_UNSEEN}][{_UNSEEN}]*")  # Twice as fast to search for as with a `+`.

_EMOJI = "\xa9\xae\u203c-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
_JOINING = "\u0600-\u06ff\u0700-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc"  # Arabic to Mongolian.
_IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_FLAGS = "|".join("".join(chr(0xE0000 + ord(c)) for c in f"gb{land}\x7f") for land in ("eng", "sct", "wls"))

# The runs that change how their neighbours look. Each is too short to carry a message.
_SHAPING = re.compile(
    f"(?<=[{_EMOJI}])(?:\ufe0f?\u200d(?=[{_EMOJI}])|[\ufe0e\ufe0f])"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    f"|(?<=[{_JOINING}])[\u200c\u200d\u180b-\u180f]"
    f"|(?<=[{_IDEOGRAPHS}])[\ufe00-\ufe02\U000e0100-\U000e011f]"
    f"|(?<=\U0001f3f4)(?:{_FLAGS})"
)


def visible(text: str) -> str:
    """The text without its invisible characters, save those that shape an emoji or a letter."""
    return _RUN.sub(_shaping_part, text)


def _shaping_part(run: re.Match[str]) -> str:
    shaping = _SHAPING.match(run.string, run.start())
    return shaping[0] if shaping else ""


def one_line(text: str) -> str:
    """The visible text, with each run of white space as one space."""
    line = text.strip()
    if "  " in line or not line.replace("\0", "").isprintable():  # Of all white space, only the space is printable.
        line = " ".join(line.split())
    elif line.isascii():
        return line
    seen = visible(line)
    return line if len(seen) == len(line) else " ".join(seen.split())
