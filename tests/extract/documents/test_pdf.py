import subprocess
import sys

from fetchward_policy import Reason
from fetchward_worker.extract import extract
from reader import URL, refusal


def pdf(*pages: str, trailer: str = "") -> bytes:
    """PDFium finds the objects without a cross-reference table."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, text in enumerate(pages):
        stream = f"BT /F 12 Tf 20 100 Td ({text}) Tj 9000 0 Td (off the page) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents {4 + 2 * n} 0 R{font}>>")
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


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
