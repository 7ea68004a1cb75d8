"""Rendering beside Playwright on the same Chromium: apps right, and latency, CPU and peak memory a page.

    scripts/setup benchmarks
    .venv/bin/python benchmarks/rendering.py FOLDER APPS.toml HOST...

FOLDER holds built apps, and is served under each HOST. `?delay=MS` slows an answer, and a POST to NAME.json gets
NAME.post. APPS.toml has a table for each app, with its `path` at the first host, and the phrases that its text `has`
and `lacks`. Those with `kind = "hostile"` are left out. All runs in a network namespace with no way out.
"""

import mimetypes
import multiprocessing
import os
import ssl
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean, median
from urllib.parse import parse_qs, urlsplit

import psutil

ADDRESS, ROUNDS = "11.0.0.1", 3


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        url = urlsplit(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(int(parse_qs(url.query).get("delay", [0])[0]) / 1000)
        file = self.server.folder / url.path.lstrip("/")
        if file.is_dir() and not url.path.endswith("/"):
            return self.reply(301, b"", {"Location": f"{url.path}/"})
        file = file / "index.html" if file.is_dir() else file.with_suffix(".post") if self.command == "POST" else file
        if self.command == "OPTIONS" or not file.is_file():
            return self.reply(200 if self.command == "OPTIONS" else 404, b"", {})
        return self.reply(200, file.read_bytes(), {"Content-Type": mimetypes.guess_type(file)[0] or "text/plain"})

    do_POST = do_OPTIONS = do_GET  # noqa: N815

    def reply(self, status, body, headers):
        self.send_response(status)
        cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}
        for name, value in (headers | cors | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serve(folder, hosts, work):
    import trustme  # Here, so that it does not count as each side's memory.

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*hosts).configure_cert(tls)
    authority.cert_pem.write_to_path(work / "ca.pem")
    (work / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {' '.join(hosts)}\n")
    for command in ("ip link set lo up", f"ip address add {ADDRESS} dev lo", f"mount --bind {work}/hosts /etc/hosts"):
        subprocess.run(command.split(), check=True)
    server = ThreadingHTTPServer((ADDRESS, 443), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.folder, server.handle_error = folder, lambda *_: None
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()


@contextmanager
def fetchward(work):
    from fetchward_worker import Fetcher

    (work / "settings.toml").write_text(f'ca_file = "{work}/ca.pem"\nhost_rate = 1000\njavascript = true')
    with Fetcher(work / "settings.toml") as fetcher:
        yield lambda url: fetcher.fetch(url, format="text", fresh=True).content


@contextmanager
def playwright(_):
    from playwright.sync_api import TimeoutError as NeverIdleError
    from playwright.sync_api import sync_playwright

    from fetchward_worker.browser.process import find_program

    def read(url):
        with browser.new_context(ignore_https_errors=True) as context:
            page = context.new_page()
            with suppress(NeverIdleError):
                page.goto(url, wait_until="networkidle", timeout=10_000)
            return page.inner_text("body")

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=find_program("chromium-headless-shell"))
        yield read


def answer_urls(side, work, connection):
    with side(work) as read:
        for url in iter(connection.recv, None):
            connection.send(read(url))


def total(root, measure):
    """Over a process and all below it."""
    found = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            found += measure(process)
    return found


def run_round(side, work, urls, samples_memory):
    """Each app's text and figures, from a process of the side's own. Sampling memory would disturb the others."""
    ours, theirs = multiprocessing.Pipe()
    (child := multiprocessing.get_context("spawn").Process(target=answer_urls, args=(side, work, theirs))).start()
    theirs.close()
    root, rows = psutil.Process(child.pid), []
    for url in [urls[0], *urls]:
        cpu, start, peak = total(root, lambda each: sum(each.cpu_times()[:4])), time.monotonic(), 0
        ours.send(url)
        while samples_memory and not ours.poll(0.02):
            peak = max(peak, total(root, lambda each: each.memory_full_info().pss / 2**20))
        text, latency = " ".join(ours.recv().split()), time.monotonic() - start
        time.sleep(0.2)  # A closed context's processes are still ending.
        cpu = total(root, lambda each: sum(each.cpu_times()[:4])) - cpu
        rows.append({"text": text, "latency, s": latency, "CPU, s": cpu, "PSS, MB": peak})
    ours.send(None)
    child.join()
    return rows[1:]  # The first warmed it up.


def is_right(app, text):
    return all(each in text for each in app.get("has", [])) and not any(each in text for each in app.get("lacks", []))


def main(folder, manifest, *hosts):
    apps = {
        name: app for name, app in tomllib.loads(Path(manifest).read_text()).items() if app.get("kind") != "hostile"
    }
    urls, sides = [f"https://{hosts[0]}{app['path']}" for app in apps.values()], {fetchward: [], playwright: []}
    with tempfile.TemporaryDirectory() as work:
        serve(Path(folder).resolve(), hosts, Path(work))
        for number in range(ROUNDS + 1):  # They take turns, so that the machine's moods fall on both alike.
            for side, rounds in sides.items():
                rounds.append(run_round(side, Path(work), urls, samples_memory=number == ROUNDS))

    for side, rounds in sides.items():
        by_app = zip(apps.items(), *rounds, strict=True)
        wrong = [name for (name, app), *rows in by_app if not all(is_right(app, row["text"]) for row in rows)]
        print(f"{side.__name__}: {len(apps) - len(wrong)} of {len(apps)} right in every round", *wrong)
    for figure, taken in [("latency, s", slice(ROUNDS)), ("CPU, s", slice(ROUNDS)), ("PSS, MB", slice(ROUNDS, None))]:
        for average in (median, mean):
            ours, theirs = (
                average(median(row[figure] for row in rows) for rows in zip(*rounds[taken], strict=True))
                for rounds in sides.values()
            )
            print(f"{figure}, {average.__name__} over apps: {ours:.2f} against {theirs:.2f}, or {ours / theirs:.2f}")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    if os.getpid() != 1:  # Everything inside ends with this process, and so do the namespace's address and mount.
        sealed = "setpriv --pdeathsig KILL unshare --map-root-user --net --pid --mount-proc --kill-child"
        os.execvp("setpriv", [*sealed.split(), sys.executable, *sys.argv])
    main(*sys.argv[1:])
