"""Claude reads a page, through the Anthropic SDK. Needs ANTHROPIC_API_KEY.

Usage: python examples/anthropic_sdk.py [URL]
"""

import sys

from anthropic import Anthropic, beta_tool

from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher

url = sys.argv[1] if len(sys.argv) > 1 else "https://example.com"

with Fetcher() as fetcher:  # With a pool of workers: fetchward.Client()
    web_fetch = web_fetch_tool(fetcher, known_urls=[url], max_uses=10)
    runner = Anthropic().beta.messages.tool_runner(
        model="claude-sonnet-5-6",
        max_tokens=1024,
        tools=[beta_tool(web_fetch)],
        messages=[{"role": "user", "content": f"Summarise {url}"}],
    )
    print("".join(block.text for block in runner.until_done().content if block.type == "text"))
