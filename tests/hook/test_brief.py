"""Who hears the brief, how often, and by which routes."""

import json
import os
from pathlib import Path

import pytest

from ekglog import Brief
from tests.clients.install.projects import commit, git
from tests.hook.test_hook import brief, call, fire, pipe
from tests.support import file_call, line, run, run_json, shell, write

LESSON = "`ci.yml` does not exist"
LINT = "a.go:1:2: not checked (errcheck)\na.go:3:4: must be closed (bodyclose)"


def teach(ws, path="ci.yml"):
    write(ws, *(file_call(None, "Read", path, "File does not exist.", session) for session in "ab"))


def start(source, *arguments, session="s1"):
    said = fire("SessionStart", *arguments, session=session, source=source)
    return said["additionalContext"] if said else ""


def get_stuck(**fields):
    for _ in range(3):
        call("make", "no rule for target", **fields)
    fire("SessionEnd", **fields)


def test_the_command_says_what_the_hook_says(ws):
    assert run("brief").stdout == "" and run_json("brief") == {"text": "", "lessons": [], "behind": False}
    teach(ws)
    get_stuck()
    answer = run_json("brief", "--agent", "claude-code")
    assert answer["text"] == brief() and "ended stuck" in answer["text"]
    assert [lesson["subject"] for lesson in answer["lessons"]] == ["ci.yml"]
    assert LESSON in run("brief", "--agent", "my-own-agent").stdout and isinstance(ws.brief(), Brief)


def test_the_command_judges_by_the_worktree_that_it_runs_in(ws, tmp_path_factory, monkeypatch):
    Path(".gitignore").write_text("memory\n")
    git("init")
    commit()
    teach(ws)
    teach(ws, "make.cfg")
    worktree = tmp_path_factory.mktemp("trees") / "tree"
    git("worktree", "add", "--detach", worktree)
    (worktree / "ci.yml").touch()
    assert LESSON in run_json("brief")["text"]
    monkeypatch.chdir(worktree)
    text = run_json("brief")["text"]
    assert text == brief() and LESSON not in text and "make.cfg" in text


def test_a_resume_hears_only_new_lessons_and_a_compaction_hears_all(ws):
    teach(ws)
    get_stuck(session="earlier")
    assert LESSON in start("startup")
    assert start("resume") == ""
    teach(ws, "make.cfg")
    assert start("resume").splitlines()[1:] == ["- `make.cfg` does not exist (2 sessions)."]
    assert LESSON in start("compact") and LESSON in start("clear")


def test_a_fork_is_not_told_again_even_when_it_is_resumed(ws):
    teach(ws)
    assert LESSON in start("startup")
    assert [start("fork", session="copy"), start("resume", session="copy")] == ["", ""]


def test_gemini_is_told_again_on_a_resume_as_it_has_dropped_the_brief(ws):
    teach(ws)
    for source in ("startup", "resume"):
        payload = {"hook_event_name": "SessionStart", "session_id": "s1", "cwd": os.getcwd(), "source": source}
        assert LESSON in pipe(json.dumps(payload).encode(), "gemini-cli")["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("scopes", [([], ["--user"]), (["--user"], [])])
def test_of_two_scopes_only_the_first_speaks(ws, scopes):
    teach(ws)
    assert [LESSON in start("startup", *scope) for scope in scopes] == [True, False]
    assert LESSON in start("startup", *scopes[1], session="other")


def test_a_subagent_hears_the_lessons_and_no_escalation(ws):
    teach(ws)
    get_stuck()
    assert "stuck" in start("compact")
    said = fire("SubagentStart", agent_id="a1")["additionalContext"]
    assert LESSON in said and "stuck" not in said


@pytest.mark.parametrize(("event", "who"), [(None, {}), ("SessionStart", {}), ("SubagentStart", {"agent_id": "a1"})])
def test_a_reminder_does_not_repeat_the_brief(ws, event, who):
    prompt = "Speed up the nightly pipeline"
    teach(ws)
    write(ws, line(session="a", kind="task", status="success", summary=prompt))
    said = [event and fire(event, **who), fire("UserPromptSubmit", prompt=prompt, **who)]
    assert [LESSON in str(each) for each in said] == [bool(event), not event]


def test_the_published_files_have_the_lines_of_the_brief(ws):
    for number in range(8):
        teach(ws, f"part{number}.yml")
    for session in "ab":
        unread = file_call(None, "Edit", "a.go", "File has not been read yet. Read it first.", session)
        write(ws, shell(None, "golangci-lint run", LINT, session), unread)
    ws.sync()
    lines = ws.brief().text.splitlines()[1:]
    assert len(lines) == 9 and sum("`errcheck`" in text and "`bodyclose`" in text for text in lines) == 1
    advice = Path(ws.layout.advice_md).read_text().partition("## Lessons from earlier sessions\n")[2]
    assert advice.partition("\n## ")[0].splitlines() == lines
    page = Path(ws.report()["path"]).read_text()
    assert page.count("Lint rules that new code") == 1 and "part7.yml" in page


def test_the_brief_names_the_line_that_teaches_the_mistake(ws):
    teach(ws)
    Path("AGENTS.md").write_text("# Notes\n\nRead `ci.yml` before you push.\n")
    assert f"{LESSON} (2 sessions; taught by `AGENTS.md:3`)." in brief()
