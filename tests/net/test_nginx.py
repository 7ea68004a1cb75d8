"""A real server, with its own table of types, HTTP/2 and gzip."""

import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from fetchward_worker import Fetcher
from lab import OPEN, article, eventually, free_port, need, need_program
from rig import failure

TYPES = Path("/etc/nginx/mime.types")
SOURCES = ["a.py", "a.rs", "a.ts", "a.go", "a.md", "a.toml", "a.yml", "a.sql", "a.sh", "a.pl", "a.json", "Dockerfile"]


@pytest.fixture
def nginx(lab, site, tmp_path):
    """A fetch function by path, the folder that is served, and the log of protocols."""
    need_program("nginx")
    need(TYPES.exists(), str(TYPES))
    port, root, log = free_port(), tmp_path / "www", tmp_path / "access.log"
    root.mkdir()
    lab.authority.issue_cert(site.host).private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    folders = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; events {{}}
        http {{
            include {TYPES}; default_type application/octet-stream; gzip on; {folders}
            log_format short '$server_protocol $status $uri'; access_log {log} short;
            server {{
                listen {OPEN}:{port} ssl http2; ssl_certificate site.pem; ssl_certificate_key site.pem; root {root};
                location = /old.html {{ if ($http2) {{ return 444; }} }}
            }}
        }}""")

    def listens():
        with suppress(OSError), socket.create_connection((OPEN, port)):
            return True

    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            eventually(listens)
            with Fetcher(lab.config(allowed_ports=[port], retries=0)) as fetcher:
                yield lambda path: fetcher.fetch(f"https://{site.host}:{port}/{path}"), root, log
        finally:
            server.kill()


def test_source_files_under_the_default_types(nginx):
    fetch, root, _ = nginx
    for name in SOURCES:
        (root / name).write_text(f"# {name} é\n")
        assert fetch(name).content == f"# {name} é\n"


def test_http2_with_gzip_a_redirect_a_cap_and_a_conditional_request(nginx):
    fetch, root, log = nginx
    (root / "docs").mkdir()
    (root / "docs/index.html").write_text(article())
    (root / "long.txt").write_text("a" * 200_000)
    assert fetch("docs").content == fetch("docs").content != ""
    assert fetch("long.txt").total_chars == 100_000
    with failure("http_status"):
        fetch("missing")
    eventually(lambda: "missing" in log.read_text())
    assert [line[:12] for line in log.read_text().splitlines()[:4]] == [
        f"HTTP/2.0 {code}" for code in (301, 200, 301, 304)
    ]


def test_a_reset_stream_is_tried_once_on_http1(nginx):
    fetch, root, log = nginx
    (root / "old.html").write_text(article())
    assert "Stage 3" in fetch("old.html").content
    eventually(lambda: log.read_text().splitlines() == ["HTTP/2.0 444 /old.html", "HTTP/1.1 200 /old.html"])
