"""What `lessons show` gives as evidence."""

import shlex

import pytest

from ekglog.clients import resume_command
from tests.lessons.stories import on_file, sessions
from tests.support import run, run_json

MISSING = on_file("Read", "conf/app.yml", "File does not exist.")


def test_each_occurrence_has_its_client_s_resume_command(ws):
    for name, agent in zip("abcde", ("claude-code", "codex", "gemini-cli", "pi", "my-agent"), strict=True):
        sessions(ws, MISSING, names=name, agent=agent)
    key = ws.lessons()[0].id
    commands = [each["resume"] for each in run_json("lessons", "show", key)["occurrences"]]
    assert commands == [None, None, "gemini --resume c", "codex resume b", "claude --resume a"]
    assert "claude --resume a\n  Read conf/app.yml" in run("lessons", "show", key).stdout


@pytest.mark.parametrize("session", ["two words", "it's; $(date) `date`"])
def test_a_session_is_one_word_to_the_shell(session):
    assert shlex.split(resume_command("codex", session)) == ["codex", "resume", session]


@pytest.mark.parametrize("session", ["--help", "3", ""])
def test_a_name_that_a_client_would_misread_has_no_command(session):
    assert resume_command("gemini-cli", session) is None
