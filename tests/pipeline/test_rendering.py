"""Rendering from end to end, with the real browser."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from browser_lab import app, program  # noqa: F401
from fetchward_policy import Policy
from fetchward_worker import Fetcher, StartupError
from fetchward_worker.browser.settling import Snapshot
from fetchward_worker.net.redirects import Hop
from fetchward_worker.pipeline.rendering import after_scripts
from lab import OPEN, SENTENCE, article, eventually
from rig import failure

pytestmark = pytest.mark.usefixtures("program")
KEEP = {"Cache-Control": "max-age=600"}


@pytest.fixture
def public_fetcher(public_lab):
    with ExitStack() as stack:
        yield lambda **changes: stack.enter_context(Fetcher(public_lab.config(**changes)))


def test_a_shell_is_rendered_and_cached_by_its_fragment(fetch, site):
    site.serve("/data", "late", type="text/plain", headers={"Set-Cookie": "seen=yes"})
    script = """const before = document.cookie; alert(1); await new Promise((go) => setTimeout(go, 4000));
return [before, await (await fetch('/data')).text(), document.cookie, location.hash]"""
    url = site.serve(body=app(script), headers=KEEP | {"ETag": '"1"'})
    for fragment, cached in [("#/a", False), ("#/b", False), ("#/a", True)]:
        page = fetch(url + fragment)
        assert page.content.endswith(f"Result: ,late,seen=yes,{fragment}.")
        assert (page.rendered, page.cached, page.url, page.notes) == (True, cached, url, ())
    assert "needs JavaScript" in fetch(url, render=False).content


def test_an_ordinary_page_loads_nothing_of_the_browser(lab, site):
    script = "import sys; from fetchward_worker import Fetcher; Fetcher(sys.argv[1]).fetch(sys.argv[2]); "
    script += "sys.exit(any(name.startswith('fetchward_worker.browser') for name in sys.modules))"
    url = site.serve(body=article("<script src='/app.js'></script>"))
    subprocess.run([sys.executable, "-c", script, lab.config(), url], check=True)


def test_render_true_runs_any_page_and_the_longer_text_stands(fetcher, site):
    url = site.serve(body=article("<p id='more'>Loading the price</p><script>more.innerText = 'Nine euros'</script>"))
    assert "Nine euros" in fetcher.fetch(url, render=True).content
    assert '<p id="more">Nine euros</p>' in fetcher.fetch(url, render=True, format="html").content
    page = fetcher.fetch(site.serve("/b", article("<script>document.body.innerText = 'Oops'</script>")), render=True)
    assert ("Stage 3" in page.content, page.rendered) == (True, False)


def test_a_page_that_stops_its_own_loading_and_computes_in_a_worker_settles(fetcher, site):
    site.serve("/sum.js", "let n = 0; while (n < 3e6) n++; postMessage(n)", type="text/javascript")
    script = "stop(); return new Promise((give) => { new Worker('/sum.js').onmessage = (event) => give(event.data) })"
    page = fetcher.fetch(site.serve(body=app(script, f"<p>{SENTENCE}</p>")))
    assert ("Result: 3000000" in page.content, page.notes) == (True, ())


@pytest.mark.parametrize(
    "script",
    [
        "for (let n = 0; n < 60; n++) await new Promise(requestAnimationFrame)",
        "for (let n = 0; n < 3; n++) for (const idle = await new Promise(requestIdleCallback); idle.timeRemaining(););",
        "await new Promise((go) => new IntersectionObserver(go).observe(root))",
        "close(); await new Promise((go) => setTimeout(go, 500))",
    ],
)
def test_a_page_with_text_gets_its_frames_and_idle_time(fetcher, site, script):
    page = fetcher.fetch(site.serve(body=app(f"{script}; return 1", f"<p>{SENTENCE}</p>")))
    assert ("Result: 1" in page.content, page.notes) == (True, ())


def test_an_empty_page_is_heard_out_by_its_database(fetcher, site):
    script = """const opening = indexedDB.open('a');
opening.onupgradeneeded = () => opening.result.createObjectStore('s');
await new Promise((go) => { opening.onsuccess = go });
for (let n = 0; n < 10; n++) await new Promise((go) => {
  opening.result.transaction('s', 'readwrite').objectStore('s').put(1, n).transaction.oncomplete = go }); return 1"""
    assert "Result: 1" in fetcher.fetch(site.serve(body=app(script))).content


def test_a_short_page_waits_for_its_workers_timer(fetcher, site):
    site.serve("/late.js", "setTimeout(() => postMessage(1), 300)", type="text/javascript")
    script = "return new Promise((give) => { new Worker('/late.js').onmessage = (event) => give(event.data) })"
    assert "Result: 1" in fetcher.fetch(site.serve(body=app(script, "<h1>Notes</h1>"))).content


def test_a_shell_that_stays_empty_keeps_its_notice(fetcher, site):
    page = fetcher.fetch(site.serve(body="<title>App</title><div id='app'>Loading…</div><script>fail()</script>"))
    assert "needs JavaScript" in page.content
    assert page.notes == ("Its scripts were run, but gave no more text.",)


def test_an_endless_loop_gives_what_there_is_and_is_not_cached(fetcher, site):
    fetcher.fetch(site.serve("/first", app("")))  # The self-test should not take from the timeout.
    url = site.serve(body=f"<body><script>document.body.append('{SENTENCE}'); for (;;);</script>", headers=KEEP)
    page = fetcher.fetch(url, timeout=5)
    assert SENTENCE.strip() in page.content
    assert "Time ran out" in page.notes[0]
    site.serve()
    assert not fetcher.fetch(url).cached


def test_a_page_that_fills_shared_memory_is_stopped(fetcher, site, monkeypatch):
    monkeypatch.setattr("fetchward_worker.browser.process.MAX_MEMORY", 200 * 2**20)
    script = """for (let n = 0; n < 12; n++) { const canvas = document.createElement('canvas');
canvas.width = canvas.height = 3000; canvas.style = 'position: fixed'; document.body.append(canvas);
canvas.getContext('2d').fillRect(0, 0, 3000, 3000); await new Promise(requestAnimationFrame) }"""
    page = fetcher.fetch(site.serve(body=app(script)))
    assert "took too much memory" in page.notes[0]


def test_the_static_text_stands_if_the_snapshot_is_nonsense(fetcher, site, monkeypatch):
    url = site.serve(body=article("<script>0</script>"))
    fetcher.fetch(url, render=True)  # The self-test needs a real one.
    monkeypatch.setattr("fetchward_worker.browser.renderer.take_snapshot", lambda *_: Snapshot(b"{}", True))
    page = fetcher.fetch(url, render=True)
    assert ("Stage 3" in page.content, page.rendered) == (True, False)
    assert "could not be read" in page.notes[0]


def test_a_text_is_not_fresh_after_a_passing_fault(fetcher, site):
    site.serve("/data", status=503)
    url = site.serve(body=app("return (await fetch('/data')).status"), headers=KEEP)
    assert "Result: 503" in fetcher.fetch(url).content
    site.serve("/data")
    assert "Result: 200" in fetcher.fetch(url).content


def test_navigation_is_followed_and_the_url_is_one_that_was_fetched(public_lab, public_fetcher):
    first, second = public_lab.site(), public_lab.site()
    end = second.serve("/end", app("history.replaceState(0, '', '/forged'); return location.pathname"))
    urls = [first.serve("/", app("document.cookie = 'a=1'; location = '/b'")), first.redirect("/b", "/c")]
    urls += [first.serve("/c", app(f"location = '{second.url()}'")), second.serve("/", app("location = '/end'"))]
    page = public_fetcher().fetch(urls[0])
    assert (page.url, page.redirects) == (end, tuple(urls))
    assert "Result: /forged" in page.content
    assert first.requests[-1].headers["Cookie"] == "a=1"


def test_no_navigation_leads_a_public_page_to_a_private_address(public_lab, public_fetcher):
    site, other, wiki = public_lab.site(), public_lab.site(), public_lab.site(OPEN)
    fetcher = public_fetcher(exact=[(wiki.host, OPEN)])
    for target in (wiki.serve(), other.redirect("/", wiki.url())):
        with failure("host_not_fetchable"):
            fetcher.fetch(site.serve(body=app(f"location = '{target}'")))
    assert not wiki.requests


def test_after_a_private_page_navigates_no_redirect_leaves_its_host():
    policy = after_scripts(Policy(), [Hop("https://wiki.test/", True, 0, ran_scripts=True)])
    assert policy.admit("https://wiki.test/a")
    assert not policy.opens("files.wiki.test")
    with failure("host_not_allowed"):
        policy.admit("https://other.test/")


def test_one_calls_host_lists_do_not_spoil_the_page_for_another(public_lab, public_fetcher):
    site, cdn, fetcher = public_lab.site(), public_lab.site(), public_fetcher()
    script = cdn.serve(body=f"app.innerText = '{SENTENCE}'", type="text/javascript")
    url = site.serve(body=f"<div id='app'></div><script src='{script}'></script>", headers=KEEP)
    assert not fetcher.fetch(url, deny_hosts=[cdn.host]).rendered
    assert fetcher.fetch(url).rendered


def test_one_host_never_holds_every_browser(new_fetcher, lab, site):
    fetcher, release = new_fetcher(), threading.Event()
    site.handle("/held", lambda exchange: (release.wait(20), exchange.reply("")))
    url = site.serve(body=app("return (await fetch('/held')).status"))
    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(fetcher.fetch, f"{url}#{n}") for n in range(2)]
        eventually(lambda: any(each.path == "/held" for each in site.requests))
        assert fetcher.fetch(lab.site().serve(body=app(""))).rendered
        assert fetcher.fetch(site.serve("/plain")).content
        assert [each.path for each in site.requests].count("/held") == 1
        release.set()
    assert all("Result: 200" in job.result().content for job in jobs)


def test_shells_in_line_leave_their_hosts_slots_and_the_pools_threads(new_pool, site):
    pool, release = new_pool(workers=0, host_concurrency=2, browsers=1), threading.Event()
    pool.start_worker("--concurrency", "5")
    site.handle("/held", lambda exchange: (release.wait(20), exchange.reply("")))
    shell = app("return (await fetch('/held')).status")
    jobs = [pool.client.submit(site.serve(f"/{n}", shell)) for n in range(6)]
    eventually(lambda: any(each.path == "/held" for each in site.requests))
    assert pool.client.fetch(site.serve("/plain")).content
    assert [each.path for each in site.requests].count("/held") == 1
    release.set()
    assert all("Result: 200" in job.result().content for job in jobs)


@pytest.mark.parametrize("settings", [{"javascript": False}, {"browser": "/no/such"}, {"browser": "/bin/true"}])
def test_without_a_usable_browser(new_fetcher, site, settings):
    fetcher, url = new_fetcher(**settings), site.serve(body=app(""))
    page = fetcher.fetch(url)
    assert "needs JavaScript" in page.content
    assert ("install chromium-headless-shell" in str(page)) == ("browser" in settings)
    with failure("render_unavailable"):
        fetcher.fetch(url, render=True)


def test_javascript_true_is_proved_at_the_start(new_fetcher):
    with pytest.raises(StartupError, match="failed its self-test"):
        new_fetcher(javascript=True, browser="/bin/true")
