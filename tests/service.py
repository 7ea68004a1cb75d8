"""`fetchward serve` as users run it, and a caller that needs nothing but HTTP."""

import http.client
import json
import os
import socket
import subprocess
import threading
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from fetchward_worker.servers.keys import digest
from lab import OPEN, SITES, article, eventually, free_port
from rig import FETCHWARD

ALL_SITES = [f"s{number}.lab.test" for number in range(SITES)]  # The lab's are `allow_exact` hosts.
DOCS, NEWS = ALL_SITES[-2:]  # For teams to name.
WAYS = ("fetch", "jobs", "mcp")


def key_of(team):
    return f"key-of-{team}-0123456789abcdef"


def teams_setting(teams):
    entries = [
        {"name": name, "key_sha256": digest(key_of(name)), "private_hosts": ALL_SITES} | own
        for name, own in teams.items()
    ]
    return "".join("\n[[teams]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in each.items()) for each in entries)


class Answer(NamedTuple):
    status: int
    body: Any
    headers: http.client.HTTPMessage


class Service:
    def __init__(self, config, flags, env):
        self.port, self.log = free_port(), config.with_suffix(f".{os.urandom(4).hex()}.log")
        self.url = f"http://{OPEN}:{self.port}"
        words = [FETCHWARD, "serve", "--config", config, "--port", self.port, *flags]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(list(map(str, words)), stdout=log, stderr=log, env=os.environ | env)

    def call(self, method, path, body=None, team="open", headers=None):
        key = {"Authorization": f"Bearer {key_of(team)}"} if team else {}
        usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        with closing(http.client.HTTPConnection(OPEN, self.port, timeout=60)) as connection:
            data = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, data, usual | key | (headers or {}))
            response = connection.getresponse()
            text = response.read().decode()
        is_json = response.headers.get_content_type() == "application/json"
        return Answer(response.status, json.loads(text) if is_json and text else text, response.headers)

    def fetch(self, url, team="open", **options):
        return self.call("POST", "/v1/fetch", {"url": url, **options}, team)

    def submit(self, url, team="open", **options):
        """The job's path."""
        answer = self.call("POST", "/v1/jobs", {"url": url, **options}, team)
        assert answer.status == 202, answer.body
        return answer.headers["Location"]

    def outcome(self, way, url, team="open", **options):
        """The fields of the page or the failure, by /v1/fetch, by a job or by MCP."""
        if way == "mcp":
            return self.call("POST", "/mcp", tool_call(url, **options), team).body["result"]["structuredContent"]
        answer = self.call("POST", f"/v1/{way}", {"url": url, **options}, team)
        return (
            self.call("GET", f"{answer.headers['Location']}?wait=30", team=team) if answer.status == 202 else answer
        ).body

    def begin(self, path, body, team="open", headers=""):
        """Sends a POST, and gives its socket."""
        data = json.dumps(body)
        connection = socket.create_connection((OPEN, self.port), timeout=60)
        connection.sendall(
            f"POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {key_of(team)}\r\n{headers}"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"Content-Length: {len(data)}\r\n\r\n{data}".encode()
        )
        return connection

    def events(self, kind="call"):
        lines = self.log.read_text().split("\n")[:-1]
        return [record for line in lines if line.startswith("{") and (record := json.loads(line))["event"] == kind]


def tool_call(url, **options):
    call = {"name": "web_fetch", "arguments": {"url": url, **options}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}


@contextmanager
def serving(config, teams, *flags, env=None):
    """Adds `teams` to the settings file."""
    config.write_text(config.read_text() + teams_setting(teams))
    service = Service(config, flags, env or {})
    try:
        eventually(lambda: service.events("ready") or service.process.poll() is not None, 60)
        assert service.process.poll() is None
        yield service
    finally:
        service.process.kill()
        service.process.wait()
        print(service.log.read_text()[-3000:])


class Stall:
    """A page that never comes."""

    def __init__(self, site):
        self.asked, self.dropped = threading.Event(), threading.Event()
        self.url = site.handle("/stall", self._wait)

    def _wait(self, exchange):
        self.asked.set()
        with suppress(OSError):
            exchange.connection.recv(1)
        self.dropped.set()


class Held:
    """A page that comes once `go` is set."""

    def __init__(self, site):
        self.asked, self.go = threading.Event(), threading.Event()
        self.url = site.handle("/held", self._wait)

    def _wait(self, exchange):
        self.asked.set()
        self.go.wait(60)
        exchange.reply(article())
