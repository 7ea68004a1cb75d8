"""An agent of the OpenAI Agents SDK reads a page. Needs OPENAI_API_KEY.

Usage: python examples/openai_agents.py [URL]
"""

import sys

from agents import Agent, Runner, function_tool

from fetchward.tools import web_fetch_tool
from fetchward_worker import Fetcher

url = sys.argv[1] if len(sys.argv) > 1 else "https://example.com"

with Fetcher() as fetcher:  # With a pool of workers: fetchward.Client()
    web_fetch = web_fetch_tool(fetcher, known_urls=[url], max_uses=10)
    agent = Agent(name="Reader", tools=[function_tool(web_fetch)])
    print(Runner.run_sync(agent, f"Summarise {url}").final_output)
