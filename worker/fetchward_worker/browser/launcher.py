"""Confines this process, proves it, and becomes the browser. A failed step is fatal, and says why on standard error.

    launcher.py WORKER_PID FILTER_IN_HEX READABLE_PATH... -- PROGRAM FLAG...

It runs as a script before every rendered page, so it imports as little as it can. Standard input and output become
the DevTools pipe.
"""

import ctypes
import os
import resource
import struct
import sys

LIMITS = {
    resource.RLIMIT_DATA: 768 * 2**20,  # Private memory. The worker watches the sum of this and shared memory.
    resource.RLIMIT_FSIZE: 128 * 2**20,  # One piece of shared memory.
    resource.RLIMIT_CPU: 30,  # Seconds.
    resource.RLIMIT_NOFILE: 1024,
    resource.RLIMIT_CORE: 0,
}

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SIGKILL, _SECCOMP_MODE_FILTER = 9, 2
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # Landlock's calls, on every architecture.
_PATH_BENEATH = 1
_EXECUTE, _READ_FILE, _READ_DIR, _EVERY_RIGHT = 1, 4, 8, 2**13 - 1  # As of Landlock's first version.

_libc = ctypes.CDLL(None, use_errno=True)


def main(worker: str, seccomp_filter: str, *rest: str) -> None:
    readable, command = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
    os.dup2(0, 3)
    os.dup2(1, 4)
    complaints = os.dup(2)  # It closes at the exec, so only this script can speak to the worker's log.
    try:
        nothing = os.open(os.devnull, os.O_RDONLY)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        _die_with(int(worker))
        _set_limits()
        _call("no_new_privs", _libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _load_landlock(readable, executable=[command[0], _loader()])
        _load_seccomp(bytes.fromhex(seccomp_filter))
        if escapes := _escapes():
            raise OSError(f"it could {', '.join(escapes)}")
        os.execv(command[0], command)  # noqa: S606 - No shell is wanted.
    except OSError as error:
        os.write(complaints, str(error).encode())


def _die_with(worker: int) -> None:
    _call("PDEATHSIG", _libc.prctl, _PR_SET_PDEATHSIG, _SIGKILL)
    if os.getppid() != worker:
        raise OSError("the worker has ended")


def _set_limits() -> None:
    for limit, most in LIMITS.items():
        hard = resource.getrlimit(limit)[1]
        resource.setrlimit(limit, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)


def _loader() -> str:
    """The dynamic loader, which the kernel executes along with a program."""
    known = ("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1")
    return next(filter(os.path.exists, known), known[0])


def _load_landlock(readable: tuple[str, ...], executable: list[str]) -> None:
    handled = struct.pack("Q", _EVERY_RIGHT)
    ruleset = _call("the kernel offers no Landlock", _libc.syscall, _CREATE_RULESET, handled, len(handled), 0)
    for path in (*readable, *executable):
        is_folder = os.path.isdir(path)  # noqa: PTH112 - pathlib takes longer to import than all the rest.
        rights = _READ_FILE | (_READ_DIR if is_folder else 0) | (_EXECUTE if path in executable else 0)
        rule = struct.pack("=Qi", rights, os.open(path, os.O_PATH))
        _call("Landlock", _libc.syscall, _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    _call("Landlock", _libc.syscall, _RESTRICT_SELF, ruleset, 0)


def _load_seccomp(instructions: bytes) -> None:
    kept = ctypes.create_string_buffer(instructions)
    program = struct.pack("HP", len(instructions) // 8, ctypes.addressof(kept))
    _call("seccomp", _libc.prctl, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program)


def _escapes() -> list[str]:
    """Tries what the confinement forbids, and lists what worked."""
    worked = {
        "read any file": _libc.open(b"/", os.O_RDONLY) >= 0,
        "open a socket": _libc.socket(2, 1, 0) >= 0,  # AF_INET, SOCK_STREAM.
        "signal a process": _libc.kill(0, 0) >= 0,
        "start a process": (_libc.fork() or os._exit(0)) >= 0,
    }
    return [name for name in worked if worked[name]]


def _call(what: str, function: "ctypes._NamedFuncPointer", *arguments: int | bytes) -> int:
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(f"{what} ({os.strerror(ctypes.get_errno())})")
    return result


if __name__ == "__main__":
    main(*sys.argv[1:])
