"""Keeps some `fetchward` commands running, and ends them in order. None outlives this process, however it ends."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby

from fetchward_worker.errors import StartupError

_PR_SET_PDEATHSIG = 1
_TICK, _RESTART_AFTER, _START_WITHIN = 0.1, 1, 60


class StoppedError(Exception):
    """A signal asked for the end."""


class Supervisor:
    """For the main thread of a process that has no other."""

    def __init__(self) -> None:
        self._children: list[_Child] = []
        self._signals = 0
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:  # As nohup leaves it.
                signal.signal(number, self._count_signal)

    def start(self, words: Sequence[object], environment: Mapping[str, str]) -> None:
        self._children.append(_Child(list(map(str, words)), environment))

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Restarts nothing: a command that cannot start would only fail again."""
        give_up = time.monotonic() + _START_WITHIN
        while not is_ready():
            for child in self._children:
                if child.process.poll() is not None:
                    raise StartupError(f"`fetchward {child.words[0]}` could not start. Its message is above.")
            if time.monotonic() > give_up:
                raise StartupError(f"the pool did not start within {_START_WITHIN} s")
            self._sleep(_TICK)

    def keep_running(self) -> None:
        while True:
            self._sleep(_RESTART_AFTER)
            for child in self._children:
                if (status := child.process.poll()) is not None:
                    print(f"`fetchward {child.words[0]}` ended with status {status}. Restarting it.", file=sys.stderr)
                    child.process = child.spawn()

    def close(self) -> None:
        """Ends commands in the reverse of their start, as each needs the earlier ones to drain.

        A second signal cuts the wait short.
        """
        for _, children in groupby(reversed(self._children), key=lambda child: child.words[0]):
            group = list(children)
            for child in group:
                child.process.terminate()
            for child in group:
                while child.process.poll() is None:
                    if self._signals > 1:
                        child.process.kill()
                    with suppress(subprocess.TimeoutExpired):
                        child.process.wait(_TICK)

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _sleep(self, seconds: float) -> None:
        for _ in range(round(seconds / _TICK)):
            time.sleep(_TICK)
            if self._signals:
                raise StoppedError


class _Child:
    def __init__(self, words: list[str], environment: Mapping[str, str]) -> None:
        self.words, self._environment = words, environment
        self.process = self.spawn()

    def spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "fetchward_worker", *self.words],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,  # Standard output holds only the URLs.
            start_new_session=True,  # Or Ctrl-C would stop Redis before the workers have drained.
            preexec_fn=partial(_die_with, os.getpid()),
        )


def _die_with(parent: int) -> None:
    if ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)) or os.getppid() != parent:
        os._exit(1)
