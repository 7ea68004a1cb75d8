import os

import pytest

from fetchward_worker.sandbox.cpus import usable_cpus

V1 = "5:memory:/other\n4:cpu,cpuacct:/docker/abc\n0::/"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/", {"cpu.max": "9900000 100000\n"}, 16),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "300000 100000", "a.slice/b.service/cpu.max": "max 100000"}, 3),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "300000 100000", "a.slice/b.service/cpu.max": "5000 100000"}, 1),
        (V1, v1("cpu,cpuacct/docker/abc", "400000\n"), 4),
        (V1, v1("cpu", "400000\n"), 4),
        (V1, v1("cpu,cpuacct", "-1\n"), 16),
        ("", {}, 16),
    ],
)
def test_the_smallest_quota_counts(tmp_path, monkeypatch, membership, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    paths = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in paths.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == cpus
