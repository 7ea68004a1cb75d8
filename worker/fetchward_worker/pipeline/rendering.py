"""The step that runs a page's scripts: when it is taken, which text stands, and for how long that is fresh."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from msgspec import structs

from fetchward.options import Request
from fetchward_policy import HTML, FetchError, Policy, Reason, fragment_of, parse_url
from fetchward_worker.conversion import NEEDS_JAVASCRIPT, Extraction, Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.net.redirects import Hop, RedirectChain
from fetchward_worker.net.transfer import Response
from fetchward_worker.pipeline.document import Document
from fetchward_worker.settings import Settings

if TYPE_CHECKING:
    from fetchward_worker.browser.renderer import Renderer

_FRESH_SECONDS = 60
_SNAPSHOT = replace(HTML, reader="html.snapshot")
_NO_BROWSER = (
    "Its scripts were not run, since no browser works here. "
    "The operator can install chromium-headless-shell, and check it with `fetchward doctor`."
)
_NO_GAIN = "Its scripts were run, but gave no more text."
_UNFINISHED = "Time ran out before its scripts had finished, so text may be missing."


@dataclass(frozen=True)
class Outcome:
    response: Response
    extraction: Extraction
    note: str | None = None
    rendered: bool = False  # The text is the browser's.
    fresh_for: float | None = None  # At most. None if no script ran.

    def amend(self, document: Document) -> Document:
        notes = (*document.notes, self.note) if self.note else document.notes
        if self.fresh_for is None:
            return structs.replace(document, notes=notes)
        hops = (*document.hops[:-1], _scripted(document.hops[-1], self.fresh_for))
        # That the page has not changed would say nothing of what its scripts fetch, so it keeps no validators.
        return structs.replace(document, hops=hops, rendered=self.rendered, notes=notes, validators={})


class RenderingStep:
    """Thread-safe. Nothing of the browser is loaded before a page needs it, unless `javascript` is true."""

    def __init__(self, settings: Settings, convert: Callable[[Response, Source, Deadline], Extraction]) -> None:
        self._settings, self._convert = settings, convert
        self._renderer: Renderer | None = None
        self._lock = threading.Lock()
        if settings.javascript:
            self._load_renderer().prove()

    def is_wanted(self, request: Request, source: Source, static: Extraction) -> bool:
        asked = request.options["render"]
        by_default = static.is_shell and self._settings.javascript is not False
        return source.media is HTML and (by_default if asked is None else asked)

    def run(
        self, request: Request, response: Response, source: Source, static: Extraction, chain: RedirectChain
    ) -> Outcome | None:
        """None if a script sent the browser elsewhere, which is then the chain's next hop."""
        if self._settings.javascript is False:
            raise Reason.NO_BROWSER.error({"cause": "the setting `javascript` is false"})
        try:
            with chain.deadline.phase("render"):
                fragment = chain.progress.fragment or fragment_of(request.url)
                rendering = self._load_renderer().render(response, fragment, chain)
        except FetchError as error:
            if error.reason is not Reason.NO_BROWSER or request.options["render"]:
                raise
            return Outcome(response, static, _NO_BROWSER)

        fresh_for = 0 if rendering.met_trouble or rendering.is_unfinished else _FRESH_SECONDS
        if rendering.leaves_to is not None:
            _record(chain, rendering.shown, fresh_for, rendering.leaves_to)
            return None
        last = rendering.shown[-1]
        found = self._read(rendering.snapshot, last, source, chain.deadline) if rendering.snapshot else None
        if found is None:
            note = f"Its scripts could not be run to the end: {rendering.failure or 'the result could not be read'}."
            return Outcome(response, static, note, fresh_for=0)
        unfinished = _UNFINISHED if rendering.is_unfinished else None
        has_moved_on = static.is_shell and last.url != response.url
        # The length of markup is no measure, since a snapshot has no scripts or stylesheets.
        if source.format != "html" and not has_moved_on and _gives_less(found, static):
            return Outcome(response, static, unfinished or _NO_GAIN, fresh_for=fresh_for)
        _record(chain, rendering.shown, fresh_for)
        return Outcome(last, found, unfinished, rendered=True, fresh_for=fresh_for)

    def _read(self, snapshot: bytes, page: Response, source: Source, deadline: Deadline) -> Extraction | None:
        source = structs.replace(source, media=_SNAPSHOT, url=page.url.href, may_be_cut=False)
        try:
            return self._convert(replace(page, body=bytearray(snapshot)), source, deadline)
        except FetchError as error:
            if error.reason in (Reason.CHALLENGE, Reason.CANCELLED):
                raise
            return None

    def _load_renderer(self) -> "Renderer":
        from fetchward_worker.browser.renderer import Renderer

        with self._lock:
            self._renderer = self._renderer or Renderer(self._settings)
            return self._renderer


def after_scripts(policy: Policy, history: Sequence[Hop]) -> Policy:
    """The policy for the rest of a chain. A script's navigation, and the redirects after it, get what its page got."""
    for hop in history:
        if hop.ran_scripts and hop.private:
            own = frozenset({parse_url(hop.url).hostname.removesuffix(".")})
            policy = replace(policy, call_hosts=own, private_hosts=own)
        elif hop.ran_scripts:
            policy = replace(policy, private_hosts=frozenset())
    return policy


def _record(chain: RedirectChain, shown: list[Response], fresh_for: float, leaves_to: str | None = None) -> None:
    """Enters the browser's navigations as redirects. A reload is none."""
    moves = [(page, following.url.href) for page, following in pairwise(shown) if page.url != following.url]
    history = chain.progress.history
    for page, target in moves if leaves_to is None else [*moves, (shown[-1], leaves_to)]:
        chain.redirect(page, target)
        history[-1] = _scripted(history[-1], fresh_for)
    chain.policy = after_scripts(chain.policy, history)


def _scripted(hop: Hop, fresh_for: float) -> Hop:
    return structs.replace(hop, ran_scripts=True, lifetime=hop.lifetime and min(hop.lifetime, fresh_for))


def _gives_less(rendered: Extraction, static: Extraction) -> bool:
    """A little less is no loss: a placeholder goes, or text that a stylesheet hides."""
    before = static.text.removesuffix(NEEDS_JAVASCRIPT)
    if before == static.text:
        return len(rendered.text) < 0.9 * len(before)
    # The text of a page that waits for its scripts is mostly its title and description.
    is_nothing_new = set(rendered.text.split()) <= set(before.split())
    return is_nothing_new or len(rendered.text) < 0.5 * len(before)
