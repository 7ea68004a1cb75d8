"""Starts the fork_server, and gives it its orders. This imports little, so that a command can call it first of all."""

import atexit
import socket
import subprocess
import sys
from contextlib import suppress

START = "import sys; sys.path[:] = sys.argv[1:]; from fetchward_worker.sandbox.confined.fork_server import main; main()"
_early: list["ForkServer"] = []


class ForkServer:
    def __init__(self) -> None:
        self._control, theirs = socket_pair(socket.SOCK_SEQPACKET)
        command, end = [sys.executable, "-I", "-S", "-c", START, *sys.path], theirs.fileno()
        with theirs:  # A group of its own keeps Ctrl-C from it.
            self.process = subprocess.Popen(command, stdin=end, stdout=end, env={}, process_group=0)

    def spawn(self, name: int, pdf: bool, memory: int, connection: socket.socket) -> None:
        """Has a parser serve `connection`. Raises `ConnectionError` if the fork server has died."""
        socket.send_fds(self._control, [b"%d %d %d" % (name, pdf, memory)], [connection.fileno()])

    def kill(self, name: int) -> None:
        with suppress(OSError):  # If the fork server is gone, so is the parser.
            self._control.send(b"%d" % name)

    def close(self) -> None:
        self._control.close()
        self.process.kill()
        self.process.wait()


def start_early() -> None:
    """The fork server takes longer to load than all the rest of a command, so the two load side by side."""
    _early.append(fork_server := ForkServer())
    atexit.register(fork_server.close)


def take_fork_server() -> ForkServer:
    return _early.pop() if _early else ForkServer()


def socket_pair(kind: socket.SocketKind) -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair(type=kind)
    theirs.setblocking(True)  # Whatever default timeout this process has, as Celery sets one while it stops.
    return ours, theirs
