import asyncio
import json
import os
import re
import subprocess
import time
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from ekglog.core.system import locked
from tests.faults.processes import needs
from tests.integrations.server.support import Server
from tests.support import error, eventually, file_call, run_json, shell

DOCS = Path(__file__).parents[3] / "docs/own-agents.md"
NOW = int(time.time())


def test_routes_give_the_commands_json(guarded):
    steps = (("python x.py", "sh: 1: python: not found"), ("python3 x.py", None))
    lines = [shell(None, *step, session) for session in "abc" for step in steps] + [error(task_id="same")] * 3
    guarded.ask("/v1/events", b"".join(lines))
    for path, body, command in [
        (f"/v1/advice?task=same&at={NOW}&timeout=30", None, ("advise", "--task", "same", "--at", NOW)),
        (f"/v1/advice?at={NOW}&timeout=30", None, ("advise", "--at", NOW)),
        ("/v1/rank?candidate=b&candidate=a&timeout=30", None, ("rank", "b", "a")),
        ("/v1/brief?timeout=30", None, ("brief",)),
        ("/v1/lessons?timeout=30", None, ("lessons",)),
        ("/v1/check", {"command": "python y.py", "timeout": 30}, ("check", "python y.py")),
    ]:
        answer = guarded.ask(path, body).json
        assert answer == {"behind": False} | run_json(*command, "-w", guarded.ws.layout.root), path
    assert answer["verdict"] == "warn"


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/advice?task_id=a", None, 400, "`task_id`"),
        ("/v1/advice?task=a&threshold=0", None, 400, "`threshold`"),
        ("/v1/advice?policy=classic", None, 400, "needs a task"),
        ("/v1/rank?at=soon", None, 400, "RFC 3339"),
        ("/v1/brief?timeout=nan", None, 400, "`timeout`"),
        ("/v1/lessons?all=perhaps", None, 400, "`all`"),
        ("/v1/check", b"{", 400, "valid JSON"),
        ("/v1/check", {}, 400, "give `command`"),
        ("/v1/check", {"tool": "Read", "args": [1]}, 400, "`args`"),
        ("/v1/events", None, 405, "method not allowed"),
        ("/docs", None, 404, "not found"),
        ("/redoc", None, 404, "not found"),
    ],
)
def test_a_bad_question_names_its_fault(server, path, body, status, cause):
    reply = server.ask(path, body)
    assert reply.status == status and cause in reply.json["error"]


def test_the_schema_lists_the_routes(server):
    routes = {f"/v1/{name}" for name in ("events", "advice", "rank", "brief", "lessons", "check", "checks", "traces")}
    assert set(server.ask("/openapi.json").json["paths"]) == routes | {"/metrics", "/healthz"}


def test_a_query_does_not_wait_for_a_backlog(server):
    assert server.ask("/v1/advice?task=late&timeout=30").json["behind"] is False
    with locked(server.ws.layout.fold_lock):
        assert server.ask("/v1/events", error(task_id="late")).status == 200
        for path in ("advice?task=late&", "advice?", "rank?", "brief?", "lessons?"):
            assert server.ask(f"/v1/{path}timeout=0.01").json["behind"] is True
        assert server.samples()["ekglog_backlog_bytes",] > 0
    assert server.ask("/v1/advice?task=late&timeout=30").json["strikes"] == 1


def test_a_callers_checkout_makes_paths_relative_and_is_never_read(server, tmp_path):
    (tmp_path / "plan.txt").touch()
    missing = ("Read", "/app/plan.txt", "File does not exist.")
    server.ask("/v1/events", b"".join(file_call(None, *missing, f"read-{n}", checkout="/app") for n in range(3)))
    args = {"file_path": f"{tmp_path}/plan.txt"}
    # Whoever looks into that folder sees the file, and so drops the lesson.
    assert server.ws.check("Read", args, checkout=tmp_path).verdict == "allow"
    asked = {"tool": "Read", "args": args, "checkout": str(tmp_path), "timeout": 30}
    assert server.ask("/v1/check", asked).json["verdict"] == "warn"


def test_remote_feedback_releases_no_held_fix(server):
    steps = (("./migrate", "Error: table users exists"), ("dropdb shop", None), ("./migrate", None))
    server.ask("/v1/events", b"".join(shell(None, *step, f"held-{n}") for n in range(3) for step in steps))
    (held,) = [lesson.id for lesson in server.ws.lessons(all=True) if "migrate" in lesson.subject]
    spellings = [{"kind": "feedback"}, {"Kind": " Feedback ", "SOURCE": "cli"}, {"kind": "feedback", "source": "cli"}]
    reply = server.ask("/v1/events", [{**each, "item": held, "value": "helpful"} for each in spellings])
    assert reply.json["accepted"] == 3 and b"dropdb" not in server.ask("/v1/brief?timeout=30").body
    server.ws.feedback(held, "helpful")
    assert b"dropdb" in server.ask("/v1/brief?timeout=30").body


@needs("node")
def test_the_docs_node_script(server):
    script = re.search(r"(?s)```js\n(.*?)```", DOCS.read_text())[1]
    environment = {"PATH": os.environ["PATH"], "EKGLOG_URL": server.url}
    said = subprocess.check_output(["node", "--input-type=module"], input=script, text=True, env=environment)
    assert said.split()[0] in ("proceed", "retry", "change_approach") and server.ws.advise("deploy").strikes == 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_real_mcp_client_behind_a_proxys_name(guarded, mode):
    async def talk():
        headers = {**guarded.credentials, "Host": "ekglog.internal"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{guarded.url}/mcp", http_client=http), mode=mode) as client,
        ):
            assert "advise" in [tool.name for tool in (await client.list_tools()).tools]
            return await client.call_tool("record", {"status": "error", "task_id": mode, "log": "disk full"})

    assert "advice" in json.loads(asyncio.run(talk()).content[0].text)
    assert guarded.ws.advise(mode).strikes == 1


def test_metrics_count_and_their_labels_are_bounded(server):
    before = server.samples()
    calls = [{"status": "success", name: f'{name}-{n}"\n'} for n in range(2000) for name in ("tool", "provider")]
    down = {"status": "error", "provider": "down", "http_status": 401}
    server.ask("/v1/events", [*calls, {}])
    server.ask("/v1/events", [down, *[{"status": "error", "task_id": "stuck", "log": "no route"}] * 3])
    connection = server.connect()
    for number in range(2000):
        connection.request("GET", f"/path-{number}")
        connection.getresponse().read()
    connection.close()
    logged = server.ws.status().events
    eventually(lambda: server.samples().get(("ekglog_log_events",)) == logged)
    after = server.samples()
    grown = {key: value - before.get(key, 0) for key, value in after.items()}
    assert len(after) < 300 and all(name.startswith("ekglog_") for name, *_ in after)
    assert (grown["ekglog_events_accepted_total",], grown["ekglog_events_rejected_total",]) == (4004, 1)
    assert grown["ekglog_http_requests_total", "404", "other"] == 2000
    assert (after["ekglog_log_events",], after["ekglog_backlog_bytes",]) == (logged, 0)
    assert after["ekglog_provider_cooling", "down"] == 1 and after["ekglog_open_escalations",] >= 1


@needs("promtool")
def test_promtool_accepts_the_metrics(server):
    server.ask("/v1/events", {"status": "success", "provider": 'odd "name"\\\n'})
    subprocess.run(["promtool", "check", "metrics"], input=server.ask("/metrics").body, check=True)


def test_metrics_count_every_escalation_and_each_agents_spending(tmp_path):
    failure = {"status": "error", "log": "disk full", "agent": "packer", "tokens_in": 2}
    with Server(tmp_path) as server:
        server.ask("/v1/events", [failure | {"task_id": f"t{number}"} for number in range(230)] * 3)
        assert server.ws.overview()["escalated"] == 230
        samples = server.samples()
    assert samples["ekglog_open_escalations",] == 230
    assert (samples["ekglog_agent_errors", "packer"], samples["ekglog_agent_tokens_in", "packer"]) == (690, 1380)
