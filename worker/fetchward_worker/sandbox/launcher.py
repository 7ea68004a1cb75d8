"""Starts a fork server, and gives it its orders. This imports little, so that a command can call it first of all."""

import atexit
import io
import os
import socket
import subprocess
import sys
from contextlib import suppress

# Imports make many objects that stay, and a page many that are freed without the collector, so it runs seldom.
START = (
    "import gc, sys; gc.set_threshold(50_000); sys.path[:] = sys.argv[1:]; "
    "from fetchward_worker.sandbox.confined.fork_server import main; main()"
)
USUAL_READERS = ("html.page", "text")  # Every parser of pages has these.
_INHERITED = ("LD_LIBRARY_PATH",)  # Some Pythons cannot start without it. No other variable reaches a parser.
_early: list["ForkServer"] = []


class ForkServer:
    def __init__(self, *readers: str) -> None:
        """`readers` start loading at once. Any other is loaded when a parser first needs it."""
        self._control, theirs = socket_pair(socket.SOCK_SEQPACKET)
        command, end = [sys.executable, "-I", "-S", "-c", START, *sys.path], theirs.fileno()
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self._errors, errors = (
            io.FileIO(*each) for each in zip(os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC), "rw", strict=True)
        )
        self._last_error = ""
        with theirs, errors:  # A group of its own keeps Ctrl-C from it.
            self.process = subprocess.Popen(
                command, stdin=end, stdout=end, stderr=errors, env=environment, process_group=0
            )
            for reader in readers:
                self._control.send(f"load {reader}".encode())

    def spawn(self, name: int, reader: str, memory: int, connection: socket.socket) -> None:
        """Has a parser serve `connection`. Raises `ConnectionError` if the fork server has died."""
        socket.send_fds(self._control, [f"fork {name} {reader} {memory}".encode()], [connection.fileno()])

    def kill(self, name: int) -> None:
        with suppress(OSError):  # If the fork server is gone, so is the parser.
            self._control.send(f"kill {name}".encode())

    def failure(self) -> str:
        """Why it, or a parser of its own, did not start. Neither has seen a page while it can write this."""
        with suppress(OSError, ValueError):  # It has been closed.
            if said := (self._errors.read(2**16) or b"").decode(errors="replace").strip():
                self._last_error = said.splitlines()[-1]
        return self._last_error or f"it said nothing, and the exit status of {sys.executable} is {self.process.poll()}"

    def close(self) -> None:
        self._control.close()
        self._errors.close()
        self.process.kill()
        self.process.wait()


def start_early() -> None:
    """The fork server takes longer to load than all the rest of a command, so the two load side by side."""
    _early.append(fork_server := ForkServer(*USUAL_READERS))
    atexit.register(fork_server.close)


def take_fork_server() -> ForkServer:
    """The one for pages."""
    return _early.pop() if _early else ForkServer(*USUAL_READERS)


def socket_pair(kind: socket.SocketKind) -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair(type=kind)
    # Celery sets a default timeout while it stops. Under gevent, `setblocking` would not reach the descriptor.
    os.set_blocking(theirs.fileno(), True)
    return ours, theirs
