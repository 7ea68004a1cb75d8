import gzip
import subprocess
import sys

import pytest

from documents import one_of_each, zipped
from fetchward_policy import HTML, TEXT, FetchError, Reason
from fetchward_worker.cli.extract import _format_of

FILES = one_of_each("High water")


@pytest.mark.parametrize("kind", FILES)
def test_a_document_is_known_by_its_bytes_or_else_by_its_name(kind):
    assert _format_of("<stdin>", FILES[kind]).name == _format_of("wrong.pdf", FILES[kind]).name == kind
    assert _format_of(f"CUT.{kind.upper()}", b"PK").name == kind


def test_a_pdf_after_a_stray_mark_or_line():
    assert _format_of("-", b"\xef\xbb\xbf\r\n" + FILES["pdf"]).name == "pdf"


@pytest.mark.parametrize("body", [b"<p>A stray \0", "<p>Wide".encode("utf-16"), b"Some <b>words</b>"])
def test_markup_is_html_by_its_name_or_with_none(body):
    assert _format_of("page.HTM", body) is _format_of("<stdin>", body) is HTML


@pytest.mark.parametrize("name", ["index.php", "example.com", "page.xml"])
def test_a_whole_page_is_html_under_another_name(name):
    assert _format_of(name, b"<!-- saved -->\n<!DOCTYPE html><p>a") is HTML


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.json", '{"a": "<b>x</b>"}'), ("-", '["<b>x</b>"]'), ("a.md", "<html>\n\n*a*"), ("a.csv", "a,b\n1,<2>")],
)
def test_other_text_is_printed_as_it_is(lab, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "fetchward_worker", "extract", name]
    done = subprocess.run(command, input=text, capture_output=True, check=True, text=True, cwd=tmp_path)
    assert done.stdout == f"{text}\n"


@pytest.mark.parametrize(("name", "body"), [("a.py", b"a = '<b>x</b>'"), ("a.vue", b"<template>"), ("Makefile", b"a:")])
def test_source_code_is_not_html(name, body):
    assert _format_of(name, body) is TEXT


@pytest.mark.parametrize(
    "body",
    [b"\x89PNG\r\n\x1a\n\0\0\0\r", zipped({"a": "a"}), gzip.compress(b"a"), rb"{\rtf1 a}"],
    ids=["png", "zip", "gzip", "rtf"],
)
def test_what_is_plainly_none_of_them_is_refused(body):
    with pytest.raises(FetchError) as caught:
        _format_of("page.html", body)
    assert caught.value.reason is Reason.BINARY


def test_a_workbook_on_standard_input(lab):
    command = [sys.executable, "-m", "fetchward_worker", "extract", "-"]
    done = subprocess.run(command, input=FILES["xlsx"], capture_output=True, check=True)
    assert done.stdout.startswith(b"## Tides\n")
    assert b"| High water |" in done.stdout
