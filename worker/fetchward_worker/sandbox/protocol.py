"""What crosses the socket between a worker and a parser: frames of a JSON head and a body."""

import struct
from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

import msgspec

from fetchward.page import Extraction

READY = b"\x06"  # A parser's first byte, sent once it is confined.
MAX_HEAD = 2**19
_SIZES = struct.Struct("!II")

Data = TypeVar("Data", bytes, bytearray)
Line = Annotated[str, msgspec.Meta(max_length=1000, pattern=r"\A[^\x00-\x1f]*\Z")]


class Convert(msgspec.Struct, tag=True):
    content_type: str
    url: str
    raw: bool
    format: str
    cut: bool


class AskRobots(msgspec.Struct, tag=True):
    url: str
    agent: str


class Probe(msgspec.Struct, tag=True):
    """Try what the confinement forbids, and list what worked."""


class Converted(msgspec.Struct, tag=True):
    """The frame's body is the text."""

    mode: Extraction
    title: Line | None
    refresh: str | None


class Allowed(msgspec.Struct, tag=True):
    allowed: bool


class Probed(msgspec.Struct, tag=True):
    escapes: list[Line]


class Failed(msgspec.Struct, tag=True):
    """A parser picks among our reasons. None of its own words reach a model."""

    reason: Literal["PARSER_DIED", "TOO_COMPLEX", "PDF_LOCKED", "PDF_BROKEN", "PDF_SCAN"]
    cause: Annotated[str, msgspec.Meta(pattern=r"\A\w{0,60}\Z")] = ""  # An exception's class, for the log.


Task = Convert | AskRobots | Probe
Reply = Converted | Allowed | Probed | Failed


def frame_start(head: Task | Reply, body_size: int) -> bytes:
    """All of a frame but its body, which is sent without a copy."""
    encoded = msgspec.json.encode(head)
    return _SIZES.pack(len(encoded), body_size) + encoded


def read_frame(read: Callable[[int], Data], max_body: int) -> tuple[Data, Data]:
    """A frame's head and body. `read` gives exactly so many bytes, or raises."""
    head_size, body_size = _SIZES.unpack(read(_SIZES.size))
    if head_size > MAX_HEAD or body_size > max_body:
        raise ValueError("the frame is over its cap")
    return read(head_size), read(body_size)
