"""CPU time a page, for fetchward and for trafilatura, on a folder of .html and .html.gz pages.

    python benchmarks/extraction.py FOLDER [--pages N]

The two take turns on each page, so that load on the machine falls on both alike. Trust the ratio over the times.
"""

import argparse
import gzip
import random
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean, median

import trafilatura

from fetchward_policy import FetchError
from fetchward_worker.extract import extract

URL = "https://example.com/page"
WARM_UP = 10
EXTRACTORS: dict[str, Callable[[bytes], object]] = {
    "fetchward": lambda body: extract(body, "text/html", URL),
    "trafilatura": lambda body: trafilatura.extract(
        body, url=URL, output_format="markdown", include_links=True, include_comments=False
    ),
}


def read(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def measure(paths: list[Path]) -> dict[str, list[float]]:
    """Milliseconds for each page."""
    times: dict[str, list[float]] = {name: [] for name in EXTRACTORS}
    for turn, path in enumerate(paths):
        body = read(path)
        for name in sorted(EXTRACTORS, reverse=turn % 2 == 1):
            start = time.process_time()
            with suppress(FetchError):  # Such as a saved bot wall.
                EXTRACTORS[name](body)
            times[name].append(1000 * (time.process_time() - start))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, metavar="N", help="use a fixed sample of N pages (default: all)")
    args = parser.parse_args()
    paths = sorted([*args.folder.rglob("*.html"), *args.folder.rglob("*.html.gz")])
    if not paths:
        parser.error(f"no .html or .html.gz file in {args.folder}")
    random.Random(0).shuffle(paths)
    measure(paths[:WARM_UP])
    times = measure(paths[: args.pages])
    print(f"{len(times['fetchward'])} pages, CPU in ms\n{'':12}{'mean':>8}{'median':>8}{'p95':>8}")
    for name, each in times.items():
        print(f"{name:12}{fmean(each):8.1f}{median(each):8.1f}{sorted(each)[int(0.95 * len(each))]:8.1f}")
    print(f"{'ratio':12}{fmean(times['fetchward']) / fmean(times['trafilatura']):8.2f}")


if __name__ == "__main__":
    main()
