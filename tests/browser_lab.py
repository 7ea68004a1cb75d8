"""What the tests of rendering share."""

import pytest

from fetchward_worker.browser.process import find_program
from lab import SENTENCE, need

PROGRAM = find_program("chromium-headless-shell")


@pytest.fixture
def program():
    need(PROGRAM, "chromium-headless-shell")
    return PROGRAM


def app(script, markup=""):
    """A shell that shows what an async function returns, or "failed"."""
    return (
        f"<!doctype html><title>App</title>{markup}<div id='root'></div><script>(async () => {{ {script} }})()"
        f".catch(() => 'failed').then((said) => {{ root.innerText = `{SENTENCE} Result: ${{said}}.` }})</script>"
    )
