"""The confined side: the only process that looks inside a page. It can compute, and answer on one socket."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO

import msgspec

from fetchward_policy import FetchError, Reason
from fetchward_worker.conversion import Source
from fetchward_worker.extract import convert
from fetchward_worker.extract.robots import robots_allow
from fetchward_worker.sandbox import protocol
from fetchward_worker.sandbox.seccomp import Filter

_TASKS: msgspec.json.Decoder[protocol.Task] = msgspec.json.Decoder(protocol.Task)
_FORBIDDEN: dict[str, Callable[[], object]] = {
    "open a file": lambda: os.open("/", os.O_RDONLY),
    "open a socket": socket.socket,
    "signal a process": lambda: os.kill(0, 0),
    "start a process": lambda: os.fork() or os._exit(0),
}


def serve(descriptor: int, confinement: Filter) -> None:
    """Confines this process, and only then reads. Returns when the worker hangs up."""
    with open(descriptor, "rb") as incoming, open(descriptor, "wb", closefd=False) as outgoing:
        try:
            confinement.load()
        except OSError as error:
            os.write(2, f"the kernel refused its seccomp filter: {error}\n".encode())
            raise
        os.close(2)  # Or a page could write to the log.
        outgoing.write(protocol.READY)
        outgoing.flush()
        while incoming.peek(1):
            _answer(incoming, outgoing)


def _answer(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    head, body = protocol.read_frame(incoming.read, max_body=2**32)
    try:
        reply, text = _perform(_TASKS.decode(head), body)
    except FetchError as error:
        reply, text = protocol.Failed((error.reason or Reason.PARSER_DIED).name), b""
    except Exception as error:  # Its message could quote the page.
        reply, text = protocol.Failed("PARSER_DIED", type(error).__name__), b""
    outgoing.write(protocol.frame_start(reply, len(text)))
    outgoing.write(text)
    outgoing.flush()


def _perform(task: protocol.Task, body: bytes) -> tuple[protocol.Reply, bytes]:
    match task:
        case Source():
            found = convert(body, task)
            return msgspec.structs.replace(found, text=""), found.text.encode()
        case protocol.AskRobots():
            return protocol.Allowed(robots_allow(body, task.url, task.agent)), b""
        case protocol.Probe():
            return protocol.Probed([name for name, attempt in _FORBIDDEN.items() if _works(attempt)]), b""


def _works(attempt: Callable[[], object]) -> bool:
    with suppress(PermissionError):
        attempt()
        return True
    return False
