"""The DevTools pipe: JSON messages, each ended by NUL. It never blocks on a browser that stops reading or writing."""

import itertools
import os
import re
import select
import threading
from collections import deque
from contextlib import suppress
from typing import Self

import msgspec

from fetchward_worker.browser.messages import Message, decode
from fetchward_worker.browser.process import BrowserError

MAX_MESSAGE = 32 * 2**20  # Bytes. The largest is the snapshot.
MAX_MESSAGES, MAX_BYTES = 50_000, 4 * MAX_MESSAGE  # From one browser.
_HALF_PAIR = re.compile(rb"\\ud(?:[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f]..)")


class MessageReader:
    """Bytes to messages. No I/O."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._messages = self._bytes = 0

    def feed(self, data: bytes) -> list[Message]:
        """The messages that these bytes complete. Raises only `BrowserError`."""
        self._messages, self._bytes = self._messages + data.count(0), self._bytes + len(data)
        if self._messages > MAX_MESSAGES or self._bytes > MAX_BYTES:
            raise BrowserError("sent too much")
        *ends, rest = data.split(b"\0")
        messages = []
        for end in ends:
            self._append(end)
            messages.append(decode(_mended(self._unfinished), Message))
            self._unfinished = bytearray()
        self._append(rest)
        return messages

    def _append(self, part: bytes) -> None:
        if len(self._unfinished) + len(part) > MAX_MESSAGE:
            raise BrowserError("sent too long a message")
        self._unfinished += part


def _mended(message: bytearray) -> bytes | bytearray:
    """A script that shortens a text may cut an emoji in two, and half of a surrogate pair is not valid JSON."""
    if b"\\ud" not in message:
        return message
    # NUL cannot occur, so it stands in for the escaped backslashes, which start no escape.
    return _HALF_PAIR.sub(b"?", message.replace(b"\\\\", b"\0")).replace(b"\0", b"\\\\")


class Pipe:
    """One thread sends and receives. Any thread may `wake` it."""

    def __init__(self, commands: int, replies: int) -> None:
        self._commands, self._replies, self._alarm = commands, replies, os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._reader, self._ids = MessageReader(), itertools.count(1)
        self._unsent: deque[memoryview] = deque()
        self._closed, self._lock = False, threading.Lock()
        os.set_blocking(commands, False)
        os.set_blocking(replies, False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            os.close(self._alarm)

    def send(self, method: str, session: str | None = None, **params: object) -> int:
        """Queues a command, and gives the id that its reply will have."""
        number = next(self._ids)
        command = {"id": number, "method": method, "params": params} | ({"sessionId": session} if session else {})
        self._unsent.append(memoryview(msgspec.json.encode(command) + b"\0"))
        return number

    def receive(self, seconds: float) -> list[Message]:
        """Sends what it can, waits at most so long for something to happen, and gives the messages that came."""
        self._flush()
        poll = select.poll()
        poll.register(self._replies, select.POLLIN)
        poll.register(self._alarm, select.POLLIN)
        if self._unsent:
            poll.register(self._commands, select.POLLOUT)
        ready = dict(poll.poll(max(seconds, 0) * 1000))
        if self._alarm in ready:
            os.eventfd_read(self._alarm)
        with suppress(BlockingIOError):
            if data := os.read(self._replies, 2**16):
                return self._reader.feed(data)
            raise BrowserError("crashed")
        return []

    def wake(self) -> None:
        with self._lock:
            if not self._closed:  # By now the number may be another file's.
                os.eventfd_write(self._alarm, 1)

    def _flush(self) -> None:
        try:
            while self._unsent:
                self._unsent[0] = self._unsent[0][os.write(self._commands, self._unsent[0]) :]
                if not self._unsent[0]:
                    self._unsent.popleft()
        except BlockingIOError:
            pass
        except BrokenPipeError:
            raise BrowserError("crashed") from None
