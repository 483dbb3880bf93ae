"""The adapters on what real clients wrote, and what they may cost a hook."""

import json
import os
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.state.log.append import encode
from tests.clients.support import bring, calls_in, damaged, fire, payload

CLIENTS = ("claude-code", "codex", "gemini-cli")


def adapter(client):
    return import_module(f"ekglog.clients.{client.replace('-', '_')}.hook")


def captures(data, client):
    return {path.stem: json.loads(path.read_text()) for path in sorted((data / "payloads" / client).glob("*.json"))}


@pytest.mark.parametrize(
    ("source", "calls", "errors"),
    [
        ("transcripts/codex", 298, 11),
        ("payloads/codex/transcript.jsonl", 6, 3),
        ("payloads/codex/transcript.code-mode.jsonl", 5, 4),
        ("payloads/codex/transcript.api-error.jsonl", 0, 1),
        ("payloads/gemini-cli/transcript.jsonl", 8, 4),
    ],
)
def test_totals(ws, data, source, calls, errors):
    result = bring(ws, data / source)
    assert (result.tool_calls, result.errors, result.skipped, result.failed) == (calls, errors, 0, [])
    assert bring(ws, data / source).imported == 0


@pytest.mark.parametrize(("client", "calls"), [("claude-code", 8), ("codex", 6), ("gemini-cli", 8)])
def test_an_import_adds_no_call_that_the_hook_has_recorded(ws, data, client, calls):
    transcript, inputs = data / "payloads" / client / "transcript.jsonl", captures(data, client)
    for capture in inputs.values():
        if capture["session_id"] == inputs["SessionStart"]["session_id"]:
            fire(client, capture | {"cwd": os.getcwd(), "transcript_path": str(transcript)})
    assert len(calls_in(ws)) == calls
    assert bring(ws, transcript).tool_calls == 0


@pytest.mark.parametrize("client", CLIENTS)
@given(st.data())
def test_no_payload_crashes_an_adapter(data, client, choices):
    capture = choices.draw(st.sampled_from(list(captures(data, client).values())))
    odd = damaged(choices.draw, capture | {"transcript_path": str(data / "payloads" / client / "transcript.jsonl")})
    hook_input = adapter(client).read(odd)
    adapter(client).HOOK.tell(odd, "advice")
    assert all(map(encode, hook_input.events + hook_input.recovered))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_transcript_that_is_no_file_is_passed_over(tmp_path, client):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        event = "AfterTool" if client == "gemini-cli" else "PostToolUse"
        assert len(adapter(client).read(payload(event, path, tool_name="look", tool_use_id="c1")).events) == 1
