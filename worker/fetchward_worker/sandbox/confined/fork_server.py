"""The process that forks parsers. It starts from nothing, so a parser inherits no secret, and never sees a page.

Its standard input is a socket from the worker, whose orders are to load a reader, to fork a parser that serves the
descriptor sent along, and to kill a parser. When the worker is gone the fork server ends, and its parsers with it.
"""

import ctypes.util
import gc
import os
import resource
import signal
import socket
import sys
from functools import cache
from importlib import import_module
from typing import NoReturn

from fetchward_worker.extract import preload
from fetchward_worker.sandbox.confined import parser
from fetchward_worker.sandbox.confined.deferred import defer_unused_modules
from fetchward_worker.sandbox.seccomp import Filter

_PR_SET_PDEATHSIG, _M_TOP_PAD = 1, -2
_libc = ctypes.CDLL(None)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A supervisor may signal every process while the worker drains.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, a dead parser's pid could pass to another.
    # pyseccomp would run ldconfig to find its library, which is slow, and which a worker's profile does not allow.
    ctypes.util.find_library = {"seccomp": "libseccomp.so.2"}.get  # type: ignore[assignment]
    try:
        import_module("pyseccomp")
    except (OSError, RuntimeError) as error:
        sys.exit(f"{error}. Install libseccomp (libseccomp2 on Debian)")
    confinement = Filter("parser")
    defer_unused_modules()
    getattr(_libc, "mallopt", lambda *_: None)(_M_TOP_PAD, 2**23)  # Or each page would fault its heap in anew.
    control, fork_server = socket.socket(fileno=0), os.getpid()
    parsers: dict[str, int] = {}
    while True:
        order, descriptors, _, _ = socket.recv_fds(control, 256, 1)
        match order.decode().split():
            case ["load", reader]:
                _load(reader)
            case ["fork", name, reader, memory]:
                _load(reader)
                parsers[name] = os.fork() or _become_parser(descriptors[0], fork_server, confinement, int(memory))
                os.close(descriptors[0])
            case ["kill", name]:
                if pid := parsers.pop(name, None):  # It has not been reaped, so the number is still its own.
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
            case _:
                os._exit(0)


@cache
def _load(reader: str) -> None:
    preload(reader)
    gc.freeze()  # Keeps the pages that parsers share from being copied.


def _become_parser(descriptor: int, fork_server: int, confinement: Filter, memory: int) -> NoReturn:
    try:
        if _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)) == 0 and os.getppid() == fork_server:
            os.closerange(0, 2)  # Standard error stays until the parser is confined, to say why if it cannot be.
            os.closerange(3, descriptor)
            os.closerange(descriptor + 1, descriptor + 1024)
            for limit, most in [(resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)]:
                hard = resource.getrlimit(limit)[1]
                resource.setrlimit(limit, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)
            parser.serve(descriptor, confinement)
    finally:
        os._exit(1)
