"""The browser as a process: which program, what it may read, how much memory it holds, and its end."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Self, cast

from fetchward_worker.sandbox.seccomp import Filter

MAX_MEMORY, MAX_THREADS = 2**30, 128

_FLAGS = (
    "--remote-debugging-pipe",
    # One process, since it may start no other. Our confinement stands in for its sandbox, which needs namespaces.
    "--single-process",
    "--no-zygote",
    "--no-sandbox",
    "--disable-site-isolation-trials",
    "--disable-features=IsolateSandboxedIframes,PaintHolding,BackForwardCache,RenderDocument,"
    "SpareRendererForSitePerProcess",
    # Less for a page to attack: no compiler to machine code, no WebAssembly, no graphics, images, fonts or popups.
    "--js-flags=--jitless",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-3d-apis",
    "--blink-settings=imagesEnabled=false,defaultTextEncodingName=utf-8",
    "--disable-remote-fonts",
    "--block-new-web-contents",
    "--mute-audio",
    # Nothing is written, and nobody looks at what is drawn.
    "--disable-dev-shm-usage",
    "--disable-breakpad",
    "--no-first-run",
    "--force-device-scale-factor=0.5",
    "--force-gpu-mem-available-mb=1",  # No room for tiles, so the page is laid out but hardly painted.
    "--enable-begin-frame-control",  # Frames come when we ask, not sixty times a second.
    "--run-all-compositor-stages-before-draw",  # The above needs it.
)
_OWN_FILES = ("*.pak", "icudtl.dat", "*snapshot*.bin", "lib*.so*", "locales/*.pak")  # Its folder may hold others' too.
_SYSTEM_FILES = (
    f"/usr/lib/{sysconfig.get_config_var('MULTIARCH') or 'x86_64-linux-gnu'}",
    "/usr/lib64",
    "/etc/ld.so.cache",
    "/etc/fonts",
    "/usr/share/fonts",
    "/usr/share/fontconfig",
    "/var/cache/fontconfig",
    "/dev/null",
    "/dev/urandom",
)
_BUSY = re.compile(r"\) [RD] ")
_STATUS = re.compile(r"^(RssAnon|RssShmem|VmSwap|VmPTE|Threads):\s*(\d+)", re.MULTILINE)


class BrowserError(Exception):
    """The browser cannot start, or is of no more use. The message is ours, and follows "the browser"."""


def find_program(name: str) -> Path | None:
    """The browser's binary. Debian has only a shell script on PATH, which could not run confined."""
    if found := shutil.which(name):
        path = Path(found).resolve()
        for each in (path, path.parent.parent / "lib/chromium" / path.name):
            with suppress(OSError), each.open("rb") as file:
                if file.read(4) == b"\x7fELF":
                    return each
    return None


def launch_command(program: Path) -> list[str]:
    """What starts a confined browser from this process."""
    own = [str(path) for pattern in _OWN_FILES for path in program.parent.glob(pattern)]
    readable = filter(os.path.exists, [*own, *_SYSTEM_FILES])
    launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
    return [*launcher, str(os.getpid()), Filter("browser").program().hex(), *readable, "--", str(program), *_FLAGS]


class Process:
    """A confined browser. It is killed when the block ends, and by the kernel if the thread that started it ends."""

    def __init__(self, command: list[str]) -> None:
        env = {"TZ": "UTC"} | {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        pipe = subprocess.PIPE
        try:  # A group of its own keeps Ctrl-C from it.
            self._child = subprocess.Popen(command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, process_group=0)
        except OSError as error:
            raise BrowserError(f"could not be started ({error.strerror})") from None
        streams = self._child.stdin, self._child.stdout, self._child.stderr
        self.input, self.output, self._complaints = cast("tuple[IO[bytes], ...]", streams)

    def __enter__(self) -> Self:
        try:
            if complaint := self._complaints.read():  # This ends when the launcher has become the browser.
                raise BrowserError(f"could not be confined: {complaint.decode(errors='replace').strip()}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        for stream in (self.input, self.output, self._complaints):
            stream.close()
        # The kernel takes a while to free its memory, and the job need not wait for that.
        threading.Thread(target=self._child.wait, name="fetchward-reaper").start()

    def check_size(self) -> None:
        """No limit of the kernel's counts shared memory or one process's threads, and a cgroup takes privileges."""
        status = {name: int(value) for name, value in _STATUS.findall(self._read("status"))}
        if "RssAnon" not in status:  # Its first thread has ended, and with it the kernel's account.
            raise BrowserError("crashed")
        if status.pop("Threads") > MAX_THREADS:
            raise BrowserError("started too many threads")
        mapped = status.pop("RssShmem") * 1024
        if sum(status.values()) * 1024 + max(mapped, self._open_shared_memory()) > MAX_MEMORY:
            raise BrowserError("took too much memory")

    def is_busy(self) -> bool:
        """Whether any of its threads is running, or waits for a CPU or the disk."""
        with suppress(OSError), os.scandir(f"/proc/{self._child.pid}/task") as threads:
            return any(_BUSY.search(self._read(f"task/{thread.name}/stat")) for thread in threads)
        return False

    def _read(self, name: str) -> str:
        with suppress(OSError), open(f"/proc/{self._child.pid}/{name}", "rb", 0) as file:  # noqa: PTH123 - A hot path.
            return file.read(8192).decode("latin-1")
        return ""

    def _open_shared_memory(self) -> int:
        """Bytes in the memory files that it holds open, which it need not have mapped."""
        sizes = {}
        with suppress(OSError), os.scandir(f"/proc/{self._child.pid}/fd") as descriptors:  # Not once it has died.
            for descriptor in descriptors:
                with suppress(FileNotFoundError):
                    if (file := descriptor.stat()).st_nlink == 0:
                        sizes[file.st_ino] = file.st_blocks * 512
        return sum(sizes.values())
