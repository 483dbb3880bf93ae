"""A rule that denies goes on holding through a mistake in its file, and the person is told of the mistake."""

import json
import os
from pathlib import Path

import pytest

from ekglog.advice.lessons.written import load_written
from tests.hook.test_hook import fire, pipe

FILE = Path("ekglog-lessons.toml")
RULE = '[[lesson]]\ntext = "Ask first."\nwhen = "dropdb"\ndeny = true\n'
OTHER = '[[lesson]]\ntext = "Use pnpm."\n'
READABLE = {
    "another entry": f"{OTHER}oops\n{RULE}",
    "an open string": f'[[lesson]]\ntext = """Never closed\n{RULE}',
    "our side": f"<<<<<<< HEAD\n{RULE}=======\n{OTHER}>>>>>>> main\n",
    "their side": f"<<<<<<< HEAD\n{OTHER}||||||| base\n=======\n{RULE}>>>>>>> main\n".replace("\n", "\r\n"),
    "its own text": RULE.replace('text = "Ask first."', '<<<<<<< a\ntext = "A."\n=======\ntext = "B."\n>>>>>>> b'),
    "a stray marker": f"{RULE}>>>>>>> main\n",
    "quoted truth": RULE.replace("true", '"true"'),
    "long text": RULE.replace("Ask", "Ask " * 200),
}
UNREADABLE = {
    "its own syntax": RULE.replace("true", "True"),
    "a misspelt key": RULE.replace("deny", "deni"),
    "a misspelt table": RULE.replace("lesson", "lessons"),
    "too big": RULE + "#" * 200_000,
}


def forbidden():
    return {lesson.when for lesson in load_written(".").lessons if lesson.deny}


@pytest.mark.parametrize("name", READABLE)
def test_a_rule_that_can_be_made_out_holds_in_a_fresh_clone(name):
    FILE.write_text(READABLE[name])
    assert forbidden() == {"dropdb"} and load_written(".").problems and os.listdir() == [FILE.name]


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_rule_that_held_holds_until_the_file_is_mended(ws, name):
    FILE.write_text(RULE)
    assert forbidden() == {"dropdb"}
    FILE.write_text(UNREADABLE[name])
    assert forbidden() == forbidden() == {"dropdb"} and "`dropdb` holds until" in ws.status().problems[-1]
    FILE.write_text(OTHER)
    assert forbidden() == set()
    FILE.write_text("oops")
    assert forbidden() == set()


def test_an_old_mistake_does_not_keep_a_rule_from_being_removed(ws):
    FILE.write_text(f"{RULE}{OTHER}colour = 1\n")
    assert forbidden() == {"dropdb"}
    FILE.write_text(f"{OTHER}colour = 1\n")
    assert forbidden() == set()


def test_advice_that_a_merge_disputes_is_not_told():
    FILE.write_text(f'{OTHER}[[lesson]]\n<<<<<<< a\ntext = "Rebase."\n=======\ntext = "Merge."\n>>>>>>> b\n')
    assert [lesson.text for lesson in load_written(".").lessons] == ["Use pnpm."]


def test_a_late_hook_denies_by_a_rule_that_it_has_seen(ws, monkeypatch):
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "0")
    for text in (RULE, UNREADABLE["its own syntax"]):
        FILE.write_text(text)
        said = [
            fire("PreToolUse", "--enforce", tool_name="Bash", tool_input={"command": command}, tool_use_id="next")
            for command in ("dropdb shop", "ls")
        ]
        assert said[0]["permissionDecision"] == "deny" and said[1] is None


def test_the_person_is_told_when_a_session_starts(ws):
    stdin = json.dumps({"hook_event_name": "SessionStart", "session_id": "s1", "cwd": os.getcwd()}).encode()
    FILE.write_text(RULE)
    assert "systemMessage" not in pipe(stdin, "claude-code")
    FILE.write_text(f"{RULE}oops\n")
    assert "ekglog-lessons.toml line 5" in pipe(stdin, "claude-code")["systemMessage"]
    told = pipe(stdin, "gemini-cli")["hookSpecificOutput"]["additionalContext"]
    assert "Ask first." in told and "Tell the user: ekglog-lessons.toml line 5" in told
