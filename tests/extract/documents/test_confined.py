"""Readers need nothing that a confined parser lacks."""

import pickle
import subprocess
import sys

import pytest

from documents import at, one_of_each, pdf, read, source

pytestmark = pytest.mark.usefixtures("lab")  # For its check that this is Linux.

AS_A_WORKER = """
import pickle, sys
from fetchward_worker.deadline import Deadline
from fetchward_worker.sandbox.parser_pool import ParserPool
from fetchward_worker.sandbox.seccomp import Filter
from fetchward_worker.settings import Settings
settings = Settings()
Filter("worker").load()
parsers = ParserPool(settings)
pickle.dump([parsers.convert(*job, Deadline(60)) for job in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""

AFTER_PRELOAD = """
import sys
from fetchward_worker.extract import extract, preload
preload("html.page", "text")
from fetchward_worker.extract.robots import robots_allow
sys.addaudithook(lambda event, details: event == "open" and print(event, details[0]))
for charset in "utf-16 utf-16be euc-kr shift_jis euc-jp iso-2022-jp gbk big5 koi8-r cp874 mac_roman ibm437 x".split():
    for kind in ("html", "plain"):
        extract(b"<a href=//\\xe9.example>\\xa4\\xa2</a><table><td>b", f"text/{kind}; charset={charset}", "")
robots_allow(b"User-agent: *\\nDisallow: /\\xc3\\xa9*$", "https://\\xe9.example/\\xe9", "a")
"""


def test_every_document_reads_the_same_under_both_profiles():
    files = one_of_each("High water")
    files["pdf"] = pdf(at(50, 50, "High water") + "1 g " + at(50, 99, "White text makes the reader draw the page."))
    jobs = pickle.dumps([(source(kind), body) for kind, body in files.items()])
    done = subprocess.run([sys.executable, "-c", AS_A_WORKER], input=jobs, stdout=subprocess.PIPE, check=True)
    assert pickle.loads(done.stdout) == [read(kind, body) for kind, body in files.items()]
    assert all("High water" in found.text for found in pickle.loads(done.stdout))


def test_nothing_is_opened_after_preload():
    assert subprocess.run([sys.executable, "-c", AFTER_PRELOAD], capture_output=True, check=True).stdout == b""
