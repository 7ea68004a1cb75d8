"""Loads a seccomp profile, in the OCI JSON that container engines read, into this process."""

import json
import os
from contextlib import suppress
from pathlib import Path

_HERE = Path(__file__).resolve().parent
# A wheel holds the profiles beside this file, and a checkout holds them at its root.
_PROFILES = _HERE / "profiles" if (_HERE / "profiles").is_dir() else _HERE.parents[2] / "seccomp"


class Filter:
    """A profile, made ready to load."""

    def __init__(self, profile: str) -> None:
        import pyseccomp as seccomp  # It looks for libseccomp on import, and only Linux has that.

        described = json.loads((_PROFILES / f"{profile}.json").read_bytes())
        self._filter = seccomp.SyscallFilter(seccomp.ERRNO(described["defaultErrnoRet"]))
        self._filter.set_attr(seccomp.Attr.CTL_TSYNC, 1)
        # Where the kernel cannot kill the whole process, as under gVisor, libseccomp's default kills the thread.
        with suppress(OSError):
            self._filter.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
        for rule in described["syscalls"]:
            action = seccomp.ALLOW if rule["action"] == "SCMP_ACT_ALLOW" else seccomp.ERRNO(rule["errnoRet"])
            tests = [
                seccomp.Arg(
                    arg["index"],
                    getattr(seccomp, arg["op"].removeprefix("SCMP_CMP_")),
                    arg["value"],
                    arg.get("valueTwo", 0),
                )
                for arg in rule.get("args", [])
            ]
            for name in rule["names"]:
                # A call that this libseccomp does not know stays refused, as in a container engine.
                if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                    self._filter.add_rule(action, name, *tests)

    def load(self) -> None:
        """Confines every thread of this process, and all that it starts, for good. Sets no_new_privs."""
        self._filter.load()

    def program(self) -> bytes:
        """The filter as BPF, for a process that should not spend the time to make it."""
        reading, writing = os.pipe()  # It holds any filter. conda's Pythons have no `memfd_create`.
        with os.fdopen(reading, "rb") as output:
            with os.fdopen(writing, "wb") as file:
                self._filter.export_bpf(file)
            return output.read()
