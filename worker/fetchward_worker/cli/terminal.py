"""Output that may hold a page's words."""

import os
import re
import stat
import sys

import click

# Control characters but tab, form feed and line ends: with these a page could drive the terminal that shows it.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


class Failure(click.ClickException):
    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(inert(message))
        self.exit_code = exit_code  # type: ignore[misc]


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def say(text: str, *, err: bool = False) -> None:
    """Prints a line in UTF-8. Only a file gets it unchanged, since a pipe often ends at a terminal."""
    stream = sys.stderr if err else sys.stdout
    is_file = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    stream.buffer.write((text if is_file else inert(text)).encode(errors="replace") + b"\n")
    stream.buffer.flush()
