"""What `lessons show` gives as evidence."""

import shlex
from pathlib import Path

import pytest

from ekglog.clients import resume_command
from tests.advice.lessons.stories import on_file, sessions
from tests.hook.test_hook import brief
from tests.support import run, run_json

MISSING = on_file("Read", "conf/app.yml", "File does not exist.")


def test_each_occurrence_has_its_client_s_resume_command(ws):
    for name, agent in zip("abcde", ("claude-code", "codex", "gemini-cli", "pi", "my-agent"), strict=True):
        sessions(ws, MISSING, names=name, agent=agent)
    key = ws.lessons()[0].id
    commands = [each["resume"] for each in run_json("lessons", "show", key)["occurrences"]]
    assert commands == [None, "pi --session d", "gemini --resume c", "codex resume b", "claude --resume a"]
    assert "claude --resume a\n  Read conf/app.yml" in run("lessons", "show", key).stdout


@pytest.mark.parametrize("session", ["two words", "it's; $(date) `date`"])
def test_a_session_is_one_word_to_the_shell(session):
    assert shlex.split(resume_command("codex", session)) == ["codex", "resume", session]


@pytest.mark.parametrize("session", ["--help", "3", ""])
def test_a_name_that_a_client_would_misread_has_no_command(session):
    assert resume_command("gemini-cli", session) is None


def test_the_sources_are_the_lines_that_teach_it(ws):
    Path("AGENTS.md").write_text("# Shop\nThe settings are in `conf/app.yml`.\n")
    sessions(ws, MISSING, on_file("Read", "other.cfg", "File does not exist."))
    shown = {each.subject: run_json("lessons", "show", each.id) for each in ws.lessons()}
    assert [(each["path"], each["line"]) for each in shown["conf/app.yml"]["sources"]] == [("AGENTS.md", 2)]
    assert shown["other.cfg"]["sources"] == []
    assert "Taught by AGENTS.md:2" in run("lessons", "show", shown["conf/app.yml"]["id"]).stdout


def test_a_written_lesson_is_shown_with_its_tellings_and_the_file_s_mistakes_are_named(ws):
    Path("ekglog-lessons.toml").write_text('[[lesson]]\ntext = "Use pnpm."\n\n[[lesson]]\ntext = 3\n')
    assert "Use pnpm." in brief("one") and brief("two")
    listed = run("lessons")
    key = listed.stdout.splitlines()[1].split()[0]
    shown = run("lessons", "show", key[:4])
    assert "Use pnpm. [written]" in listed.stdout and "Told: in 2 sessions\n" in shown.stdout
    assert "ekglog-lessons.toml" in listed.stderr and shown.stderr == listed.stderr
