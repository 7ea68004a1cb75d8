"""What one would otherwise write: Celery's prefork pool, a kept-alive httpx client and trafilatura, with no guard.

Run as a script, it fetches one URL with no Celery.
"""

import os
import ssl
import sys
from functools import cache

import httpx
import trafilatura


@cache
def client() -> httpx.Client:
    trust = ssl.create_default_context(cafile=os.environ["BASELINE_CA"])
    return httpx.Client(verify=trust, follow_redirects=True, timeout=30, limits=httpx.Limits(keepalive_expiry=60))


def fetch(url: str) -> str:
    page = client().get(url).raise_for_status().text
    text = trafilatura.extract(page, url=url, output_format="markdown", include_links=True, include_comments=False)
    return (text or "")[:40_000]


if __name__ == "__main__":
    print(fetch(sys.argv[1]))
else:
    from celery import Celery

    app = Celery(broker=os.environ["BASELINE_REDIS"], backend=os.environ["BASELINE_REDIS"])
    task = app.task(fetch, name="fetch")
