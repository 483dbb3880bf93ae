"""Whatever a client's transcript or hook input holds, what reaches the log and the model is sound."""

from contextlib import suppress

import pytest
from hypothesis import given, settings

from ekglog import EkglogError, Workspace
from tests.clients import test_codex as codex
from tests.clients import test_gemini_cli as gemini
from tests.clients import transcripts as claude
from tests.clients.support import bring, fire, payload
from tests.fuzz import odd
from tests.support import log_of

CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "c1", "duration_ms": 5}
FIELDS = CALL | {
    "prompt": "repair the build",
    "error": "Exit code 2\nboom",
    "tool_response": {"stdout": "boom", "llmContent": gemini.FAILED},
    "tool_calls": [CALL | {"tool_response": "<tool_use_error>no such text</tool_use_error>"}],
}
COMMON = "SessionStart SubagentStart UserPromptSubmit PreToolUse PostToolUse Stop SessionEnd"
CLIENTS = {
    "claude-code": (
        f"{COMMON} PostToolUseFailure PostToolUseFailure PostToolBatch StopFailure",
        [
            claude.prompt(0, "repair the build", promptId="p1"),
            *claude.exchange(1, "c1", "Exit code 2\nboom", error=True, toolUseResult={"stdout": "boom"}),
            claude.record("system", 3, subtype="api_error", retryAttempt=1, retryInMs=500, error={"status": 429}),
            claude.reply(4, "m2", {"text": "API Error: 500"}, isApiErrorMessage=True),
            claude.reply(5, "m3", usage={"input_tokens": 3, "output_tokens": 5}),
        ],
    ),
    "codex": (
        f"{COMMON} SubagentStop",
        codex.lines(
            [
                codex.meta(),
                ("turn_context", {"model": "m"}),
                *(codex.ask("p"), codex.answer("p", "a", "running with session ID 7"), codex.count(1)),
                *(codex.ask("q", "write_stdin", session_id=7), codex.answer("q", "b", "exited with code 4")),
                *codex.CODE_MODE,
                ("event_msg", {"type": "task_complete", "error": {"message": "too many requests"}}),
            ]
        ),
    ),
    "gemini-cli": (
        "SessionStart BeforeAgent BeforeTool AfterTool AfterTool AfterAgent SessionEnd",
        [
            gemini.HEADER,
            {"id": "u1", "type": "user", "content": [{"text": "repair the build"}]},
            gemini.reply(1, gemini.call("a"), gemini.call("b", "error", error="params must have x")),
            gemini.reply(2, gemini.call("c", "scheduled")) | {"tokens": {"input": 1}, "model": "m"},
        ],
    ),
}


@pytest.mark.parametrize("client", CLIENTS)
@settings(max_examples=20)
@given(random=odd.randoms)
def test_damaged_input(tmp_path_factory, client, random):
    ws = Workspace(tmp_path_factory.mktemp("odd"))
    ws.layout.create()
    names, records = CLIENTS[client]
    path = tmp_path_factory.mktemp("client") / "s1.jsonl"
    for name in random.choices(names.split(), k=8):
        claude.write(path, [odd.damaged(random, record, 0.06) for record in records])
        hook_input = odd.damaged(random, {"all": FIELDS | payload(name, path)}, 0.1)
        fields = hook_input.get("all") if isinstance(hook_input, dict) else None
        output = fire(client, (fields if isinstance(fields, dict) else {}) | {"cwd": ws.layout.root})
        # Gemini CLI's `reason` replaces the tool's own message, and so repeats it.
        odd.assert_harmless((output or {}).get("hookSpecificOutput"))
        with suppress(EkglogError):
            bring(ws, path)
    assert odd.SECRET_PART.encode() not in log_of(ws).read_bytes()
    assert ws.status().rejects == [] and ws.status().events
    ws.close()
