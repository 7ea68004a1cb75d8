"""Parser processes, as the kernel shows them."""

import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import pytest

from documents import at, pdf
from fetchward_policy import HTML, FetchError, MediaFormat, Reason, format_of_type
from fetchward_worker.conversion import Source
from fetchward_worker.deadline import Deadline
from fetchward_worker.errors import StartupError
from fetchward_worker.sandbox import launcher, parser_handle, parser_pool, protocol
from fetchward_worker.sandbox.cpus import usable_cpus
from fetchward_worker.sandbox.parser_handle import ParserHandle
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.settings import Settings
from lab import article, eventually
from rig import failure

pytestmark = pytest.mark.usefixtures("lab")  # For its check that this is Linux.


def status(pid):
    return dict(
        line.replace("\t", "").partition(":")[::2] for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )


def living_children(pid):
    found = set()
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (fields := status(path.name))["PPid"] == str(pid) and not fields["State"].startswith("Z"):
                found.add(int(path.name))
    return found


def is_alive(pid):
    with suppress(OSError):
        return not status(pid)["State"].startswith("Z")


def is_confined(pid):
    return int(status(pid)["Seccomp_filters"]) > int(status("self")["Seccomp_filters"])


def convert(lender, host=None, body=b"<p>A line.", seconds=30):
    source = Source(HTML, "text/html", f"https://{host or 'a.test'}/")
    return lender.convert(source, body, Deadline(seconds), private=bool(host)).text


@pytest.fixture
def lender(monkeypatch):
    monkeypatch.setenv("SECRET", "swordfish")
    with closing(ParserPool(Settings())) as lender:
        convert(lender)
        yield lender


def running(lender):
    return living_children(lender._fork_servers[None].process.pid)


def test_a_parser_has_one_descriptor_no_environment_and_bounded_memory(lender):
    [pid] = running(lender)
    assert is_confined(pid)
    assert len(list(Path(f"/proc/{pid}/fd").iterdir())) == 1
    assert Path(f"/proc/{pid}/environ").read_bytes() == b""
    assert "1073741824" in Path(f"/proc/{pid}/limits").read_text()
    lender.prove_confinement()


@pytest.mark.parametrize(
    ("sabotage", "message"),
    [
        ("Filter.load = lambda _: None", "could open a file, open a socket, signal"),
        ("del Filter.load", "no confined parser"),
        ("import os; Filter.load = lambda _: os.close(-1)", "the kernel refused .* Bad file descriptor"),
        (
            "import ctypes; ctypes.CDLL = lambda name, load=ctypes.CDLL, **_: load(name and f'/{name}')",
            "libseccomp.so.2.*Install libseccomp",
        ),
        ("import lost", "No module named 'lost'"),
    ],
)
def test_a_failure_to_confine_is_noticed(monkeypatch, sabotage, message):
    start = launcher.START.replace("main()", f"from fetchward_worker.sandbox.seccomp import Filter; {sabotage}; main()")
    monkeypatch.setattr(launcher, "START", start)
    with closing(ParserPool(Settings())) as lender, pytest.raises(StartupError, match=message):
        lender.prove_confinement()


def test_a_default_socket_timeout_does_not_reach_parsers():
    socket.setdefaulttimeout(5)
    try:
        with closing(ParserPool(Settings())) as lender:
            assert convert(lender) == convert(lender) == "A line."
    finally:
        socket.setdefaulttimeout(None)


def test_an_ignored_sigchld_does_not_reach_the_fork_server():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        with closing(ParserPool(Settings())) as lender:
            convert(lender)
            assert not int(status(lender._fork_servers[None].process.pid)["SigIgn"], 16) >> (signal.SIGCHLD - 1) & 1
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_without_linux_the_way_out_is_named(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(StartupError, match="Docker"):
        ParserPool(Settings())


@pytest.mark.parametrize("victim", ["parser", "fork server"])
def test_what_dies_while_idle_is_replaced_without_a_failure(lender, victim):
    [pid] = running(lender)
    os.kill(pid if victim == "parser" else lender._fork_servers[None].process.pid, signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    assert convert(lender) == "A line."


def test_a_stuck_parser_is_killed_at_the_timeout(lender):
    [pid] = running(lender)
    os.kill(pid, signal.SIGSTOP)
    with failure("timeout"):
        convert(lender, body=article(paragraphs=20_000).encode(), seconds=0.3)
    eventually(lambda: not is_alive(pid) and running(lender))


def test_a_parser_serves_a_bounded_number_of_pages(lender):
    [pid] = running(lender)
    for _ in range(parser_handle._MAX_PAGES):
        convert(lender)
    eventually(lambda: not is_alive(pid))


def test_a_private_page_gets_a_parser_for_its_host_alone(new_fetcher, lab):
    fetcher, first, second = new_fetcher(), lab.site(), lab.site()
    for site in (first, second, first):
        fetcher.fetch(site.serve())
    served = {parser.role.private_host: parser._pages for parser in fetcher._runner.pipeline.parsers._idle}
    assert served == {None: 0, first.host: 2, second.host: 1}


def read_pdf(lender):
    source = Source(format_of_type("application/pdf"), "application/pdf", "https://a.test/")
    return lender.convert(source, pdf(at(50, 50, "Apples")), Deadline(30)).text


def test_a_document_has_a_parser_that_ends_with_it_and_pages_never_load_its_library(lender):
    assert "Apples" in read_pdf(lender)
    documents = lender._fork_servers["pdf"].process.pid
    eventually(lambda: not living_children(documents))
    assert "pdfium" in Path(f"/proc/{documents}/maps").read_text()
    convert(lender, "forked-afterwards.test")
    assert not any("pdfium" in Path(f"/proc/{pid}/maps").read_text() for pid in running(lender))


def test_unused_modules_load_only_if_asked():
    program = """
import sys
from fetchward_worker.sandbox.confined.fork_server import defer_unused_modules, preload
defer_unused_modules()
preload("html.page")
print({"http.client", "soupsieve.css_parser", "chardet.universaldetector"} & set(sys.modules))
import urllib.request
urllib.request.Request
from chardet.enums import ProbingState"""
    assert subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, check=True).stdout == b"set()\n"


def test_any_reader_is_loaded_on_demand(monkeypatch, tmp_path):
    (tmp_path / "shout.py").write_text(
        "from fetchward_worker.conversion import Extraction\n"
        "def read(body, source): return Extraction(body.decode().upper(), 'plain')"
    )
    add = f"from fetchward_worker import extract; extract.__path__.append({str(tmp_path)!r}); main()"
    monkeypatch.setattr(launcher, "START", launcher.START.replace("main()", add))
    with closing(ParserPool(Settings())) as lender:
        convert(lender)
        source = Source(MediaFormat("shout", "shout", ""), "text/plain", "https://a.test/")
        assert lender.convert(source, b"ahoy", Deadline(30)).text == "AHOY"


@pytest.mark.parametrize("reason", ["PARSER_DIED", "TOO_COMPLEX", None])
def test_a_documents_failure_does_not_advise_html(lender, monkeypatch, reason):
    def exchange(parser, *_):
        parser.is_confined = True
        return (msgspec.json.encode(protocol.Failed(reason)) if reason else b""), b""

    monkeypatch.setattr(ParserHandle, "exchange", exchange)
    with pytest.raises(FetchError) as caught:
        read_pdf(lender)
    assert caught.value.reason is Reason.DOCUMENT_FAILED


def test_idle_private_parsers_are_bounded(lender):
    for number in range(usable_cpus() + 5):
        convert(lender, f"{number}.test")
    eventually(lambda: len(running(lender)) == usable_cpus() + 3)


def frame(head, body=b""):
    return struct.pack("!II", len(head), len(body)) + head + body


GOOD = b'{"type":"Extraction","text":"","mode":"plain","title":null,"refresh":null}'


@pytest.mark.parametrize(
    "reply",
    [
        b"\x00\x00",
        struct.pack("!II", 2, 2**31),
        frame(b"\x80\x04K\x01."),
        frame(GOOD, b"\xff"),
        frame(GOOD.replace(b'"plain"', b'"plain\\n\\nurl: forged"')),
        frame(GOOD.replace(b'"title":null', b'"title":"a\\nb"')),
        frame(b'{"type":"Failed","reason":"OVERLOADED"}'),
        frame(b'{"type":"Allowed","allowed":true}'),
    ],
)
def test_a_parsers_reply_is_distrusted(lender, monkeypatch, reply):
    def answer(data):
        ours, theirs = socket.socketpair()
        with theirs:
            theirs.sendall(protocol.READY + data)
            theirs.shutdown(socket.SHUT_WR)
            monkeypatch.setattr(lender, "_lend", lambda role: ParserHandle(-1, ours, role, lender._fork_servers[None]))
            return convert(lender)

    assert answer(frame(GOOD, b"sound")) == "sound"
    with failure("extraction_failed"):
        answer(reply)


@pytest.mark.parametrize(("megabytes", "at_once", "other_megabytes"), [(0, 3, 0), (3, 2, 3), (8, 1, 3)])
def test_one_host_keeps_the_cpus_busy_within_the_memory_and_leaves_room(
    monkeypatch, megabytes, at_once, other_megabytes
):
    exchange, parsing, done = ParserHandle.exchange, [], threading.Event()

    def slow_for_one_host(parser, task, body, *limits):
        if "slow" in task.url:
            parsing.append(parser)
            done.wait()
        return exchange(parser, task, b"<p>A line.", *limits)

    monkeypatch.setattr(ParserHandle, "exchange", slow_for_one_host)
    monkeypatch.setattr(parser_pool, "usable_cpus", lambda: 2)
    with closing(ParserPool(Settings())) as lender, ThreadPoolExecutor(8) as threads:
        source, body = Source(HTML, "text/html", "https://slow.test/"), bytes(megabytes * 2**20)
        jobs = [threads.submit(lender.convert, source, body, Deadline(60)) for _ in range(8)]
        try:
            eventually(lambda: len(parsing) >= at_once)
            assert convert(lender, body=bytes(other_megabytes * 2**20), seconds=15) == "A line."
            assert len(parsing) == at_once
        finally:
            done.set()
        assert all(job.result().text for job in jobs)


def test_a_worker_is_confined_on_every_thread_and_takes_its_parsers_with_it(new_pool, site):
    pool = new_pool()
    pool.client.fetch(site.serve())
    [worker] = pool.workers
    assert all(is_confined(thread.name) for thread in Path(f"/proc/{worker.pid}/task").iterdir())
    [fork_server] = living_children(worker.pid)
    orphans = {fork_server, *living_children(fork_server)}
    worker.kill()
    eventually(lambda: not any(map(is_alive, orphans)))


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path, 'a')",
        "os.unlink(path)",
        "socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM)",
        "os.setuid(os.getuid())",
    ],
)
def test_a_worker_can_read_but_change_nothing(tmp_path, attempt):
    (tmp_path / "file").write_text("read")
    program = f"""
import os, socket
from fetchward_worker.sandbox.seccomp import Filter
path = {str(tmp_path / "file")!r}
Filter("worker").load()
print(open(path).read())
{attempt}"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, "PermissionError" in done.stderr) == ("read\n", True)


def test_embedding_leaves_the_caller_alone(lab, site):
    program = f"""
from fetchward_worker import Fetcher
Fetcher({str(lab.config())!r}).fetch({site.serve()!r})
print(open("/proc/self/status").read())"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert f"Seccomp_filters:\t{status('self')['Seccomp_filters']}\n" in done.stdout
