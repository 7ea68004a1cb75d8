"""Each example runs as it stands, with its real framework, against a stand-in for the model's API."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import jsonschema
import pytest

from fetchward.options import OPTIONS
from fetchward.tools import ARGUMENTS, DESCRIPTION, PARAMETERS
from lab import OPEN, article, need, need_program
from service import key_of, serving

EXAMPLES = Path(__file__).parents[2] / "examples"
LIBRARIES = {
    "anthropic_sdk": "anthropic",
    "langchain_agent": "langchain",
    "openai_agents": "agents",
    "pydantic_ai_agent": "pydantic_ai",
}
ANSWER = "The train arrives for breakfast."
DEFAULTS = {name: OPTIONS[name].default for name in ARGUMENTS}


def anthropic_reply(turn, url):
    call = {"type": "tool_use", "id": f"toolu_{turn}", "name": "web_fetch", "input": {"url": url}}
    return {
        "type": "message",
        "role": "assistant",
        "content": [call if url else {"type": "text", "text": ANSWER}],
        "stop_reason": "tool_use" if url else "end_turn",
    }


def openai_reply(turn, url):
    arguments = json.dumps({"url": url, **DEFAULTS})  # A strict schema requires them all.
    call = {"type": "function_call", "call_id": f"call_{turn}", "name": "web_fetch", "arguments": arguments}
    text = {"type": "output_text", "text": ANSWER, "annotations": []}
    answer = {"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": [text]}
    return {"object": "response", "status": "completed", "output": [call if url else answer]}


class Model(BaseHTTPRequestHandler):
    """Asks for the server's `urls`, one a turn, and then answers."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        turn = len(self.server.requests)
        self.server.requests.append(request)
        reply = (openai_reply if self.path == "/responses" else anthropic_reply)(turn, [*self.server.urls, None][turn])
        reply |= {"id": f"reply_{turn}", "model": request["model"]}
        if self.path != "/responses":
            reply["usage"] = {"input_tokens": 1, "output_tokens": 1}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((streamed(reply) if request.get("stream") else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


def streamed(message):
    """One of Anthropic's messages, as server-sent events."""
    [block] = message["content"]
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


@pytest.fixture
def model():
    with ThreadingHTTPServer((OPEN, 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_agent_follows_a_link_and_cannot_compose_one(example, model, lab, site):
    need(find_spec(LIBRARIES[example.stem]), "the examples' libraries: scripts/setup examples")
    first = site.serve(body=article('<p>Look up the <a href="/fares">fares</a> before you go.</p>'))
    model.urls = [first, site.serve("/fares", "Sleeper: 89", type="text/plain"), site.url("/fares?secret=1")]
    api = f"http://{OPEN}:{model.server_port}"
    environment = {  # Nothing is inherited that could name a real key, a proxy or a tracing service.
        "PATH": os.environ["PATH"],
        "FETCHWARD_CONFIG": str(lab.config()),
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        **dict.fromkeys(["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"], api),
        **dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "none"),
    }
    done = subprocess.run([sys.executable, example, first], env=environment, capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stdout.strip()) == (0, ANSWER), done.stderr

    [tool] = model.requests[0]["tools"]
    schema = tool.get("input_schema") or tool["parameters"]
    assert (tool["name"], set(schema["properties"])) == ("web_fetch", set(PARAMETERS))
    assert all(text in json.dumps(tool) for text in [DESCRIPTION, *PARAMETERS.values()])
    jsonschema.validate({"url": first, **DEFAULTS}, schema)
    if example.stem == "openai_agents":
        assert (tool["strict"], schema["additionalProperties"], schema["required"]) == (True, False, list(PARAMETERS))
    else:
        assert schema["required"] == ["url"]

    transcript = json.dumps(model.requests)
    assert all(text in transcript for text in ("# Night trains", "Sleeper: 89", "error: url_not_seen"))
    assert [request.path for request in site.requests] == ["/", "/fares"]


def test_the_typescript_examples_compile_and_read_a_page_from_the_service(lab, site):
    folder = EXAMPLES / "typescript"
    need_program("node", "npm")
    need((folder / "node_modules").exists(), "the examples' libraries: scripts/setup examples")
    subprocess.run(["npm", "run", "--silent", "build"], cwd=folder, check=True, timeout=90)
    text = "".join(f"Line {number} of the timetable.\n" for number in range(30))
    url = site.serve(body=text, type="text/plain")

    with serving(lab.config(), {"open": {"max_chars": 300, "rate": 2}}) as service:

        def run(example, *words):
            environment = {"PATH": os.environ["PATH"], "SERVE_URL": service.url, "SERVE_KEY": key_of("open")}
            words = ["node", folder / "dist" / example, *words]
            return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=90)

        page, failure = run("mcp.js", url), run("mcp.js", site.url("/gone"))
        assert (page.returncode, page.stdout.partition("\n")[0]) == (0, f"url: {url}"), page.stderr
        assert (failure.returncode, failure.stdout.partition("\n")[0]) == (1, "error: http_status"), failure.stderr
        page, failure = run("fetch.js", url), run("fetch.js", site.url("/gone"))
        assert (page.returncode, page.stdout.strip()) == (0, text.strip()), page.stderr
        assert (failure.returncode, failure.stderr.partition(":")[0]) == (1, "http_status")


def test_the_lock_file_names_no_registry():
    packages = json.loads((EXAMPLES / "typescript/package-lock.json").read_text())["packages"]
    assert all("integrity" in package and "resolved" not in package for path, package in packages.items() if path)
