"""The browser's one tab: commands and their replies, while its requests go to the broker and its dialogs are shut."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from msgspec import Raw

from fetchward_worker.browser import messages
from fetchward_worker.browser.devtools import Pipe
from fetchward_worker.browser.messages import PageRequest, decode
from fetchward_worker.browser.process import Process
from fetchward_worker.deadline import Deadline

_WINDOW = {"width": 1280, "height": 10_000}  # So tall that lazy content is in view.
_FIRST_REST, _LONGEST_REST, _ALL_RESTS = 0.001, 0.008, 2.0  # Seconds. The last is what a page that never idles costs.
_POLLING = 8  # Requests to one path.
_SIZE_INTERVAL = 0.05  # Seconds between looks at its memory.

# With no painting, frames are few and the browser is never idle, so what waits for either goes by the page's clock.
# Frames slow down after a while, since an animation may never end. Idle time runs out by asking, as the clock stands.
_PRELUDE = """{
  const { setTimeout, clearTimeout, performance } = window;
  let frames = 0;
  window.requestAnimationFrame = (run) => setTimeout(() => run(performance.now()), frames++ < 64 ? 16 : 250);
  window.requestIdleCallback = (run) => {
    let left = 500;
    return setTimeout(() => run({ didTimeout: false, timeRemaining: () => Math.max(0, left--) / 10 }), 20);
  };
  window.cancelAnimationFrame = window.cancelIdleCallback = (id) => clearTimeout(id);
  window.close = () => {};  // The text would go with the tab.
}"""


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes | bytearray


class Answerer(Protocol):
    def answer(self, request: PageRequest, kind: str, is_navigation: bool) -> Future[Answer | None]:
        """None fails the request. An exception ends the rendering."""


def ready(answer: Answer | None) -> Future[Answer | None]:
    future: Future[Answer | None] = Future()
    future.set_result(answer)
    return future


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Pending:
    request_id: str
    answer: Future[Answer | None]
    since: float = field(default_factory=time.monotonic)


class Tab:
    """Every wait raises `OutOfTimeError` once `until` has passed."""

    def __init__(self, process: Process, pipe: Pipe, broker: Answerer, deadline: Deadline, until: float) -> None:
        self._process, self._pipe, self._broker, self._deadline = process, pipe, broker, deadline
        self.until = until
        self.pending: list[Pending] = []
        self.requests = 0  # Not counting the many to one path that are polling.
        self._paths: Counter[int] = Counter()
        self.is_parsed = False  # The document in the tab has been read to its end.
        self.has_workers = False
        self._is_advancing = False
        self._replies: dict[int, Raw | None] = {}
        self._next_size_check, self._rests_left = 0.0, _ALL_RESTS
        self._frame = self._session = ""

    def open(self, url: str) -> None:
        self._pipe.send("Fetch.enable")  # With no session, so that it holds for workers and frames too.
        created = self.call("Target.createTarget", url="", enableBeginFrameControl=True, **_WINDOW)
        self._frame = decode(created, messages.Target).target_id
        attached = self.call("Target.attachToTarget", targetId=self._frame, flatten=True)
        self._session = decode(attached, messages.Session).session_id
        self.send("Page.enable")
        self.send("Page.addScriptToEvaluateOnNewDocument", source=_PRELUDE)
        self.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)
        self.send("Page.navigate", url=url)
        self.wait(lambda: self.requests > 0)

    def send(self, method: str, **params: object) -> int:
        return self._pipe.send(method, self._session, **params)

    def call(self, method: str, **params: object) -> Raw:
        """A command's result, which is empty if it failed."""
        number = self.send(method, **params)
        self._replies[number] = None
        self.wait(lambda: self._replies[number] is not None)
        return self._replies.pop(number) or Raw()

    def evaluate(self, script: str) -> tuple[int, ...] | None:
        """Runs a script where the page cannot change what it sees. None if the page went away meanwhile."""
        if world := self.call("Page.createIsolatedWorld", frameId=self._frame, worldName="fetchward"):
            context = decode(world, messages.World).execution_context_id
            if result := self.call("Runtime.evaluate", expression=script, contextId=context, returnByValue=True):
                return decode(result, messages.Evaluated[tuple[int, ...]]).result.value
        return None

    def advance(self, milliseconds: int) -> None:
        """Runs the page's clock forward, as fast as its timers allow."""
        self._is_advancing = True
        self.send(
            "Emulation.setVirtualTimePolicy",
            policy="advance",
            budget=milliseconds,
            maxVirtualTimeTaskStarvationCount=100,
        )
        self.wait(lambda: not self._is_advancing)

    def lay_out(self) -> None:
        """Runs one frame, which observers and animations wait for. Nothing is painted."""
        self.call("HeadlessExperimental.beginFrame", noDisplayUpdates=True)

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._serve(left)

    def rest(self) -> None:
        """Waits while the browser computes, as a worker or a database does outside the page's clock."""
        seconds = _FIRST_REST
        while self._rests_left > 0 and self._process.is_busy():
            self._rests_left -= seconds
            self.sleep(seconds)
            seconds = min(2 * seconds, _LONGEST_REST)

    def wait(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._serve(_SIZE_INTERVAL)

    def _serve(self, seconds: float) -> None:
        now = time.monotonic()
        if now > self.until:
            raise OutOfTimeError
        if now > self._next_size_check:
            self._process.check_size()
            self._next_size_check = now + _SIZE_INTERVAL
        for message in self._pipe.receive(min(seconds, _SIZE_INTERVAL, self._deadline.left())):
            self._on_message(message)
        for request in [request for request in self.pending if request.answer.done()]:
            self.pending.remove(request)
            self._reply(request.request_id, request.answer.result())

    def _on_message(self, message: messages.Message) -> None:
        if message.id in self._replies:
            self._replies[message.id] = message.result
        elif message.method == "Fetch.requestPaused":
            self._on_request(decode(message.params, messages.RequestPaused))
        elif message.method == "Page.domContentEventFired":
            self.is_parsed = True
        elif message.method == "Page.frameStoppedLoading":  # A script may have stopped it half-way.
            self.is_parsed |= decode(message.params, messages.Frame).frame_id == self._frame
        elif message.method == "Target.attachedToTarget":
            self.has_workers |= bool(self._session)  # Before that, it is the tab itself.
        elif message.method == "Emulation.virtualTimeBudgetExpired":
            self._is_advancing = False
        elif message.method == "Page.javascriptDialogOpening":  # Leaving a page is all that we agree to.
            is_leaving = decode(message.params, messages.DialogOpening).type == "beforeunload"
            self.send("Page.handleJavaScriptDialog", accept=is_leaving)

    def _on_request(self, paused: messages.RequestPaused) -> None:
        is_navigation = paused.resource_type == "Document" and paused.frame_id == self._frame
        if not self.requests:
            self.is_parsed = False  # That was the blank page.
        self._paths[path := hash(paused.request.url.partition("?")[0])] += 1
        self.requests += self._paths[path] <= _POLLING
        answer = self._broker.answer(paused.request, paused.resource_type, is_navigation)
        answer.add_done_callback(lambda _: self._pipe.wake())
        self.pending.append(Pending(paused.request_id, answer))

    def _reply(self, request_id: str, answer: Answer | None) -> None:
        if answer is None:  # With any other reason, a refused navigation would put an error page in the page's place.
            self._pipe.send("Fetch.failRequest", requestId=request_id, errorReason="Aborted")
            return
        self._pipe.send(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=answer.status,
            responsePhrase="-",  # It refuses a status for which it knows no phrase.
            binaryResponseHeaders="\0".join(f"{name}: {value}" for name, value in answer.headers).encode("latin-1"),
            body=answer.body,
        )
