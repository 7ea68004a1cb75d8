import json
import signal
import subprocess

import pytest

from lab import CANARY, article, eventually
from rig import FETCHWARD, command


@pytest.fixture(params=["embedded", "pool"])
def where(request, lab):
    return (
        ["--config", lab.config()] if request.param == "embedded" else ["--redis", request.getfixturevalue("pool").url]
    )


def test_get_prints_pages_and_tells_of_failures(where, site):
    done = command("get", site.serve(), site.url("/absent"), "--max-chars", 14, *where)
    assert done.stdout.startswith(f"url: {site.url()}\ntruncated: true\nextraction: readability\n\n# Night trains\n\n[")
    assert "404 Not Found" in done.stderr
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "1 fetched, 1 failed: 1 http_status")


def test_a_list_reads_the_same_however_it_was_saved(where, site, tmp_path):
    site.serve("*")
    (tmp_path / "urls").write_bytes(
        f"\ufeff{site.url('/a')}\r\n\r\n # no\r\n\t{site.url('/b')} \rftp://a.test".encode()
    )
    done = command("get", "--input", tmp_path / "urls", "--json", *where)
    found = {line["request"]: line.get("error") for line in map(json.loads, done.stdout.splitlines())}
    assert found == {site.url("/a"): None, site.url("/b"): None, "ftp://a.test": "scheme_not_allowed"}


def test_a_page_cannot_drive_the_terminal(lab, site, tmp_path):
    text = "a\x1b]0;title\x07\x9b2J\x7f\rb"
    words = ["get", site.serve(body=text, type="text/plain"), "--config", lab.config()]
    assert command(*words).stdout.endswith("a\\x1b]0;title\\x07\\x9b2J\\x7f\\x0db\n")
    assert json.loads(command(*words, "--json").stdout)["content"] == text
    with (tmp_path / "page").open("wb") as file:
        subprocess.run([FETCHWARD, *words], stdout=file, check=True)
    assert (tmp_path / "page").read_bytes().endswith(f"{text}\n".encode())


@pytest.mark.parametrize(("redirection", "status"), [(">/dev/full", 1), (">&-", 0), ("2>&-", 0), ("--input - <&-", 0)])
def test_odd_streams_give_no_traceback(lab, site, redirection, status):
    words = [FETCHWARD, "get", site.serve(), site.url(), "--config", lab.config()]
    done = subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *words], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)


@pytest.mark.parametrize("how", ["ctrl-c", "closed pipe"])
def test_a_batch_stops_quietly(where, lab, site, how):
    stuck = lab.site()
    urls = [stuck.handle("/", lambda _: None), site.serve(delay=0.5 if how == "closed pipe" else 60)]
    words = [FETCHWARD, "get", *urls, "--timeout", "100", *where]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as batch:
        batch.stdout.close()
        eventually(lambda: stuck.requests)
        if how == "ctrl-c":
            batch.send_signal(signal.SIGINT)
        assert (batch.wait(20), batch.stderr.read()) == (130 if how == "ctrl-c" else 1, b"")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("get", "give a URL"),
        ("get https://a.test --timeout 0", "timeout must be"),
        ("get --input absent.txt", "absent.txt"),
        ("get --input legacy.txt", "UTF-8"),
        ("get https://a.test --config absent.toml", "absent.toml"),
        ("get https://a.test --config wrong.toml", "max_bytes"),
        ("get https://a.test --redis http://:swordfish@a.test", "redis://"),
        ("extract absent.html", "absent.html"),
        ("extract wrong.toml --url nowhere", "--url"),
        ("worker", "FETCHWARD_REDIS_URL"),
    ],
)
def test_a_mistake_is_named_without_a_traceback(tmp_path, words, cause):
    (tmp_path / "legacy.txt").write_text("https://a.test/café", "cp1252")
    (tmp_path / "wrong.toml").write_text("max_bytes = 0")
    done = command(*words.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not any(word in done.stderr for word in ("Traceback", "swordfish"))


@pytest.mark.usefixtures("lab")
def test_extract_converts_a_saved_page(tmp_path):
    (tmp_path / "page.html").write_text(
        article("<p>See the <a href='../fares'>fares</a> before you book."), "utf-8-sig"
    )
    done = command("extract", tmp_path / "page.html", "--url", "https://a.test/x/y")
    assert done.stdout.startswith("# Night trains\n")
    assert "[fares](https://a.test/fares)" in done.stdout


def test_explain_shows_ranges_and_sends_no_request(lab, site):
    allowed, refused = (command("explain", each.url(), "--config", lab.config()) for each in (site, lab.site(CANARY)))
    assert (allowed.returncode, refused.returncode, site.requests) == (0, 1, [])
    assert f"{CANARY} is blocked: 127.0.0.0/8" in refused.stdout
    assert "port        refused" in command("explain", "https://a.test:1/").stdout


def test_status_fails_without_a_worker(new_pool, site):
    pool = new_pool(workers=0)
    pool.client.submit(site.url())
    done = command("status", "--json", "--redis", pool.url)
    assert (done.returncode, json.loads(done.stdout)) == (1, {"workers": 0, "queued": 1, "running": 0})
    pool.start_worker()
    assert command("status", "--local", "--redis", pool.url).returncode == 0


def test_explain_prints_the_entry_that_opens_a_host(lab, tmp_path):
    site = lab.site("127.0.0.1", "::1", host="dev.lab.test")
    site.serve()
    config = lab.config(allowed_ports=[443])
    said = command("explain", site.plain_url(), "--config", config).stdout
    entry = said[said.index("[[allow_exact]]") : said.index("refused as")]
    assert '"::1"' in entry
    config.write_text(f"{config.read_text()}\n{entry}")
    assert command("get", site.plain_url(), "--config", config).returncode == 0


def test_verbose_shows_why_a_certificate_is_not_trusted(lab, site):
    config = lab.config(ca_file=None)
    quiet, verbose = (command("get", site.serve(), "--config", config, *flag).stderr for flag in ([], ["--verbose"]))
    assert ("issuer" in quiet, "issuer" in verbose, "intermediate" in verbose) == (False, True, True)
    assert command("get", site.url(), "--config", config, env={"SSL_CERT_FILE": str(lab.ca_file)}).returncode == 0
