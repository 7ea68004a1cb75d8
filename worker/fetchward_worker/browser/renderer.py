"""Lends browsers to jobs: a new process for each page, a bounded number at once, and none before a self-test."""

import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass

from fetchward_policy import Reason
from fetchward_worker.browser.broker import Broker, LeavesError
from fetchward_worker.browser.devtools import Pipe
from fetchward_worker.browser.line import Line
from fetchward_worker.browser.messages import PageRequest
from fetchward_worker.browser.process import BrowserError, Process, find_program, launch_command
from fetchward_worker.browser.settling import Snapshot, take_snapshot
from fetchward_worker.browser.tab import Answer, Answerer, OutOfTimeError, Tab, ready
from fetchward_worker.deadline import Deadline, FairSemaphore
from fetchward_worker.errors import StartupError
from fetchward_worker.net.redirects import RedirectChain
from fetchward_worker.net.transfer import Response
from fetchward_worker.settings import Settings

MAX_SECONDS = 10.0
_SNAPSHOT_SECONDS = 3.0
_RETEST_SECONDS = 60  # A self-test can fail for want of memory or time, so its failure is not for good.

log = logging.getLogger("fetchward")


@dataclass(frozen=True)
class Rendering:
    shown: list[Response]  # The page, and each of its origin that the tab went on to.
    snapshot: bytes | None = None  # Of the last of them. None if the browser failed, or was sent elsewhere.
    leaves_to: str | None = None
    failure: str | None = None
    is_unfinished: bool = False  # Time ran out.
    met_trouble: bool = False  # A request failed in a way that may pass.


class Renderer:
    """Thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._name = settings.browser
        self._line = Line(settings.browsers)
        self._testing = FairSemaphore(1)
        self._command: list[str] | None = None  # Set once it has passed the self-test.
        self._failure, self._retest_at = "", 0.0

    def render(self, page: Response, fragment: str | None, chain: RedirectChain) -> Rendering:
        """Raises `render_unavailable` if there is no usable browser."""
        chain.limiter.release()  # Or the host's other pages would wait for a browser too.
        if (command := self._proved(chain.deadline)) is None:
            raise Reason.NO_BROWSER.error({"cause": self._failure})
        url = f"{page.url.href}#{fragment}" if fragment else page.url.href
        with self._line.turn(page.url.host, chain), Broker(page, chain) as broker:
            try:
                snapshot = _run(command, url, broker, chain.deadline)
            except LeavesError as leaving:
                return Rendering(broker.shown[:], leaves_to=leaving.target, met_trouble=broker.met_trouble)
            except BrowserError as error:
                return Rendering([page], failure=f"the browser {error}")
        shown = broker.shown[:] or [page]
        while shown[-1].head.location:  # The tab did not get to where this led.
            shown.pop()
        return Rendering(shown, snapshot.data, is_unfinished=not snapshot.is_settled, met_trouble=broker.met_trouble)

    def prove(self) -> None:
        """Raises `StartupError` unless a confined browser runs a script."""
        if self._proved(Deadline(60)) is None:
            raise StartupError(self._failure)

    def _proved(self, deadline: Deadline) -> list[str] | None:
        if self._command is None:
            with self._testing.slot(deadline):
                if self._command is None and time.monotonic() >= self._retest_at:
                    self._self_test(deadline)
        return self._command

    def _self_test(self, deadline: Deadline) -> None:
        if (program := find_program(self._name)) is None:
            self._failure = f"the browser `{self._name}` was not found. On Debian, install chromium-headless-shell"
            return
        try:
            command = launch_command(program)
            snapshot = _run(command, "https://self-test.invalid/", _SelfTest(), deadline, keep_time=False)
            if b"ran 42" not in snapshot.data:
                raise BrowserError("ran no script")
            self._command = command
        except (BrowserError, OSError) as error:
            self._failure = f"the browser `{program}` failed its self-test: it {error}"
            self._retest_at = time.monotonic() + _RETEST_SECONDS
            log.warning("No page is rendered: %s.", self._failure)


class _SelfTest:
    def answer(self, request: PageRequest, kind: str, is_navigation: bool) -> Future[Answer | None]:
        script = b"new ResizeObserver(() => { document.body.innerText = `ran ${6 * 7}` }).observe(document.body)"
        page = b"<body><script>%s</script>" % script  # An observer also shows that frames work.
        return ready(Answer(200, [("content-type", "text/html")], page) if is_navigation else None)


def _run(command: list[str], url: str, broker: Answerer, deadline: Deadline, keep_time: bool = True) -> Snapshot:
    """With `keep_time`, it stops early enough for the job to take the snapshot and convert it."""
    spare = min(_SNAPSHOT_SECONDS, deadline.left() / 5)
    seconds = min(MAX_SECONDS, deadline.left() - 1.5 * spare) if keep_time else MAX_SECONDS
    with Process(command) as process, Pipe(process.input.fileno(), process.output.fileno()) as pipe:
        tab = Tab(process, pipe, broker, deadline, time.monotonic() + seconds)
        try:
            tab.open(url)
            return take_snapshot(tab, spare)
        except OutOfTimeError:
            raise BrowserError("did not answer in time") from None
