"""The docs' examples work. A page's Python blocks run in order, with the lab in place of the web and of Redis."""

import ast
import asyncio
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from fetchward_worker.settings import load
from lab import article
from rig import command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return [token.content for token in MarkdownIt().parse(page.read_text()) if token.info == language]


def pages_with(language, holding=""):
    pages = [page for page in PAGES if any(holding in block for block in blocks(page, language))]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def sealed(lab, pool, tmp_path, monkeypatch):
    """Any Redis is the pool's, and any name is asked of the lab, whatever settings a block brings."""
    config = lab.config()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fetchward.toml").symlink_to(config)
    monkeypatch.setenv("FETCHWARD_CONFIG", str(config))
    monkeypatch.setenv("FETCHWARD_DNS_SERVERS", ",".join(load(config).dns_servers))
    monkeypatch.setenv("FETCHWARD_REDIS_URL", pool.url)
    connect = socket.socket.connect

    def connect_locally(self, address):
        assert self.family == socket.AF_UNIX, f"a block dials {address}"
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", connect_locally)


@pages_with("python")
@pytest.mark.usefixtures("sealed")
def test_python_blocks_run(page, pool, site, tmp_path):
    site.serve("*", article())
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(blocks(page, "python"), 1):
        source = re.sub(r"https://example\.(com|org|net)", site.url(""), block).replace("example.com", site.host)
        source = re.sub(r"""\brediss?://[^"']+""", pool.url, source)
        if "def test_" in source:
            (tmp_path / f"test_{number}.py").write_text(source)
            continue
        code = compile(source, f"{page.name}, block {number}", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        if awaitable := eval(code, namespace):
            asyncio.run(awaitable)
    if any(tmp_path.glob("test_*.py")):
        subprocess.run([sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"], check=True, timeout=90)


@pages_with("toml")
def test_toml_blocks_are_settings(page, lab, tmp_path):
    for block in blocks(page, "toml"):
        (tmp_path / "settings.toml").write_text(re.sub(r'ca_file *= *".*"', f'ca_file = "{lab.ca_file}"', block))
        load(tmp_path / "settings.toml")


@pages_with("json", 'bin/fetchward"')
def test_mcp_blocks_start_a_server(page):
    for block in (block for block in blocks(page, "json") if 'bin/fetchward"' in block):
        done = command(*json.loads(block)["mcpServers"]["fetchward"]["args"], input="")
        assert (done.returncode, done.stderr) == (0, "")
