"""How many CPUs this process can keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cpus(root: Path = Path("/")) -> int:
    """Those that it may run on, within the smallest quota of its control group and of the groups above that."""
    return min([len(os.sched_getaffinity(0)), *(math.ceil(quota) for quota in _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    for group in _groups(root):
        for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # Of cgroup v2, and of v1.
            with suppress(OSError, ValueError):  # There is no such file, or the quota is "max".
                quota, period = map(int, " ".join((group / name).read_text() for name in files).split())
                if quota > 0:
                    yield quota / period


def _groups(root: Path) -> Iterator[Path]:
    """A container may see its own group as the top one, whatever path the kernel gives. That is tried too."""
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                for mount in {controllers, controllers and "cpu"}:
                    yield from (root / "sys/fs/cgroup" / mount / group for group in (own, *own.parents))
