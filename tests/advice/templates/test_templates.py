import copy
import json
import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from ekglog import EkglogError
from ekglog.workspace.importing import import_paths
from tests.support import file_call, line, run, run_json, shell, write

SECRET = "ghp_" + "a1B2" * 9
CONVERSATION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Fix the bug."}]


@pytest.fixture
def good(ws):
    write(
        ws,
        shell(0, "pytest", "boom", summary="Fix the cart"),
        shell(1, f"make TOKEN={SECRET}", f"ok {SECRET}", status="success", id="x"),
        shell(1, "make again", id="x"),
        shell(2, "ls", task_id="s1/helper"),
        *(file_call(3, "mcp.read", f"/repo/{name}.py", batch="b", checkout="/repo") for name in "ab"),
        *(shell(4, f"python {n}.py") for n in range(20)),
    )
    return ws.template.create("s1", name="good", tags=["py", "cart"], max=4)


def test_a_template_takes_the_sessions_own_successful_calls_redacted(ws, good):
    assert [next(iter(call["args"].values())) for call in good.calls] == [
        "make TOKEN=[REDACTED]",
        "a.py",
        "b.py",
        "python 0.py",
    ]
    assert (good.type, good.description, good.calls[0]["result"]) == ("code", "Fix the cart", "ok [REDACTED]")
    assert ws.template.show("good") == good


@pytest.mark.parametrize(
    ("calls", "settings", "expected"),
    [
        ([shell(0, "rg x"), shell(0, "cat a")] * 10 + [shell(0, "make")] * 99, "", "file"),
        ([shell(0, "make")] * 18 + [shell(0, "cat a")] * 12, "", "mixed"),
        ([line(0, session="s1", tool="web_search", status="ok")] * 2, "", "research"),
        ([shell(0, "wiki find x")], "research_tools = ['wiki']", "research"),
    ],
)
def test_the_sessions_type(ws, calls, settings, expected):
    Path("ekglog.toml").write_text(settings)
    write(ws, *calls)
    assert ws.template.create("s1").type == expected


@pytest.mark.parametrize("name", ["../x", "a/b", "", ".hidden", "/tmp/x", "a\n"])
def test_names_cannot_leave_the_folder(ws, good, name):
    for action in (ws.template.show, ws.template.delete, lambda name: ws.template.create("s1", name=name)):
        with pytest.raises(EkglogError, match="no template name"):
            action(name)


def test_nothing_is_overwritten_without_force(ws, good):
    assert "--force" in run("template", "create", "s1", "--name", "good", code=1).stderr
    assert len(run_json("template", "create", "s1", "--name", "good", "--force")["calls"]) == 10
    assert "no tool calls" in run("template", "create", "nobody", code=1).stderr


def test_get_prefers_what_went_best_then_the_least_used(ws, good):
    ws.template.create("s1", name="other", tags=["py"])
    ws.template.inject("good", [], session="n1")
    assert (ws.template.get("code").name, ws.template.get("code", tags=["cart"]).name) == ("other", "good")
    ws.record(session="n1", status="error")
    ws.record(session="n1", status="success")
    ws.rebuild()
    best = run_json("template", "get", "code")
    assert (best["name"], best["uses"], best["successes"], best["failures"]) == ("good", 1, 1, 0)
    assert ws.template.get("research") is None
    run("template", "delete", "other")
    assert run_json("template", "stats")["total"] == 1 and "1 of 1 went well" in run("template", "list").stdout


@pytest.mark.parametrize(
    "content",
    [
        "{",
        "[]",
        '{"calls": []}',
        '{"calls": [3]}',
        '{"calls": [{}]}',
        '{"tags": [1], "calls": [{"tool": "x"}]}',
        '{"version": 9, "calls": [{"tool": "x"}]}',
    ],
)
def test_a_damaged_template_is_named_and_the_others_work(ws, good, content):
    Path(ws.layout.templates, "bad.json").write_text(content)
    listed = run("template", "list")
    assert "bad.json" in listed.stderr and "good" in listed.stdout
    assert "bad.json" in run("template", "show", "bad", code=1).stderr


def exhaust(value):
    """The SDKs type their lists as iterables, which pydantic checks only as they are read."""
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
        exhaust(inner)


def call_ids(messages, format):
    """Checks the messages against the vendor's types, and that each call is answered at once."""
    # Every worker collects this file, and only the one that runs this needs these slow imports.
    from anthropic.types import MessageParam
    from openai.types.chat import ChatCompletionMessageParam

    adapter = TypeAdapter(list[ChatCompletionMessageParam] if format == "openai" else list[MessageParam])
    exhaust(adapter.validate_python(messages if format == "openai" else messages[1:]))
    ids = []
    for at, message in enumerate(messages):
        if format == "openai":
            made = [call["id"] for call in message.get("tool_calls", ())]
            assert [answer["tool_call_id"] for answer in messages[at + 1 :][: len(made)]] == made
        elif made := [block["id"] for block in message["content"] if isinstance(block, dict) and "id" in block]:
            assert [block["tool_use_id"] for block in messages[at + 1]["content"]] == made
        ids += [made] if made else []
    return ids


@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_inject(ws, good, format):
    given = copy.deepcopy(CONVERSATION)
    once = ws.template.inject("good", given, format=format)
    twice = json.loads(run("template", "inject", "good", "--format", format, input=json.dumps(once)).stdout)
    assert given == CONVERSATION == [twice[0], twice[-1]]
    assert [message["role"] for message in twice].count("system") == 1
    turns = call_ids(twice, format)
    assert list(map(len, turns)) == [1, 2, 1] * 2 and len({id_ for turn in turns for id_ in turn}) == 8
    assert "earlier session" in twice[1]["content"] and "mcp_read" in json.dumps(twice)
    assert ws.template.show("good").uses == 2


def test_bad_messages_are_refused_and_no_use_is_counted(ws, good):
    assert "role" in run("template", "inject", "good", input='{"messages": []}', code=1).stderr
    assert ws.template.show("good").uses == 0 and os.listdir(ws.layout.templates) == ["good.json"]


@pytest.mark.parametrize("format", ["openai", "anthropic"])
def test_a_real_transcript_with_parallel_calls(ws, data, format):
    transcript = sorted((data / "transcripts/claude-code/context-evaluator").iterdir())[0]
    import_paths(ws, [transcript], warn=print)
    ws.template.create(transcript.stem, name="real", max=30)
    assert max(map(len, call_ids(ws.template.inject("real", CONVERSATION, format=format), format))) > 1
