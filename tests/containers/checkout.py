"""What the proofs of Compose and of Kubernetes share.

Every address below is the tests' own, on the loopback device of the namespace that `sealed` made.
"""

import json
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
SITE, PRIVATE, DNS = "93.184.216.34", "10.77.0.1", "10.77.0.53"
PORT, HOST_PORT = 5555, 8443  # Flower's port is an allowed one.
IMAGE, USER, PAGE = "fetchward:local", "10001", "https://example.com/"
APP = """<!doctype html><title>Departures</title><div id="app"></div>
<script>fetch("/departures").then(reply => reply.text()).then(text => app.textContent = text)</script>"""


class Checkout:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, check=True, **more):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=900, **more)
        assert done.returncode == 0 or not check, done.stdout[-3000:] + done.stderr[-6000:]
        return done

    def docker(self, *words):
        return self.run("docker", *words).stdout

    def inspect(self, container):
        return json.loads(self.docker("inspect", container))[0]

    def assert_unprivileged(self, container):
        state = self.inspect(container)
        assert state["HostConfig"]["Memory"]
        assert state["HostConfig"]["ReadonlyRootfs"]
        first = state["State"]["Pid"]
        children = Path(f"/proc/{first}/task/{first}/children").read_text().split()
        assert children
        for pid in [first, *children]:
            status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
            assert "0" not in status["Uid"].split() + status["Gid"].split()
            assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Bnd", "Amb")} == {0}
            assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)


def documented(language, holding):
    """The different blocks of code in the README and the docs that hold some text. There must be one at least."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    tokens = [token for page in pages for token in MarkdownIt().parse(page.read_text())]
    blocks = {token.content for token in tokens if token.info == language and holding in token.content}
    assert blocks, f"the docs have no block with {holding}"
    return sorted(blocks)


def post_fetch(service, key, url):
    """The status and the JSON of the HTTP service's answer."""
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    with closing(HTTPConnection(urlsplit(service).netloc, timeout=90)) as connection:
        connection.request("POST", "/v1/fetch", json.dumps({"url": url}), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def assert_renders_and_reads_office(service, key):
    _, app = post_fetch(service, key, f"{PAGE}app")
    assert (app.get("rendered"), app.get("content", "").strip()) == (True, "The sleeper leaves from platform nine."), (
        app
    )
    _, fares = post_fetch(service, key, f"{PAGE}fares.docx")
    assert "A couchette costs forty euros." in fares.get("content", ""), fares
