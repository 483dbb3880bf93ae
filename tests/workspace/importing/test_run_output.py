"""Imports what clients print or export."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def codex_run(output):
    item = {"id": "item_0", "type": "command_execution", "command": "bash -lc 'make all'", "status": "failed"}
    done = {"type": "item.completed", "item": item | {"exit_code": 2, "aggregated_output": output}}
    return lines({"type": "thread.started", "thread_id": "t1"}, done)


def claude_message(kind, block):
    return {"type": kind, "session_id": "s", "parent_tool_use_id": None, "message": {"id": "m", "content": [block]}}


CLAUDE = lines(
    claude_message("assistant", {"type": "tool_use", "id": "u", "name": "Bash", "input": {"command": "make all"}}),
    claude_message("user", {"type": "tool_result", "tool_use_id": "u", "is_error": True, "content": "no rule"}),
)
PART = {"id": "p", "type": "tool", "tool": "bash", "state": {"status": "error", "input": {"command": "make all"}}}
MESSAGE = {"info": {"id": "m", "role": "assistant"}, "parts": [PART]}
OPENCODE = json.dumps({"info": {"id": "s", "time": {"created": 1760000000000}}, "messages": [MESSAGE]}, indent=2)


def imported(root, path, text=""):
    command = [Path(sys.executable).with_name("ekglog"), "import", path, "--json", "--workspace", root]
    return json.loads(subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("text", [codex_run("no rule"), CLAUDE, OPENCODE], ids=["codex", "claude", "opencode"])
def test_a_pipe_and_a_folder_give_the_same_call(tmp_path, text):
    piped = imported(tmp_path, "-", text)
    assert (piped["tool_calls"], piped["errors"]) == (1, 1)
    assert '"command":"make all"' in (tmp_path / "memory/ekg-events.jsonl").read_text()
    (runs := tmp_path / "runs").mkdir()
    (runs / "out.json").write_text(text)
    (runs / "notes.txt").write_text("hello")
    again = imported(tmp_path, runs)
    assert (again["imported"], again["duplicates"]) == (0, piped["imported"])
    assert again["passed_over"] == [str(runs / "notes.txt")]


def test_a_resumed_thread_may_repeat_item_ids(tmp_path):
    assert imported(tmp_path, "-", codex_run("no rule") + codex_run("no compiler"))["tool_calls"] == 2


def test_a_run_may_be_saved_as_a_pretty_array(tmp_path):
    array = json.dumps([json.loads(line) for line in CLAUDE.splitlines()], indent=2)
    assert imported(tmp_path, "-", array)["tool_calls"] == 1
    assert imported(tmp_path, "-", CLAUDE)["imported"] == 0
