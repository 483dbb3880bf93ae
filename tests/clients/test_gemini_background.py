"""Gemini CLI's background commands and subagents."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ekglog.clients.gemini_cli import hook
from ekglog.clients.gemini_cli.transcript import FORMAT
from ekglog.state.log.append import encode
from tests.clients.support import bring, calls_in, damaged, fire, payload, pick, read_file
from tests.clients.test_gemini_cli import HEADER, MAKE, SHELL, after, call, reply
from tests.clients.transcripts import EPOCH, write

LIST = "list_background_processes"
BACKGROUND = MAKE | {"is_background": True}
MOVED = "<untrusted_context>\nCommand moved to background (PID: 71). Output hidden.\n</untrusted_context>"
LAUNCH = reply(1, call("a", args=BACKGROUND, output=MOVED))
EXITED = "- [PID 71] EXITED: `make` (Exit Code: 2)"
PASSED = "Output: fine\nProcess Group PGID: 7"
DELEGATING = reply(1, call("d", "scheduled", "invoke_agent", {"prompt": "look"}))
LS = {"command": "ls"}


@pytest.fixture
def chat(tmp_path):
    return lambda *records: write(tmp_path / "tmp/app/chats/session-1.jsonl", [HEADER, *records])


@pytest.fixture
def subagent(tmp_path):
    def written(name, *records):
        header = HEADER | {"sessionId": name, "kind": "subagent"}
        return write(tmp_path / f"tmp/app/chats/s1/{name}.jsonl", [header, *records])

    return written


def listing(at, text=EXITED):
    return reply(at, call("l", name=LIST, args={}, output=text))


def endings(chat, *records, text=EXITED):
    """What the hook makes of a listing, which must be what an import makes of it."""
    hooked = hook.read(after(chat(*records), LIST, {}, llmContent=text)).recovered
    imported = [event for event in read_file(FORMAT, chat(*records, listing(9, text)))[0] if "ended" in event["id"]]
    assert [event | {"time": EPOCH + 9} for event in hooked] == imported
    return pick(hooked, "status", "exit_code", "log")


def save_output(tmp_path, text, at):
    file = tmp_path / "tmp/background-processes/background-71.log"
    file.parent.mkdir(parents=True)
    file.write_text(text)
    os.utime(file, (EPOCH + at, EPOCH + at))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (EXITED, [("error", 2, None)]),
        ("- [PID 71] EXITED: `make` (Exit Code: 0)", [("success", 0, None)]),
        ("- [PID 71] EXITED: `make` (Exit Code: 143)", [("cancelled", 143, None)]),
        ("- [PID 71] EXITED: `make` (Exit Code: 0) (Signal: 15)", [("cancelled", None, None)]),
        ("- [PID 71] EXITED: `make` (Signal: 11)", [("error", None, None)]),
        (
            "- [PID 71] EXITED: `echo `a` (Exit Code: 0)\nb` (Exit Code: 3)\n- [PID 8] RUNNING: ``",
            [("error", 3, None)],
        ),
        ("- [PID 71] EXITED: `make`", []),
        ("- [PID 71] RUNNING: `make`\n- [PID 72] EXITED: `make` (Exit Code: 1)", []),
        ("No background processes found.", []),
    ],
)
def test_a_listing_tells_how_a_command_ended(chat, text, expected):
    assert endings(chat, LAUNCH, text=text) == expected


@pytest.mark.parametrize(("written", "expected"), [(5, "saved"), (-60, "read")])
def test_the_output_is_the_saved_one_unless_that_is_an_older_process_s(chat, tmp_path, written, expected):
    save_output(tmp_path, "x" * 40_000 + "\nsaved\n", written)
    read = call("r", name="read_background_output", args={"pid": 71}, output="Showing last 1 of 4 lines:\nread")
    assert endings(chat, LAUNCH, reply(2, read)) == [("error", 2, expected)]


def test_an_import_leaves_out_the_output_of_a_later_process(chat, tmp_path):
    save_output(tmp_path, "another's", 600)
    assert pick(read_file(FORMAT, chat(LAUNCH, listing(9)))[0][-1:], "exit_code", "log") == [(2, None)]


def test_an_ending_that_a_later_run_has_overtaken_is_left_out(chat):
    assert endings(chat, LAUNCH, reply(2, call("b", output=PASSED))) == []
    assert endings(chat, LAUNCH, reply(2, call("b")), text="- [PID 71] EXITED: `make` (Exit Code: 0)") == []
    assert endings(chat, LAUNCH, reply(2, call("b"), call("c", args=LS, output=PASSED))) == [("error", 2, None)]


def test_a_launch_is_no_pass_and_its_failure_counts_once(ws, chat):
    fire("gemini-cli", after(chat(), args=BACKGROUND, llmContent=MOVED))
    for records in ([LAUNCH], [LAUNCH, listing(2)]):
        fire("gemini-cli", after(chat(*records), LIST, {}, llmContent=EXITED))
    assert bring(ws, chat(LAUNCH, listing(2), listing(3))).tool_calls == 0
    assert [event["status"] for event in calls_in(ws) if event["tool"] == SHELL] == ["suppressed", "error"]


def test_a_call_belongs_to_the_one_subagent_that_waits_for_it(chat, subagent):
    path, waiting = chat(DELEGATING), reply(2, call("a", "scheduled"))
    subagent("one", waiting)
    subagent("two", reply(2, call("a"), call("b", "scheduled", args=LS)))
    os.utime(subagent("interrupted", waiting), (EPOCH - 60, EPOCH - 60))
    assert pick(hook.read(after(path)).events, "task_id", "batch") == [("s1/one", "m2")]
    assert hook.read(payload("BeforeTool", path, tool_name=SHELL, tool_input=LS)).task == "s1/two"
    subagent("twin", waiting)
    assert hook.read(after(path)).task == "s1"


def test_the_session_s_own_call_is_not_a_subagent_s(chat, subagent):
    subagent("one", reply(2, call("a", "scheduled")))
    assert hook.read(after(chat(reply(1, call("b", "scheduled"))))).task == "s1"


def test_a_subagent_s_brief_comes_with_one_passing_result(chat, subagent):
    def stage(*records, **response):
        subagent("one", *records)
        return hook.read(after(chat(DELEGATING), **response)).stage

    waiting, passes = reply(5, call("b", "scheduled")), {"llmContent": PASSED}
    assert stage(waiting, **passes) == stage(reply(2, call("a")), waiting, **passes) == "start"
    assert stage(waiting) == stage(reply(2, call("a", output=PASSED)), waiting, **passes) == "after"
    assert stage(reply(5, call("a", "scheduled", args=LS), call("b", "scheduled")), **passes) == "after"
    assert stage(reply(2, call("a", output="x" * 300_000)), waiting, **passes) == "after"


def test_the_call_that_brings_the_brief_counts_once(ws, chat, subagent):
    subagent("one", reply(2, call("a", "scheduled")))
    for _ in range(2):
        fire("gemini-cli", after(chat(DELEGATING), llmContent=PASSED))
    assert bring(ws, subagent("one", reply(2, call("a", output=PASSED)))).tool_calls == 0
    assert pick(calls_in(ws), "status", "task_id") == [("success", "s1/one")]


@given(st.data())
def test_no_record_crashes_it(chat, subagent, choices):
    read = call("r", name="read_background_output", args={"pid": 71}, output="Full Log Output:\nx")
    records = [LAUNCH, reply(2, read, call("b")), listing(3), reply(4, call("l", "scheduled", LIST, {}))]
    own = subagent("one", *damaged(choices.draw, records))
    given_input = after(chat(damaged(choices.draw, DELEGATING)), LIST, {}, llmContent=EXITED)
    hook_input = hook.read(damaged(choices.draw, given_input))
    assert all(map(encode, read_file(FORMAT, own)[0] + hook_input.events + hook_input.recovered))
