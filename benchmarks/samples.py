"""The documents that the origins serve."""

import gzip
import json
import random
import re
from functools import partial
from pathlib import Path

import documents  # The tests' builders.

WORDS = re.findall(r"\w+", "tide pilot harbour the of and a signal cargo winter deck to in route crew with is from")


def prose(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."


def html(size: int, seed: int = 0) -> bytes:
    """A page of about `size` bytes: scripts and menus as on real sites, around prose, lists, tables and code."""
    rng = random.Random(seed)
    blocks = [
        lambda: f"<p>{prose(rng, 60)} <a href='/{rng.random()}'>{prose(rng, 3)}</a> <em>{prose(rng, 9)}</em></p>",
        lambda: f"<h2>{prose(rng, 4)}</h2><div class='row'><div class='col'><p>{prose(rng, 90)}</p></div></div>",
        lambda: "<ul>" + "".join(f"<li>{prose(rng, 10)}</li>" for _ in range(5)) + "</ul>",
        lambda: "<table>" + f"<tr><td>{prose(rng, 2)}<td>{rng.random():.3}<td>{prose(rng, 4)}" * 6 + "</table>",
        lambda: "<pre><code>" + f"  depth = {rng.random():.2}\n" * 8 + "</code></pre>",
    ]
    weights, parts, length = [rng.random() + 0.2 for _ in blocks], [], 0
    while length < size * 0.3:
        parts.append(rng.choices(blocks, weights)[0]())
        length += len(parts[-1])
    menu = "".join(f"<li class='item'><a href='/s/{number}'>{prose(rng, 2)}</a></li>" for number in range(size // 400))
    script = "var a=1;" * max(0, (size - length - len(menu) - 200) // 8)
    main = f"<main><article><h1>Page {seed}</h1>{''.join(parts)}</article></main>"
    return (
        f"<!doctype html><title>Page {seed}</title><script>{script}</script><nav><ul>{menu}</ul></nav>{main}".encode()
    )


def text(size: int) -> bytes:
    rng = random.Random(0)
    lines = "\n".join(prose(rng, 12) for _ in range(1000)).encode()
    return (lines * (size // len(lines) + 1))[:size]


def data(size: int) -> bytes:
    return json.dumps([{"id": number, "name": WORDS[number % 9]} for number in range(size // 30)]).encode()


def pdf(size: int) -> bytes:
    """Pages of forty lines. It has no cross-reference table, which readers rebuild."""
    rng, count = random.Random(0), max(1, size // 3000)
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(count))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {count}>>"]
    objects.append("<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>")
    for number in range(count):
        lines = "BT /F1 10 Tf 14 TL 50 750 Td " + " ".join(f"({prose(rng, 12)})'" for _ in range(40)) + " ET"
        resources = "/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{resources}/Contents {5 + 2 * number} 0 R>>")
        objects.append(f"<</Length {len(lines)}>>\nstream\n{lines}\nendstream")
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def app(size: int) -> bytes:
    """An empty page, whose script writes what `html` gives."""
    page = json.dumps(html(size).decode().partition("</script>")[2]).replace("</", "<\\/")
    return f"<!doctype html><title>App</title><div id=root></div><script>root.innerHTML = {page}</script>".encode()


def office(kind: str, size: int) -> bytes:
    """A file with about `size` bytes of text, as the PDF has."""
    rng = random.Random(0)
    lines = [prose(rng, 50) for _ in range(max(1, size // 270))]
    groups = [lines[start : start + 10] for start in range(0, len(lines), 10)]
    return {
        "docx": lambda: documents.docx(*(documents.paragraph(documents.run(line)) for line in lines)),
        "xlsx": lambda: documents.xlsx(Sheet=[[line[at : at + 45] for at in range(0, 270, 45)] for line in lines]),
        "pptx": lambda: documents.pptx(*("".join(map(documents.shape, group)) for group in groups)),
        "odt": lambda: documents.open_document("text", "".join(f"<text:p>{line}</text:p>" for line in lines)),
        "epub": lambda: documents.epub(*("".join(f"<p>{line}</p>" for line in group) for group in groups)),
    }[kind]()


OFFICE_TYPES = {
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "odt": "application/vnd.oasis.opendocument.text",
    "epub": "application/epub+zip",
}
KINDS = {"html": (html, "text/html"), "text": (text, "text/plain"), "json": (data, "application/json")}
KINDS |= {"pdf": (pdf, "application/pdf"), "app": (app, "text/html"), "unchanged": KINDS["html"]}
KINDS |= {kind: (partial(office, kind), content_type) for kind, content_type in OFFICE_TYPES.items()}


def pages(folder: Path | None) -> list[bytes]:
    """The .html and .html.gz files in and below a folder, in UTF-8, or 200 generated pages of 10 KB to 1 MB."""
    if folder is None:
        return [html(int(10_000 * 100 ** (seed / 200)), seed) for seed in random.Random(0).sample(range(200), 200)]
    paths = sorted([*folder.rglob("*.html"), *folder.rglob("*.html.gz")])
    if not paths:
        raise SystemExit(f"no .html or .html.gz file in {folder}")
    random.Random(0).shuffle(paths)
    return [gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths]
