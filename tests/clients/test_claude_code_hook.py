import pytest

from ekglog.clients.claude_code.hook import HOOK, read
from ekglog.clients.claude_code.transcript import FORMAT
from ekglog.core.events import DENIAL
from tests.clients.support import payload, pick, read_file
from tests.clients.transcripts import prompt, record, reply, result, use, write

MAKE = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "c1"}


def test_a_call_is_the_same_event_as_on_import(tmp_path):
    failure = "Exit code 2\nno rule"
    path = write(tmp_path / "s1.jsonl", [reply(0, "m1", use("c1"), use("c2")), result(1, "c1", failure, error=True)])
    fields = ("id", "status", "tool", "args", "exit_code", "log", "batch")
    live = read(payload("PostToolUseFailure", path, error=failure, **MAKE)).events
    assert pick(live, *fields) == pick(read_file(FORMAT, path)[0][1:], *fields)


def test_a_subagent_is_a_task_with_a_transcript_of_its_own(tmp_path):
    write(tmp_path / "s1/subagents/agent-a1.jsonl", [reply(0, "m7", use("c1"))])
    hook_input = read(
        payload("PostToolUse", tmp_path / "s1.jsonl", agent_id="a1", tool_response={"stdout": "ok"}, **MAKE)
    )
    assert hook_input.task == "s1/a1"
    assert pick(hook_input.events, "task_id", "batch", "log") == [("s1/a1", "m7", "ok")]


def test_a_prompt_id_is_no_batch_and_an_interruption_no_error():
    hook_input = read(payload("PostToolUseFailure", error="stopped", is_interrupt=True, prompt_id="p1", **MAKE))
    assert pick(hook_input.events, "status", "batch") == [("cancelled", None)]


def test_a_batch_gives_only_the_calls_that_never_ran():
    results = [
        "fine",
        "Exit code 1\nboom",
        "<tool_use_error>String to replace not found in file.</tool_use_error>",
        f"{DENIAL}: nothing has changed",
        [{"type": "text", "text": "The user doesn't want to proceed with this tool use."}],
    ]
    calls = [MAKE | {"tool_use_id": f"c{n}", "tool_response": text} for n, text in enumerate(results)]
    hook_input = read(payload("PostToolBatch", tool_calls=calls))
    assert not hook_input.events
    assert pick(hook_input.recovered, "status", "batch") == [("error", "c0"), ("cancelled", "c0"), ("cancelled", "c0")]


def test_a_failed_turn_is_the_same_model_error_as_on_import(tmp_path):
    text = "API Error: Request rejected (429)"
    records = [prompt(0, "go", promptId="p1")]
    records += [record("system", n, subtype="api_error", retryAttempt=n, error={"status": 429}) for n in (1, 2)]
    path = write(tmp_path / "s1.jsonl", records)
    live = read(payload("StopFailure", path, prompt_id="p1", error="rate_limit", last_assistant_message=text)).events
    write(path, [*records, reply(3, "x", {"text": text}, isApiErrorMessage=True)])
    fields = ("id", "kind", "status", "http_status", "log", "batch")
    assert pick(live, *fields) == pick(read_file(FORMAT, path)[0][-1:], *fields)


def test_a_finished_turn_shows_that_the_provider_works(tmp_path):
    path = write(tmp_path / "s1.jsonl", [reply(0, "m1"), reply(1, "m2", usage={"output_tokens": 5})])
    assert pick(read(payload("Stop", path)).events, "id", "status", "tokens_out") == [
        ("claude-code:s1:m2", "success", 5)
    ]


@pytest.mark.parametrize("event", ["Stop", "StopFailure", "SessionEnd"])
def test_some_events_cannot_reach_the_model(event):
    assert not HOOK.is_heard_at(read(payload(event)).stage)


def test_output():
    said = {"hookEventName": "PostToolBatch", "additionalContext": "advice"}
    assert HOOK.tell(payload("PostToolBatch"), "advice") == {"hookSpecificOutput": said}
    assert HOOK.deny("why")["hookSpecificOutput"]["permissionDecisionReason"] == "why"
