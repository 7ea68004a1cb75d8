"""CPU time a PDF page, for fetchward and for markitdown, on a folder of .pdf files.

    python benchmarks/pdf_pages.py FOLDER

The two take turns on each file, so that load on the machine falls on both alike. Trust the ratio over the times.
"""

import argparse
import io
import time
from collections import Counter
from pathlib import Path

from markitdown import MarkItDown, StreamInfo

from fetchward_worker.extract import extract

MARKITDOWN = MarkItDown()
CONVERTERS = {
    "fetchward": lambda body: extract(body, "application/pdf", "https://example.com/a.pdf"),
    "markitdown": lambda body: MARKITDOWN.convert_stream(io.BytesIO(body), stream_info=StreamInfo(extension=".pdf")),
}


def measure(paths: list[Path]) -> tuple[int, Counter[str]]:
    """The pages, and each converter's milliseconds for all of them."""
    pages, times = 0, Counter[str]()
    for turn, path in enumerate(paths):
        body, results = path.read_bytes(), {}
        for name in sorted(CONVERTERS, reverse=turn % 2 == 1):
            start = time.process_time()
            results[name] = CONVERTERS[name](body)
            times[name] += round(1000 * (time.process_time() - start))
        pages += sum(anchor.startswith("page=") for anchor in results["fetchward"].anchors)
    return pages, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (paths := sorted(folder.rglob("*.pdf"), key=lambda path: path.stat().st_size)):
        parser.error(f"no .pdf file in {folder}")
    measure(paths[:1])  # Each loads some of its parts on first use.
    pages, times = measure(paths)
    print(f"{len(paths)} files, {pages} pages, CPU in ms a page")
    for name in CONVERTERS:
        print(f"{name:12}{times[name] / pages:8.1f}")
    print(f"{'ratio':12}{times['fetchward'] / times['markitdown']:8.2f}")


if __name__ == "__main__":
    main()
