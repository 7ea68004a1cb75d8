"""The wheel, built from the sdist and run far from the checkout. Nothing here needs a package index."""

import json
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import PathDistribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from rig import FETCHWARD

ROOT = Path(__file__).parents[2]
PACKAGES = ["policy/fetchward_policy", "client/fetchward", "worker/fetchward_worker"]


def build(kind, source, folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", kind, "-d", folder], cwd=source, check=True)
    [built] = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    sources, installed = tmp_path_factory.mktemp("sources"), tmp_path_factory.mktemp("installed")
    shutil.unpack_archive(build("sdist", ROOT, tmp_path_factory.mktemp("sdist")), sources, filter="data")
    with zipfile.ZipFile(build("wheel", next(sources.iterdir()), tmp_path_factory.mktemp("wheel"))) as wheel:
        wheel.extractall(installed)
    return installed


@pytest.fixture(scope="module")
def base_libraries(tmp_path_factory):
    """What an installation with no extra has beside fetchward."""
    folder = tmp_path_factory.mktemp("libraries")
    for library in map(distribution, ["ada-url", "cffi", "redis"]):
        for name in {file.parts[0] for file in library.files} - {"..", "__pycache__"}:
            (folder / name).symlink_to(library.locate_file(name))
    return folder


def python(path, *words):
    """With -S there is no editable installation to fall back on."""
    environment = {"PYTHONPATH": ":".join(map(str, path)), "PATH": str(FETCHWARD.parent)}
    words = [sys.executable, "-S", *map(str, words)]
    return subprocess.run(words, env=environment, cwd=path[0], capture_output=True, text=True, timeout=90)


def files(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_the_packages_and_the_profiles(unpacked):
    wanted = {Path(package).name / file for package in PACKAGES for file in files(ROOT / package)}
    wanted |= {"fetchward_worker/sandbox/profiles" / file for file in files(ROOT / "seccomp")}
    assert {file for file in files(unpacked) if not file.parts[0].endswith(".dist-info")} == wanted
    assert all((unpacked / Path(package).name / "py.typed").exists() for package in PACKAGES)


def test_no_extra_asks_an_index_for_our_own_name(unpacked):
    requirements = list(map(Requirement, PathDistribution(next(unpacked.glob("*.dist-info"))).requires))

    def brought_by(extra):
        return {each.name for each in requirements if not each.marker or each.marker.evaluate({"extra": extra})}

    assert brought_by("") == {"ada-url", "redis"}
    assert brought_by("worker") | {"mcp"} <= brought_by("mcp") < brought_by("all")
    assert "fetchward" not in {each.name for each in requirements}


def test_the_base_installation_is_a_whole_client(unpacked, base_libraries, pool, site):
    program = f"""
import sys, fetchward.tools
assert not {{"redis", "asyncio"}} & set(sys.modules), "these are slow to import"
print(fetchward.tools.web_fetch_tool(fetchward.Client({pool.url!r}))({site.serve()!r}))
"""
    done = python([unpacked, base_libraries], "-c", program)
    assert "# Night trains" in done.stdout, done.stderr


def test_the_wheel_fetches_with_its_own_profiles(unpacked, lab, site):
    path = [unpacked, sysconfig.get_path("purelib")]
    done = python(path, "-m", "fetchward_worker", "get", site.serve(), "--config", lab.config())
    assert "# Night trains" in done.stdout, done.stderr


GIT = {"url": "file:///src", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
PIP = [sys.executable, "-m", "pip", "install"]


@pytest.mark.parametrize(
    ("command", "installer", "origin", "advice"),
    [
        ("get", "pip", {"url": "file:///a.whl"}, [*PIP, "fetchward[worker] @ file:///a.whl"]),
        ("mcp", "pip", GIT, [*PIP, "fetchward[mcp] @ git+file://localhost/src@abc"]),
        ("get", "pip", None, [*PIP, ".[worker]"]),
        (
            "get",
            "uv",
            {"url": "file:///src", "dir_info": {"editable": True}},
            ["uv", "pip", "install", "--python", sys.executable, "--editable", "file:///src[worker]"],
        ),
    ],
)
def test_a_missing_extra_is_one_line_that_names_the_source(
    unpacked, base_libraries, tmp_path, command, installer, origin, advice
):
    records = tmp_path / "fetchward-0.dist-info"
    records.mkdir()
    (records / "INSTALLER").write_text(f"{installer}\n")
    if origin:
        (records / "direct_url.json").write_text(json.dumps(origin))
    done = python([tmp_path, unpacked, base_libraries], "-m", "fetchward_worker", command)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert line.endswith(f": {shlex.join(advice)}")
