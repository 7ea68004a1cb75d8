"""A LangChain agent reads a page. Needs ANTHROPIC_API_KEY.

Usage: python examples/langchain_agent.py [URL]
"""

import sys

from langchain.agents import create_agent

from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher

url = sys.argv[1] if len(sys.argv) > 1 else "https://example.com"

with Fetcher() as fetcher:  # With a pool of workers: fetchward.Client()
    web_fetch = web_fetch_tool(fetcher, known_urls=[url], max_uses=10)
    agent = create_agent("anthropic:claude-sonnet-5-6", tools=[web_fetch])
    print(agent.invoke({"messages": [{"role": "user", "content": f"Summarise {url}"}]})["messages"][-1].text)
