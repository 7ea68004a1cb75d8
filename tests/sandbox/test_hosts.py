"""Fetching where agents run: under gVisor, on a Python with libraries of its own, and in a program under gevent."""

import os
import re
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pytest

from documents import one_of_each
from lab import need, need_program

pytestmark = pytest.mark.usefixtures("lab")  # For its check that this is Linux.

CHECKS = """
import sys
from contextlib import suppress
from fetchward_policy import format_of_name
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.sandbox.seccomp import Filter
from fetchward_worker.settings import Settings
from fetchward_worker.cli import cli
with suppress(SystemExit):
    cli(["doctor"])
settings = Settings()
Filter("worker").load()
print(ParserPool(settings).convert(Source(format_of_name(".pdf"), "", ""), sys.stdin.buffer.read(), Deadline(60)).text)
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, timeout=120, **options)


def test_under_gvisor(tmp_path):
    need_program("runsc")
    gvisor = ["runsc", f"--root={tmp_path}", "--rootless", "--network=none", "--ignore-cgroups", "do"]
    need(b"gVisor" in run(*gvisor, "dmesg").stdout, "a kernel that can run gVisor")
    done = run(*gvisor, sys.executable, "-c", CHECKS, input=one_of_each("High water")["pdf"])
    assert re.search(rb"ok +a page is fetched(?s:.*)ok +seccomp stops(?s:.*)High water", done.stdout), done.stderr


@pytest.fixture
def needy_python(tmp_path):
    """A copy of this Python that asks for one of its libraries by a name that only `tmp_path` has."""
    program = Path(sys.executable).resolve()
    name, path = re.search(r"(lib(?:python|m\.)\S+) => (\S+)", run("ldd", program, text=True).stdout).groups()
    (tmp_path / name.upper()).symlink_to(path)
    (tmp_path / "pyvenv.cfg").write_text(f"home = {program.parent}\n")
    copy = tmp_path / "python"
    copy.write_bytes(program.read_bytes().replace(f"\0{name}\0".encode(), f"\0{name.upper()}\0".encode()))
    copy.chmod(0o755)
    libraries = f"{tmp_path}:{sysconfig.get_config_var('LIBDIR')}"
    return copy, {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": os.pathsep.join(sys.path)}


def test_on_a_python_that_needs_ld_library_path(needy_python, lab, site):
    python, environment = needy_python
    fetch = (
        f"from fetchward_worker import Fetcher; print(Fetcher({str(lab.config())!r}).fetch({site.serve()!r}).status)"
    )
    assert run(python, "-c", fetch, env=environment).stdout == b"200\n"

    # Without the variable no parser starts, and the loader's own words say why.
    forgetful = "import os; del os.environ['LD_LIBRARY_PATH']; from fetchward_worker.__main__ import main; main()"
    done = run(python, "-c", forgetful, "extract", "-", input=b"<p>A line.", env=environment)
    assert b"error while loading shared libraries" in done.stderr


def test_in_a_program_under_gevent(lab, site):
    need(find_spec("gevent"), "gevent")
    urls = [site.serve(f"/{n}") for n in range(6)]
    urls.append(site.serve("/a.pdf", one_of_each("High water")["pdf"], type="application/pdf"))
    program = f"""
from gevent import monkey
monkey.patch_all()
import gevent
from fetchward_worker import Fetcher
with Fetcher({str(lab.config(pdf=True))!r}) as fetcher:
    print([job.get().status for job in [gevent.spawn(fetcher.fetch, url) for url in {urls!r}]])
    print([page.status for _, page in fetcher.fetch_many({urls!r}, fresh=True)])"""
    done = run(sys.executable, "-c", program, text=True)
    assert (done.stdout, done.stderr) == (f"{[200] * 7}\n" * 2, "")
