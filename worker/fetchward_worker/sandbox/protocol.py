"""What crosses the socket between a worker and a parser: frames of a JSON head and a body."""

import struct
from collections.abc import Callable
from typing import Annotated, TypeVar

import msgspec

from fetchward_policy import PARSER_REASONS
from fetchward_worker.conversion import Extraction, Line, Source

READY = b"\x06"  # A parser's first byte, sent once it is confined.
MAX_HEAD = 2**24
_SIZES = struct.Struct("!II")

Data = TypeVar("Data", bytes, bytearray)


class AskRobots(msgspec.Struct, tag=True):
    url: str
    agent: str


class Probe(msgspec.Struct, tag=True):
    """Try what the confinement forbids, and list what worked."""


class Allowed(msgspec.Struct, tag=True):
    allowed: bool


class Probed(msgspec.Struct, tag=True):
    escapes: list[Line]


class Failed(msgspec.Struct, tag=True):
    """A parser picks among our reasons. None of its own words reach a model."""

    reason: str
    cause: Annotated[str, msgspec.Meta(pattern=r"\A\w{0,60}\Z")] = ""  # An exception's class, for the log.

    def __post_init__(self) -> None:
        if self.reason not in {reason.name for reason in PARSER_REASONS}:
            raise ValueError("the reason is not a parser's to choose")


Task = Source | AskRobots | Probe
Reply = Extraction | Allowed | Probed | Failed  # An extraction's text travels as the frame's body.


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
