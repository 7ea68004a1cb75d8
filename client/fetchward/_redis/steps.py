"""Talking to Redis without the I/O.

Each operation is a generator that yields steps. `Client` and `AsyncClient` carry the steps out, send back what
Redis answered or throw in its error, and differ in nothing else.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
Command = tuple[str | bytes | float, ...]


@dataclass(frozen=True)
class Send:
    """Run these commands in one round trip. Gives their replies."""

    commands: Sequence[Command]
    atomic: bool = False


@dataclass(frozen=True)
class Listen:
    """Wait this long at most for awaited jobs to end. Gives their ids."""

    seconds: float


@dataclass(frozen=True)
class Sleep:
    seconds: float


Steps = Generator[Send | Listen | Sleep, Any, T]
