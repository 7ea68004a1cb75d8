"""What a query costs: its time on a cached page of three sizes, and its answer's size against the default window's.

    python benchmarks/queries.py FOLDER [--tokenizer NAME]

FOLDER holds .html or .html.gz pages. Those whose text is longer than the default window are used, and each is asked for
the words of its middle heading. The timed pages are their texts, joined and served as Markdown.
"""

import argparse
import gzip
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from fetchward import FetchError
from fetchward_worker import Fetcher

SIZES = (100_000, 1_000_000, 8_000_000)  # Bytes.
SETTINGS = '[[allow_exact]]\nhost = "localhost"\naddress = "127.0.0.1"\nports = [{}]\nhttp = true\n'
TIMED_QUERIES = 15

Publish = Callable[[bytes, str], str]


@contextmanager
def origin() -> Iterator[tuple[Fetcher, Publish]]:
    """A fetcher, and a function that gives a body and its type a URL on loopback."""
    bodies: list[tuple[bytes, str]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body, content_type = bodies[int(self.path[1:])]
            self.send_response(200)
            self.send_header("Content-Type", f"{content_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "max-age=600")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    def publish(body: bytes, content_type: str) -> str:
        bodies.append((body, content_type))
        return f"http://localhost:{server.server_port}/{len(bodies) - 1}"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.NamedTemporaryFile("w") as settings:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(SETTINGS.format(server.server_port), file=settings, flush=True)
        with Fetcher(settings.name) as fetcher:
            yield fetcher, publish
        server.shutdown()


def counter(tokenizer: str | None) -> Callable[[str], int]:
    if tokenizer is None:
        return len
    from tokenizers import Tokenizer

    encode = Tokenizer.from_pretrained(tokenizer).encode
    return lambda text: len(encode(text))


def milliseconds(fetcher: Fetcher, url: str, query: str) -> float:
    start = time.process_time()
    assert fetcher.fetch(url, query=query).cached
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tokenizer", metavar="NAME", help="count its tokens, not characters; needs tokenizers<1")
    args = parser.parse_args()
    count = counter(args.tokenizer)
    queries, texts, windows, answers = [], [], [], []
    with origin() as (fetcher, publish):
        for path in sorted(args.folder.rglob("*.html*")):
            url = publish(
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes(), "text/html"
            )
            with suppress(FetchError):
                if (page := fetcher.fetch(url)).next_start and page.outline:
                    queries.append(page.outline[len(page.outline) // 2].title)
                    texts.append(page.content)
                    windows.append(count(str(page)))
                    answers.append(count(str(fetcher.fetch(url, query=queries[-1]))))
        if not queries:
            parser.error(f"no long page with headings in {args.folder}")
        print(f"{len(queries)} pages, mean {'tokens' if args.tokenizer else 'characters'}")
        print(f"{'window':12}{sum(windows) / len(windows):8.0f}\n{'answer':12}{sum(answers) / len(answers):8.0f}")
        print(f"{'ratio':12}{sum(answers) / sum(windows):8.2f}\n\nCPU in ms for a query on a cached page, median")
        joined = "\n\n".join(texts).encode()
        for size in SIZES:
            url = publish((joined * (size // len(joined) + 1))[:size], "text/markdown")
            fetcher.fetch(url)
            print(f"{size:<12,}{median(milliseconds(fetcher, url, each) for each in queries[:TIMED_QUERIES]):8.1f}")


if __name__ == "__main__":
    main()
