import subprocess
import sys

from documents import pdf
from fetchward_policy import Reason
from fetchward_worker.extract import extract
from reader import URL, refusal


def test_a_pdf_is_read_page_by_page():
    page = extract(pdf("Apples", "", "Plums"), "application/pdf", URL)
    assert page.mode == "plain"
    assert page.text == "[Page 1 of 3]\n\nApples\n\n[Page 2 of 3]\n\n[No text]\n\n[Page 3 of 3]\n\nPlums"


def test_an_unreadable_pdf_says_why():
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"
    assert refusal(pdf("a", trailer=lock), "application/pdf") is Reason.PDF_LOCKED
    assert refusal(b"%PDF-1.4", "application/pdf") is Reason.PDF_BROKEN
    assert refusal(pdf(""), "application/pdf") is Reason.PDF_SCAN


AFTER_PRELOAD = """
import sys
from fetchward_worker.extract import extract, preload
preload("html.page", "text", "documents.pdf")
from fetchward_worker.extract.robots import robots_allow
document = sys.stdin.buffer.read()
sys.addaudithook(lambda event, details: event == "open" and print(event, details[0]))
for charset in "utf-16 utf-16be euc-kr shift_jis euc-jp iso-2022-jp gbk big5 koi8-r cp874 mac_roman ibm437 x".split():
    for kind in ("html", "plain"):
        extract(b"<a href=//\\xe9.example>\\xa4\\xa2</a><table><td>b", f"text/{kind}; charset={charset}", "")
extract(document, "application/pdf", "")
robots_allow(b"User-agent: *\\nDisallow: /\\xc3\\xa9*$", "https://\\xe9.example/\\xe9", "a")
"""


def test_nothing_is_opened_after_preload():
    done = subprocess.run([sys.executable, "-c", AFTER_PRELOAD], input=pdf("a"), capture_output=True, check=True)
    assert done.stdout == b""
