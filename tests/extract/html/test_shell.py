import pytest

from fetchward_worker.conversion import NEEDS_JAVASCRIPT
from reader import PROSE, paragraphs, read

HEAD = '<title>Map</title><meta name="description" content="All trees."><body>'
SCRIPT = '<script src="/app.js"></script>'
MENU = "".join(f'<a href="/{n}">Department {n}</a> ' for n in range(40))
SHELLS = {
    "nothing": "",
    "a word that says to wait": "<p>Loading…</p>",
    "that word in German": "<p>Wird geladen…</p>",
    "a template with its blanks": '<div id="list">{{ tree.name }}</div>',
    "a mount beside a rail": f'<div id="app"></div><div class="right-rail">Aside. {PROSE * 9}</div>',
    "a mount": '<a href="/">Home</a><div id="app"></div>',
    "a heading beside a mount of any name": '<h1>Map</h1><div id="trees"></div>',
    "a mount beside a long footer": f'<div id="root"></div><footer><p>Aside. {PROSE * 9}</p></footer>',
    "a mount beside divs": f'<div>{MENU}</div><div id="root"></div><div class="footer">Aside. {PROSE * 9}</div>',
    "an empty main beside a sidebar": f"<main><div></div></main><aside><p>Aside. {PROSE * 9}</p></aside>",
    "a waiting main beside a sidebar": f'<main>Loading the map...</main><div class="sidebar">Aside. {PROSE * 9}</div>',
    "a mount beside hidden text": f'<div id="app"></div><p hidden>{PROSE * 9}</p>',
    "a request for scripts": "<p>Orchard map</p><noscript>Turn on JavaScript.</noscript>",
}


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_says_what_it_is(name, raw):
    page = read(HEAD + SHELLS[name] + SCRIPT, raw=raw)
    assert page.is_shell
    assert "# Map" in page.text
    assert "All trees." in page.text
    assert page.text.endswith(NEEDS_JAVASCRIPT)


@pytest.mark.parametrize("name", [name for name, body in SHELLS.items() if "Aside." in body])
def test_a_shell_does_not_pass_off_its_sidebar_as_content(name):
    page = read(HEAD + SHELLS[name] + SCRIPT)
    assert "Aside." not in page.text
    assert "Aside." in page.rest


def test_a_short_page_with_a_script_is_rendered_but_not_called_empty():
    page = read(f"<p>The loading bay is closed today.</p>{SCRIPT}")
    assert (page.is_shell, page.text) == (True, "The loading bay is closed today.")


def test_a_script_that_counts_visitors_and_also_writes_makes_a_shell():
    assert read('<div id="app"></div><script>gtag("js"); app.innerHTML = "Trees"</script>').is_shell


@pytest.mark.parametrize(
    "body",
    ['<img src="map.png" alt="All trees">', '<iframe src="/film"></iframe>', "<p>This bay is for loading.</p>"],
)
def test_a_title_over_one_thing_is_not_called_empty(body):
    assert NEEDS_JAVASCRIPT not in read(f"<main><h1>Map</h1>{body}</main>{SCRIPT}").text


@pytest.mark.parametrize(
    "script",
    [
        "",
        "<script></script>",
        '<script type="application/ld+json">{"@type": "Place"}</script>',
        '<script type="text/template"><p>x</p></script>',
        f"<template>{SCRIPT}</template>",
        '<script src="https://www.googletagmanager.com/gtag/js?id=G-1"></script><script>gtag("js")</script>',
        '<script defer src="https://plausible.io/js/script.js"></script>',
    ],
)
def test_without_a_script_that_runs_there_is_no_shell(script):
    page = read(f'<p>Closed today.</p><div id="app"></div>{script}')
    assert (page.is_shell, page.text) == (False, "Closed today.")


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "body",
    [
        f'{paragraphs(3)}<div id="app"></div>',
        f"<main></main><div>{paragraphs(3)}</div>",
        f'<div class="has-sidebar">{paragraphs(3)}</div><div id="root"></div>',
        f"<nav><a href=/>Home</a><main>{paragraphs(3)}</main>",
        f"<h1>Departments</h1>{MENU}<noscript>Turn on JavaScript.</noscript>",
        f'<h1>Saws</h1><p>{PROSE * 2}</p><img src="saw.png">',
    ],
)
def test_a_page_with_its_content_is_no_shell(body, raw):
    page = read(body + SCRIPT, raw=raw)
    assert not page.is_shell
    assert NEEDS_JAVASCRIPT not in page.text


@pytest.mark.parametrize("raw", [False, True])
def test_a_refresh_for_browsers_without_scripts_counts_only_on_an_empty_page(raw):
    fallback = '<noscript><meta http-equiv="refresh" content="0; url=/plain"></noscript>'
    assert read(SCRIPT + fallback, raw=raw).refresh == "https://orchard.example/plain"
    assert read(SCRIPT + fallback + paragraphs(3), raw=raw).refresh is None
