"""Snapshots come from the real browser, since their format is what is being tested."""

import time

import pytest

from browser_lab import program  # noqa: F401
from fetchward_policy import HTML
from fetchward_worker.browser.devtools import Pipe
from fetchward_worker.browser.process import Process, launch_command
from fetchward_worker.browser.settling import take_snapshot
from fetchward_worker.browser.tab import Answer, Tab, ready
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.extract.html import snapshot

URL = "https://a.test/"


@pytest.fixture
def read(program):  # noqa: F811
    def read(markup, **others):
        pages = {URL: markup} | {f"https://b.test/{name}/": text for name, text in others.items()}

        class Site:
            def answer(self, request, *_):
                page = pages.get(request.url)
                return ready(page and Answer(200, [("content-type", "text/html")], f"<!doctype html>{page}".encode()))

        with Process(launch_command(program)) as child, Pipe(child.input.fileno(), child.output.fileno()) as pipe:
            (tab := Tab(child, pipe, Site(), Deadline(60), time.monotonic() + 30)).open(URL)
            data = take_snapshot(tab, 20).data
        return snapshot.read(data, Source(HTML, "text/html", URL, raw=True))

    return read


def styled(word, rules):
    """Through selectors that only a browser resolves."""
    sheet = "".join(f"[data-n='{word}{n}'] {{ {rule} }}" for n, rule in enumerate(rules))
    return f"<style>{sheet}</style>" + "".join(f"<p data-n='{word}{n}'>{word}{n}.</p>" for n in range(len(rules)))


def test_what_computed_styles_hide_is_left_out(read):
    hiding = [
        "display: none",
        "visibility: hidden",
        "content-visibility: hidden",
        "opacity: 0",
        "opacity: 0; position: absolute; transition: opacity 1s",
        "font-size: 0",
        "color: transparent",
        "color: white",
        "color: navy; background: navy",
        "position: absolute; left: -9999px",
        "position: fixed; top: -500px",
        "text-indent: -9999px",
        "height: 0; overflow: hidden",
        "position: absolute; width: 1px; height: 1px; overflow: hidden",
        "position: absolute; clip: rect(0 0 0 0)",
        "clip-path: inset(50%)",
        "transform: scale(0)",
    ]
    showing = [
        "display: contents",
        "opacity: 0; animation: appear 9s 60s forwards",
        "opacity: 0; transition: opacity 1s",
        "color: white; background: navy",
        "color: white; position: relative",
        "color: transparent; background: linear-gradient(red, blue); background-clip: text",
        "height: 0",
        "margin-top: 40000px; content-visibility: auto",
    ]
    text = read(
        f"<style>@keyframes appear {{ to {{ opacity: 1 }} }}</style>{styled('gone', hiding)}{styled('seen', showing)}"
    ).text
    assert text.split() == [f"seen{n}." for n in range(len(showing))]


def test_folds_and_tabs_stay_and_markup_that_css_overrules_hides_nothing(read):
    text = read(
        "<style>[data-off] { display: none } [data-on] { display: block !important }</style>"
        "<details><summary>One</summary><p>Two</p><p hidden>GONE</p></details>"
        "<div role='tabpanel' data-off><p>Three</p></div>"
        "<p data-on hidden>Four</p><p data-on class='hidden' style='display: none'>Five</p>"
        "<noscript>GONE</noscript><p data-off id='late'></p>"
        "<script>late.append(Object.assign(document.createElement('div'), {innerText: 'GONE'}))</script>"
    ).text
    assert text.split() == ["One", "Two", "Three", "Four", "Five"]


def test_a_box_of_no_height_hides_only_what_it_clips(read):
    text = read(
        "<style>[data-flat] { overflow: hidden; height: 0 } main { position: absolute; inset: 0 }</style>"
        "<div data-flat><div><main>Seen <img src='a.png' alt='Map'></main></div></div>"
        "<div data-flat><div style='position: relative; height: 200px'><main>GONE</main></div></div>"
    ).text
    assert text == "Seen ![Map](https://a.test/a.png)"


def test_a_hidden_view_does_not_stand_in_for_a_short_page(read):
    view = f"<section data-off><h1>GONE</h1><p>{'Gone. ' * 99}</p></section>"
    assert read(f"<style>[data-off] {{ display: none }}</style><p>Seen</p>{view}").text == "Seen"


def test_shadow_roots_and_frames_stand_where_they_are_drawn(read):
    text = read(
        "<div id='host'><i slot='a'>Two</i><i slot='none'>GONE</i></div>"
        "<iframe src='https://b.test/inner/'>GONE</iframe><iframe src='https://b.test/refused/'></iframe>"
        "<iframe width='1' height='1' srcdoc='GONE'></iframe><iframe hidden srcdoc='GONE'></iframe><p>Four</p>"
        "<script>host.attachShadow({mode: 'closed'}).innerHTML = '<p>One</p><slot name=a></slot>'</script>",
        inner="<title>GONE</title><a href='next'>Three</a>",
    ).text
    assert text.split() == ["One", "*Two*", "[Three](https://b.test/inner/next)", "Four"]


def test_text_is_set_as_it_was_laid_out(read):
    text = read(
        "<style>[data-row] { display: flex } [data-column] { display: grid } [data-code] { white-space: pre; "
        "font-family: monospace }</style><div data-row><div>GET</div><span>/berths</span><a>List</a></div>"
        "<div data-column><span>Above</span><x-part>Below</x-part></div><p>un<span>broken</span></p>"
        "<div data-code>if a:\n    b</div>"
    ).text
    assert text == "GET /berths List\n\nAbove\n\nBelow\n\nunbroken\n\n```\nif a:\n    b\n```"


def test_text_stays_text_and_the_page_keeps_its_metadata(read):
    found = read(
        "<body><a href='b' id='link'>Café</a><p id='out'></p><script>document.title = 'Late';"
        r"out.append('</p><h1>x \ud83d \\ud83d 😀'); link.title = '\x22><h1>y';"
        "history.pushState(0, '', '/a/')</script>"
    )
    assert found.title == "Late"
    assert not found.outline
    assert not found.is_shell
    assert "[Café](https://a.test/a/b" in found.text
    assert "x ? " in found.text
    assert found.text.endswith("ud83d 😀")
