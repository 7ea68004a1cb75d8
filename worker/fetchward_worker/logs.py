"""JSON lines on standard error. A thread of its own writes them, so that a log which nobody reads stops no work.

No path, query string or page text is ever passed in here. That rules out most exceptions' messages too.
"""

import atexit
import json
import os
import queue
import threading
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

_MAX_UNWRITTEN = 10_000
_FLUSH_PATIENCE = 2

lines: Counter[str] = Counter()  # Has the number of `dropped` ones.
_unwritten: queue.SimpleQueue[bytes | threading.Event] = queue.SimpleQueue()
_has_writer = threading.Lock()  # Taken once, by whoever starts it.


def log(event: str, **fields: object) -> None:
    if _unwritten.qsize() >= _MAX_UNWRITTEN:
        lines["dropped"] += 1
        return
    _unwritten.put(json.dumps({"event": event, "time": round(time.time(), 3), **fields}).encode() + b"\n")
    if _has_writer.acquire(blocking=False):
        threading.Thread(target=_write, daemon=True).start()
        atexit.register(flush)


def flush() -> None:
    if _has_writer.locked():
        _unwritten.put(written := threading.Event())
        written.wait(_FLUSH_PATIENCE)


def trace(error: BaseException) -> dict[str, object]:
    frames = traceback.walk_tb(error.__traceback__)
    return {
        "cause": type(error).__name__,
        "at": [f"{Path(frame.f_code.co_filename).name}:{line}" for frame, line in frames],
    }


def _write() -> None:
    while True:
        line = _unwritten.get()
        if isinstance(line, threading.Event):
            line.set()
        else:
            with suppress(OSError):  # One write a line, so that those of several processes never mix.
                os.write(2, line)
