"""A Pydantic AI agent reads a page. Needs ANTHROPIC_API_KEY.

Usage: python examples/pydantic_ai_agent.py [URL]
"""

import sys

from pydantic_ai import Agent

from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher

url = sys.argv[1] if len(sys.argv) > 1 else "https://example.com"

with Fetcher() as fetcher:  # With a pool of workers: fetchward.Client()
    web_fetch = web_fetch_tool(fetcher, known_urls=[url], max_uses=10)
    agent = Agent("anthropic:claude-sonnet-5-6", tools=[web_fetch])
    print(agent.run_sync(f"Summarise {url}").output)
