import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from browser_lab import PROGRAM
from fetchward_worker.deploy.doctor import check_browser
from fetchward_worker.settings import Settings
from lab import need
from rig import command

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.usefixtures("lab")


def test_a_sound_installation_passes():
    need(PROGRAM, "chromium-headless-shell")
    done = command("doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["ok"] * 5


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"browser": "/no/such/browser"}, "off"),
        ({"browser": "/bin/true", "javascript": False}, "off"),
        ({"browser": "/no/such/browser", "javascript": True}, "FAILED"),
        ({"browser": "/bin/true"}, "FAILED"),
    ],
)
def test_a_browser_may_be_absent_but_not_broken(settings, verdict):
    assert check_browser(Settings(**settings))[0] == verdict


def test_bad_settings_are_named():
    done = command("doctor", env={"FETCHWARD_TIMEOUT": "soon"})
    assert done.returncode == 2
    assert "`timeout`" in done.stderr


def failures(folder, setup=""):
    """The doctor's failed lines, with the packages in `folder` ahead of the installed ones."""
    program = f"{setup}\nfrom fetchward_worker.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", program, "doctor"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return [line for line in done.stdout.splitlines() if line.startswith("FAILED")]


def test_a_leaky_parser_profile_is_noticed(tmp_path):
    package = shutil.copytree(ROOT / "worker/fetchward_worker", tmp_path / "fetchward_worker")
    profile = shutil.copytree(ROOT / "seccomp", package / "sandbox/profiles") / "parser.json"
    described = json.loads(profile.read_text())
    described["syscalls"].append({"names": ["openat"], "action": "SCMP_ACT_ALLOW"})
    profile.write_text(json.dumps(described))
    [line] = failures(tmp_path)
    assert line.endswith("which could open a file")


def test_a_policy_that_blocks_nothing_is_noticed(tmp_path):
    [line] = failures(tmp_path, "import fetchward_policy.addresses as table; table.BLOCKS = ()")
    assert line.endswith("the request arrived")
