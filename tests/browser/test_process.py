"""The confinement, tried by a program that stands where the browser does: this Python."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from fetchward_worker.browser import process
from fetchward_worker.browser.process import BrowserError, Process, find_program, launch_command
from lab import eventually, need

PYTHON = Path(sys.executable).resolve()
pytestmark = pytest.mark.usefixtures("lab")


def confined(script):
    need(hasattr(os, "memfd_create") or "memfd_create" not in script, "a Python with os.memfd_create")
    command = launch_command(PYTHON)
    own_files = [sysconfig.get_path("stdlib"), sysconfig.get_config_var("LIBDIR")]
    return [*command[: command.index("--")], *own_files, "--", str(PYTHON), "-I", "-S", "-c", script]


def test_it_can_reach_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "secret")
    (mine := tmp_path / "mine").write_text("secret")
    attempts = [
        "socket.socketpair()",
        "socket.socket()",
        "socket.socket(socket.AF_UNIX)",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
        f"open('{mine}')",
        f"open('/proc/{os.getpid()}/environ')",
        "open('/etc/passwd')",
        f"os.listdir('{tmp_path}')",
        f"open('{tmp_path}/new', 'w')",
        f"os.chmod('{mine}', 0o777)",
        f"os.unlink('{mine}')",
        "os.fork() or os._exit(0)",
        "os.execv('/bin/true', ['true'])",
        f"os.kill({os.getpid()}, 0)",
        "fcntl.fcntl(4, fcntl.F_SETOWN, 0)",
        "resource.setrlimit(resource.RLIMIT_CPU, (20, 20))",
        "bytearray(2**30)",
        "mmap.mmap(-1, 4096)",
        "os.ftruncate(os.memfd_create('x'), 2**30)",
        "os.environ['SOME_TOKEN']",
    ]
    script = f"""
import fcntl, json, mmap, os, resource, socket
worked = []
for attempt in {attempts!r}:
    try:
        eval(attempt)
        worked.append(attempt)
    except (OSError, MemoryError, KeyError, ValueError):
        pass
os.write(4, json.dumps([worked, resource.getrlimit(resource.RLIMIT_CPU)]).encode())"""
    with Process(confined(script)) as child:
        assert json.loads(child.output.read()) == [attempts[:1], [30, 30]]


@pytest.mark.parametrize(
    ("greed", "complaint"),
    [
        ("kept = b'x' * 2**26", "memory"),
        ("os.write(os.memfd_create('x'), bytes(2**26))", "memory"),
        (
            "os.ftruncate(file := os.memfd_create('x'), 2**26); kept = mmap.mmap(file, 0); kept.write(bytes(2**26))\n"
            "os.closerange(5, 99)",
            "memory",
        ),
        ("for _ in range(9): _thread.start_new_thread(os.read, (3, 1))", "threads"),
    ],
    ids=["private", "shared and unmapped", "shared and closed", "threads"],
)
def test_its_size_is_watched(monkeypatch, greed, complaint):
    monkeypatch.setattr(process, "MAX_MEMORY", 2**26)
    monkeypatch.setattr(process, "MAX_THREADS", 8)
    pause = "os.write(4, b'.'); os.read(3, 1)"
    with Process(confined(f"import _thread, mmap, os\n{pause}\n{greed}\n{pause}")) as child:
        assert child.output.read(1)
        child.check_size()
        child.input.write(b".")
        assert child.output.read(1)
        with pytest.raises(BrowserError, match=complaint):
            child.check_size()


def test_a_filter_that_confines_nothing_stops_the_start():
    command = confined("")
    command[5] = "060000000000ff7f"  # One instruction, which allows every call.
    with pytest.raises(BrowserError, match="could open a socket, signal a process, start a process"), Process(command):
        pass


def test_leave_to_read_every_file_stops_the_start():
    command = confined("")
    command.insert(6, "/")
    with pytest.raises(BrowserError, match="could read any file"), Process(command):
        pass


def test_it_dies_with_its_worker():
    command = confined("import time; time.sleep(20)")
    script = f"""
import os, time
from fetchward_worker.browser.process import Process
command = {command!r}
command[4] = str(os.getpid())
with Process(command) as child:
    print(child._child.pid, flush=True)
    time.sleep(20)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as worker:
        status = Path(f"/proc/{int(worker.stdout.readline())}/status")
        assert is_running(status)
        worker.send_signal(signal.SIGKILL)
    eventually(lambda: not is_running(status), 5)


def is_running(status):
    try:
        return "zombie" not in status.read_text()
    except OSError:
        return False


def test_the_binary_behind_debians_script_is_found_and_only_its_own_files_are_opened(tmp_path):
    script, binary = tmp_path / "bin/shell", tmp_path / "lib/chromium/shell"
    for path, content in [(script, b"#!/bin/sh"), (binary, b"\x7fELF")]:
        path.parent.mkdir(parents=True)
        path.write_bytes(content)
        path.chmod(0o755)
    for name in ("resources.pak", "notes.txt"):
        binary.with_name(name).touch()
    assert find_program(str(script)) == binary
    opened = [word for word in launch_command(binary) if word.startswith(str(tmp_path))]
    assert opened == [str(binary.with_name("resources.pak")), str(binary)]
    assert find_program(str(tmp_path / "absent")) is None
