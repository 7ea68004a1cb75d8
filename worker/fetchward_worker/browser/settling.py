"""When a page has finished drawing itself, and the snapshot that is then taken.

Neither a quiet network nor a short wait tells: pages poll, and wait on timers. So the page's own clock is run forward
in growing steps, with its requests answered in between, until its text has stopped changing.
"""

import time
from contextlib import suppress
from typing import NamedTuple

from fetchward_worker.browser.process import BrowserError
from fetchward_worker.browser.tab import OutOfTimeError, Tab
from fetchward_worker.computed_style import PROPERTIES

# In milliseconds of the page's clock. Within a longer step, a page could start a request and also give up on it.
_FIRST_STEP, _LONGEST_STEP = 100, 2500
_GROWTH, _MAX_STEPS = 5, 40
_QUIET, _QUIET_IF_EMPTY = 5000, 12_000
# Workers and databases keep real time, and are heard only while the clock runs. So a page that may be waiting for one
# takes its last steps in several parts, with a pause of so many seconds after each.
_LAST_PARTS, _PAUSE = 15, 0.02
_FEW_WORDS, _FULL_PAGE = 40, 300  # Characters.

# Ends animations, and measures the page: its own text, which is 0 while it says that it is loading, all of its text,
# and its elements. Digits do not count, since clocks and counters change them.
_MEASURE = r"""(() => {
  let text = "", around = "", elements = 0, isBusy = false;
  const visit = (root) => {
    for (const animation of root.getAnimations()) try { animation.finish() } catch {}
    for (const top of root.body ? [root.body] : root.children) if (top.checkVisibility()) text += top.innerText + "\n";
    for (const element of root.querySelectorAll("*")) {
      elements++;
      if (element.matches("nav, footer, aside") && element.checkVisibility()) around += element.innerText;
      isBusy ||= element.ariaBusy == "true";
      const inner = element.shadowRoot ?? element.contentDocument;
      if (inner) visit(inner);
    }
  };
  visit(document);
  const length = (words) => words.replace(/[\d\s]+/g, "").length;
  isBusy ||= /^loading\b.{0,30}$/im.test(text);
  return [isBusy ? 0 : length(text) - length(around), length(text), elements];
})()"""


class Snapshot(NamedTuple):
    data: bytes  # The browser's JSON, which only a confined parser reads.
    is_settled: bool  # False if time ran out.


def take_snapshot(tab: Tab, grace: float) -> Snapshot:
    """Lets the page settle until the tab's time is up. The snapshot itself may take `grace` seconds more."""
    is_settled = False
    with suppress(OutOfTimeError):
        _settle(tab)
        is_settled = True
    tab.until += grace
    if not is_settled:  # It may be in an endless loop.
        tab.send("Emulation.setScriptExecutionDisabled", value=True)
        tab.send("Runtime.terminateExecution")
    if not (data := tab.call("DOMSnapshot.captureSnapshot", computedStyles=PROPERTIES)):
        raise BrowserError("gave no snapshot")
    return Snapshot(bytes(data), is_settled)


def _settle(tab: Tab) -> None:
    tab.wait(lambda: tab.is_parsed)
    step, quiet, text, before = _FIRST_STEP, 0, 0, None
    for _ in range(_MAX_STEPS):
        parts = _LAST_PARTS if quiet >= _QUIET and (tab.has_workers or not text) else 1
        for _ in range(parts):
            tab.advance(step // parts)
            tab.lay_out()
            if tab.has_workers or parts > 1:
                tab.sleep(_PAUSE)
        tab.rest()
        size = tab.evaluate(_MEASURE)
        now = size, tab.requests
        text = size[0] if size else 0
        _wait_for_answers(tab, text)
        if now != before or size is None:
            step, quiet, before = _FIRST_STEP, 0, now
        elif (quiet := quiet + step) < (_QUIET if text >= _FEW_WORDS else _QUIET_IF_EMPTY):
            step = min(step * _GROWTH, _LONGEST_STEP)
        else:
            return


def _wait_for_answers(tab: Tab, text: int) -> None:
    """A long poll never ends, so the more text there is already, the less we wait."""
    patience = 2 if text >= _FULL_PAGE else 4 if text >= _FEW_WORDS else float("inf")
    tab.wait(lambda: all(time.monotonic() - request.since > patience for request in tab.pending))
