"""The routes of `fetchward serve`, embedded and before a pool."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import jsonschema
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from fetchward import ErrorCode
from fetchward.options import OPTIONS, TOOL
from fetchward.tools import PARAMETERS
from fetchward_worker.servers.responses import CODES_BY_STATUS
from lab import CANARY, article, eventually
from service import DOCS, WAYS, Held, Stall, key_of, tool_call


def documented(service, name):
    schema = service.call("GET", "/openapi.json", team=None).body["components"]["schemas"][name]
    return schema | {"additionalProperties": False}


def test_a_page_has_its_fields_and_its_text(service, site, fetcher):
    status, page, headers = service.fetch(site.serve(), timeout=20.0, start=0.0, query=None)
    assert (status, page["title"], page["text"]) == (200, "Night trains", str(fetcher.fetch(site.url())))
    assert headers["Cache-Control"] == "no-store"
    jsonschema.validate(page, documented(service, "Page"))


def test_a_failure_has_its_fields_and_a_status_that_says_whose_fault_it_is(service, lab, site):
    busy = site.serve("/busy", '{"why": "quota"}', status=503, type="application/json", headers={"Retry-After": "90"})
    status, failure, headers = service.fetch(busy)
    jsonschema.validate(failure, documented(service, "Failure"))
    assert (status, headers["Retry-After"], failure["status"], failure["retry_after"]) == (502, "90", 503, 90)
    assert failure["retryable"]
    assert "quota" in failure["body"]

    for url, options, expected in [
        ("not a URL", {}, (400, "invalid_url")),
        (lab.site(CANARY).url(), {}, (403, "host_not_fetchable")),
        (site.serve("/image", b"GIF89a", type="image/gif"), {}, (422, "unsupported_content_type")),
        (site.serve(), {"start": 5, "version": "gone"}, (409, "page_changed")),
        (Stall(site).url, {"timeout": 1}, (504, "timeout")),
    ]:
        status, failure, _ = service.fetch(url, **options)
        assert (status, failure["error"]) == expected


def test_every_code_has_one_status():
    assert sorted(code for codes in CODES_BY_STATUS.values() for code in codes) == sorted(ErrorCode)


def test_a_malformed_call_is_the_callers_mistake(embedded_service, site):
    bodies = [b"", b"{", b"[]", b"{}", b'{"url": 5}', b'{"url": "\xff"}', b'{"url": "\\ud800"}', b'{"a":' * 100_000]
    bodies += [{"url": site.url(), **bad} for bad in ({"start": 1.5}, {"timeout": float("nan")}, {"maxChars": 5})]
    for body in bodies:
        status, failure, _ = embedded_service.call("POST", "/v1/fetch", body)
        assert (status, failure["error"]) == (400, "invalid_request"), body
    for method, path, status in [("GET", "/v1/fetch", 405), ("GET", "/", 404), ("POST", "/v1/fetch/", 404)]:
        answer = embedded_service.call(method, path)
        assert (answer.status, answer.body["error"]) == (status, "invalid_request")
    assert not site.lookups


def test_a_body_as_curl_or_notepad_sends_it_is_read(embedded_service, site):
    body = json.dumps({"url": site.serve()}).encode("utf-8-sig")
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert embedded_service.call("POST", "/v1/fetch", body, headers=form).status == 200


@pytest.mark.parametrize("way", WAYS)
def test_a_tools_own_options_are_not_offered(embedded_service, site, way):
    for name in (name for name, option in OPTIONS.items() if option.audience is TOOL):
        assert name not in documented(embedded_service, "FetchRequest")["properties"]
        assert "is not an option" in embedded_service.outcome(way, site.url(), **{name: None})["message"]


@pytest.mark.parametrize("way", WAYS)
def test_the_caller_carries_the_version_and_the_service_remembers_none(service, site, way):
    url = site.serve(f"/{way}", article(paragraphs=9))
    first = service.outcome(way, url, max_chars=200)
    site.serve(f"/{way}", article(paragraphs=9).replace("Stage", "Leg"))
    assert "Leg 0" in service.fetch(url, fresh=True, max_chars=250).body["content"]
    assert "Stage 5" in service.outcome(way, url, start=first["next_start"], version=first["version"])["content"]
    assert "Leg 5" in service.outcome(way, url, start=first["next_start"])["content"]


def test_the_last_line_shows_the_version(embedded_service, site):
    page = embedded_service.fetch(site.serve(), max_chars=200).body
    [block] = embedded_service.call("POST", "/mcp", tool_call(site.url(), max_chars=200)).body["result"]["content"]
    assert block["text"] == page["text"]
    assert page["text"].endswith(f"start={page['next_start']} version={page['version']}]")


def test_a_job_is_its_teams_at_any_replica(replicas, site):
    held, (one, other) = Held(site), replicas
    job = one.submit(held.url)
    assert other.call("GET", job)[:2] == other.call("GET", f"{job}?wait=0.1")[:2] == (202, {"id": job[-32:]})
    assert {other.call("GET", f"{job}?wait={bad}").status for bad in ("121", "-1", "nan", "soon", "")} == {400}

    unknown = other.call("GET", f"/v1/jobs/{'0' * 32}")[:2]
    assert (unknown[0], unknown[1]["error"]) == (404, "unknown_job")
    for path in (job, f"/v1/jobs/open.{job[-32:]}"):
        assert [other.call(method, path, team="other")[:2] for method in ("GET", "DELETE")] == [unknown] * 2
    held.go.set()
    assert other.call("GET", f"{job}?wait=30").body["title"] == "Night trains"
    assert other.call("DELETE", job).status == 204
    assert one.call("GET", job).body["title"] == "Night trains"
    assert one.call("GET", job, team="other")[:2] == unknown


def test_a_deleted_job_is_cancelled(replicas, site):
    stall = Stall(site)
    job = replicas[0].submit(stall.url, timeout=120)
    assert stall.asked.wait(20)
    assert replicas[1].call("DELETE", job).status == 204
    status, failure, _ = replicas[0].call("GET", job)
    assert (status, failure["error"]) == (409, "cancelled")
    assert stall.dropped.wait(20)


@pytest.mark.parametrize("path", ["/v1/fetch", "/mcp"])
def test_a_caller_that_hangs_up_cancels_its_fetch_and_frees_its_place(service, site, path):
    stall = Stall(site)
    body = tool_call(stall.url, timeout=120) if path == "/mcp" else {"url": stall.url, "timeout": 120}
    with service.begin(path, body, "single"):
        assert stall.asked.wait(20)
    assert stall.dropped.wait(20)
    eventually(lambda: service.fetch(site.serve(), "single").status == 200, 5)
    eventually(lambda: any((each.get("host"), each["code"]) == (site.host, "cancelled") for each in service.events()))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_mcp_host_gets_the_tool_and_checks_its_results(embedded_service, site, mode):
    async def talk():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {key_of('open')}"}, trust_env=False, timeout=60)
        transport = streamable_http_client(f"{embedded_service.url}/mcp", http_client=http)
        async with http, Client(transport, mode=mode) as client:
            [tool] = (await client.list_tools()).tools
            assert list(tool.input_schema["properties"]) == [*PARAMETERS, "version"]
            page = await client.call_tool("web_fetch", {"url": site.serve(), "start": 0.0})
            failure = await client.call_tool("web_fetch", {"url": site.url("/gone")})
            assert (page.is_error, page.structured_content["title"]) == (False, "Night trains")
            assert (failure.is_error, failure.structured_content["status"]) == (True, 404)
            jsonschema.validate(failure.structured_content, tool.output_schema)

            stall = Stall(site)
            call = asyncio.create_task(client.call_tool("web_fetch", {"url": stall.url, "timeout": 120}))
            assert await asyncio.to_thread(stall.asked.wait, 20)
            call.cancel()
        assert await asyncio.to_thread(stall.dropped.wait, 20)

    asyncio.run(talk())


def test_schemathesis_finds_no_fault(embedded_service, lab, tmp_path):
    """Its team may reach one site of the lab's, so no URL that it makes up is even looked up."""
    document = embedded_service.call("GET", "/openapi.json").body
    document["components"]["schemas"]["FetchRequest"]["examples"] = [{"url": lab.site(host=DOCS).serve()}]
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    allowed = '["2xx", "4xx", "504"]'  # A `deadline` may well be past.
    (tmp_path / "schemathesis.toml").write_text(f"checks.not_a_server_error.expected-statuses = {allowed}")
    words = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", embedded_service.url]
    words += ["--header", f"Authorization: Bearer {key_of('narrow')}", "--max-examples", "20", "--seed", "1"]
    # A string is not always a URL or a host name, and a deleted job stays to say that it was cancelled.
    words += ["--checks", "all", "--exclude-checks", "positive_data_acceptance,use_after_free"]
    words += ["--generation-database", "none", "--suppress-health-check", "all"]
    done = subprocess.run(words, cwd=tmp_path, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
