"""Runs the real pipeline against a server of its own on loopback. It sends nothing to any other address."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

from fetchward.options import Request
from fetchward_policy import ErrorCode, FetchError
from fetchward_worker.browser.process import find_program
from fetchward_worker.browser.renderer import Renderer
from fetchward_worker.errors import StartupError
from fetchward_worker.fetcher import EmbeddedRunner
from fetchward_worker.settings import AllowExact, Settings

_ADDRESS = "127.0.0.1"
_PAGE = b"<!doctype html><title>Checkup</title><main><h1>Checkup</h1><p>All is <b>well</b>.</p></main>"


def run_checks() -> dict[str, str | None]:
    """Each claim, with what went wrong if it does not hold."""
    with _server() as (port, visits):
        # The server is open under its address alone, so under the name `localhost` it stands for an internal host.
        settings = Settings(
            allow_http=True,
            allow_ip_literals=True,
            allowed_ports=(port,),
            allow_exact=(AllowExact(_ADDRESS, _ADDRESS),),
            connect_timeout=3,
            retries=0,
            javascript=False,
        )
        with closing(EmbeddedRunner(settings)) as runner:
            return {
                "a page is fetched and converted": _check_fetch(runner, f"http://{_ADDRESS}:{port}/"),
                "an internal address is refused": _check_refusal(runner, f"http://localhost:{port}/", visits),
                "seccomp stops the parser from opening a file or a socket": _check_confinement(runner),
            }


def check_browser(settings: Settings) -> tuple[str, str]:
    """A verdict and a line. Having no browser is a fault only if the settings call for one."""
    if settings.javascript is False:
        return "off", "no page's scripts are run, since `javascript` is false"
    try:
        Renderer(settings).prove()
    except StartupError as error:
        is_optional = not settings.javascript and find_program(settings.browser) is None
        return "off" if is_optional else "FAILED", f"no page's scripts can be run: {error}"
    return "ok", "a browser runs a script, and cannot open a file, a socket or a process"


def _check_fetch(runner: EmbeddedRunner, url: str) -> str | None:
    try:
        text = _fetch(runner, url)
    except FetchError as error:
        unreachable = error.code in (ErrorCode.CONNECT_FAILED, ErrorCode.TIMEOUT)
        return "loopback is out of reach, as it is behind `fetchward firewall`" if unreachable else str(error)
    return None if "# Checkup" in text and "**well**" in text else f"the page came out as {text!r}"


def _check_refusal(runner: EmbeddedRunner, url: str, visits: list[str]) -> str | None:
    visits.clear()
    try:
        _fetch(runner, url)
    except FetchError as error:
        if error.code != ErrorCode.HOST_NOT_FETCHABLE or not error.detail.get("blocked"):
            return f"the policy gave no verdict on the address ({error.code})"
    return "the request arrived" if visits else None


def _check_confinement(runner: EmbeddedRunner) -> str | None:
    try:
        runner.pipeline.parsers.prove_confinement()
    except StartupError as error:
        return str(error)
    return None


def _fetch(runner: EmbeddedRunner, url: str) -> str:
    return runner.run(Request.checked(url, {}), threading.Event()).content


@contextmanager
def _server() -> Iterator[tuple[int, list[str]]]:
    """Its port, and the paths that it has been asked for."""
    visits: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            visits.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + _PAGE)

    with TCPServer((_ADDRESS, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.socket.getsockname()[1], visits
        finally:
            server.shutdown()
