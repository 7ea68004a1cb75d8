"""Small PDF, Office and EPUB files, built for the tests."""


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
