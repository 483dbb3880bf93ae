"""A session is told the written lessons and the last published brief, whatever keeps the store from answering."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog.advice.lessons.written.changes import add_lesson
from ekglog.core.system import locked
from tests.hook.test_brief import LESSON, start, teach
from tests.hook.test_deadline import DISTURBED, as_input
from tests.hook.test_hook import brief, fire, logged
from tests.support import run


@pytest.fixture
def hurried(ws, monkeypatch):
    """Publish a learned lesson, and leave the hook no time to ask the store."""
    teach(ws)
    ws.sync()
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "0")


def test_a_late_hook_gives_what_a_timely_one_would(ws, hurried):
    add_lesson(".", "Seed the database first.")
    assert brief() == ws.brief("claude-code").text and "Seed the" in brief() and LESSON in brief()
    assert len(logged(ws)[-1]["args"]["lessons"]) == 2
    assert LESSON in fire("SubagentStart", agent_id="a1")["additionalContext"] and start("resume") == ""


def test_a_hook_publishes_the_brief_for_the_next(ws, monkeypatch):
    teach(ws)
    told = brief()
    monkeypatch.setenv("EKGLOG_HOOK_SECONDS", "0.5")
    teach(ws, "make.cfg")
    with locked(ws.layout.fold_lock):
        assert LESSON in told and brief("next") == told


@pytest.mark.parametrize(("action", "advice_sec"), [("time.sleep(600)", 1), ("1 / 0", 120)])
def test_a_hook_that_hangs_or_breaks_still_briefs_once(ws, hurried, action, advice_sec):
    script = DISTURBED.format(module="ekglog.workspace.sessions.advisor", action=action, advice_sec=advice_sec)
    stdin = as_input({"hook_event_name": "SessionStart", "source": "startup"})
    done = subprocess.run([sys.executable, "-c", script, "claude-code"], input=stdin, capture_output=True, timeout=300)
    assert LESSON in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]
    assert [event.get("kind") for event in logged(ws)].count("shown") == 1


def test_settings_that_cannot_be_read_do_not_empty_it(ws):
    teach(ws)
    ws.sync()
    Path("ekglog.toml").write_text("<<<<<<< HEAD\n")
    assert LESSON in brief()


def test_forgotten_text_does_not_linger(ws, hurried):
    teach(ws, "zorblatt.yml")
    ws.sync()
    assert "zorblatt" in brief()
    ws.forget(text="zorblatt")
    assert "zorblatt" not in (brief() or "")


@pytest.mark.parametrize("change", [("remove",), ("edit", "Our pipeline is in build.yml.")])
def test_a_lesson_that_a_person_has_changed_is_not_told_as_it_was(ws, hurried, change):
    run("lessons", change[0], ws.lessons()[0].id, *change[1:])
    assert LESSON not in (brief() or "")


def test_a_damaged_file_leaves_the_written_lessons(ws, hurried):
    add_lesson(".", "Seed the database first.")
    Path(ws.layout.own("last-brief.json")).write_text('[{"text": 3}, ')
    assert brief().endswith("- Seed the database first.")
