from contextlib import ExitStack

from fetchward_worker.deadline import Deadline
from fetchward_worker.net.memory_quota import STEP, MemoryQuota
from rig import failure


def fill(quota, host, jobs):
    """Lets whole bodies of one host in until one must wait."""
    with failure("timeout"):
        for _ in range(24):
            deadline = jobs.enter_context(Deadline(0.3))
            for _ in range(8 * 2**20 // STEP):
                quota.grow(host, deadline)


def test_one_host_cannot_hold_all_the_room_for_bodies():
    quota = MemoryQuota()
    with ExitStack() as jobs:
        fill(quota, "a.test", jobs)
        with Deadline(5) as other:
            for _ in range(1000):
                quota.grow("b.test", other)
    with ExitStack() as jobs, Deadline(5) as later:
        for _ in range(1000):
            quota.grow("a.test", later)
