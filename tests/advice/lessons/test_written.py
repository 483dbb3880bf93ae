"""The file of written lessons: how it is read, changed and merged, and who is told what it says."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ekglog import EkglogError
from ekglog.advice.lessons.ranking import rank_lessons
from ekglog.advice.lessons.written import load_written
from ekglog.advice.lessons.written.changes import add_lesson, edit_lesson, remove_lesson
from ekglog.advice.lessons.written.proposals import propose_lesson, waiting_proposals
from tests.advice.lessons.stories import on_file, sessions
from tests.clients.install.projects import commit, git
from tests.hook.test_hook import brief, call, fire
from tests.support import run, run_json

FILE = Path("ekglog-lessons.toml")
SOUND = '[[lesson]]\ntext = "Use pnpm, café."\n'
HEADING = "This repository's lessons, from its ekglog-lessons.toml:"


def texts():
    return [lesson.text for lesson in load_written(".").lessons]


def ranked(ws):
    return ws.engine.read(lambda store: rank_lessons(store.tables, ws.layout.root, every=True))


def miss(ws, *paths):
    sessions(ws, *(on_file("Read", path, "File does not exist.") for path in paths))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_editors_file_is_read_and_keeps_its_line_ends(encoding):
    FILE.write_text(SOUND, encoding, newline="\r\n")
    assert (texts(), load_written(".").problems) == (["Use pnpm, café."], [])
    add_lesson(".", "Another.")
    assert len(texts()) == 2 and FILE.read_bytes().count(b"\n") == FILE.read_bytes().count(b"\r\n")


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("text = 3", "line 4: `text` must be text"),
        ('text = "a"\ndeny = "yes"', "line 5: `deny` must be true or false"),
        ('text = """\n[[lesson]]\ndeny = 1"""\ndeny = true', "line 7: `deny` needs `when`"),
        ('text = "a"\nwhen = "a | b"', "line 5: `when` must be the start of one simple command"),
        ('text = "Use pnpm, café."', "line 3: the id"),
        (f'text = "{"a" * 401}"', "line 4: the text has 401 characters"),
        ('txt = "a"', "line 4: unknown key 'txt'; did you mean `text`?"),
        ('id = "a b"\ntext = "a"', "line 4: an id has"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_the_sound_entries_count(entry, problem):
    FILE.write_text(f"{SOUND}[[lesson]]\n{entry}\n")
    assert texts() == ["Use pnpm, café."]
    assert any(problem in found for found in load_written(".").problems)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (f"{SOUND}text = oops\n", "line 3: not valid TOML"),
        (f"{SOUND}<<<<<<< HEAD\n", "line 3: not valid TOML (a merge left conflict markers)"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("#" * 200_001, "over the limit"),
    ],
    ids=["syntax", "merge", "deep", "big"],
)
def test_a_file_that_cannot_be_parsed_is_never_overwritten(ws, content, problem):
    miss(ws, "ci.yml")
    FILE.write_text(content)
    assert problem in ws.status().problems[-1] and "ci.yml" in ws.brief().text
    with pytest.raises(EkglogError) as refusal:
        add_lesson(".", "New.")
    assert problem in str(refusal.value) and FILE.read_text() == content


def test_a_link_out_of_the_workspace_is_neither_read_nor_written(tmp_path):
    (tmp_path / "other").write_text(SOUND)
    FILE.symlink_to(tmp_path / "other")
    assert texts() == []
    with pytest.raises(EkglogError, match="leads out"):
        add_lesson(".", "New.")


def test_changes_keep_comments_and_ids():
    by_hand = '# Ours.\n\n# Why: CI.\n[[lesson]]\ntext = "Old." # Checked.\n\n# Speed.\n[[lesson]]\ntext = "Kept."\n'
    FILE.write_text(by_hand)
    added = [add_lesson(".", f"Lesson {number}.").id for number in range(6)]
    assert '# Why: CI.\n[[lesson]]\ntext = "Old."' in FILE.read_text()
    for key in added:
        remove_lesson(".", [], key, hide=None)
    assert FILE.read_text().split() == by_hand.split()
    old = load_written(".").lessons[0].id
    edit_lesson(".", [], old[:6], 'New "words" \\ here.')
    edited = load_written(".").lessons[0]
    assert (edited.id, edited.text) == (old, 'New "words" \\ here.') and "# Checked." in FILE.read_text()
    assert add_lesson(".", "Old.").id != old and add_lesson(".", "Old.").result == "unchanged"
    remove_lesson(".", [], old, hide=None)
    assert "# Speed." in FILE.read_text() and sorted(texts()) == ["Kept.", "Old."]


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add_lesson(".", f"Lesson {number}."), range(12)))
    ids = [lesson.id for lesson in load_written(".").lessons]
    assert len(ids) == 12 and ids == sorted(ids)


def test_two_branches_merge_and_keeping_both_sides_of_a_conflict_is_valid():
    add_lesson(".", "Base.")
    base, clean = FILE.read_bytes(), 0
    for number in range(60):
        sides = []
        for side in ("ours", "theirs"):
            FILE.write_bytes(base)
            sides.append(add_lesson(".", f"{side} {number * len(side)}", "git push", deny=True).id)
            FILE.rename(side)
        Path("base").write_bytes(base)
        merged = git("merge-file", "-p", "--union", "ours", "base", "theirs")
        FILE.write_text(merged)
        assert sorted(texts()) == ["Base.", f"ours {number * 4}", f"theirs {number * 6}"]
        if sides[0][0] != sides[1][0]:
            clean += git("merge-file", "-p", "ours", "base", "theirs") == merged
    assert 50 <= clean < 60


def test_the_commands(ws):
    ws.sync()
    assert "--when" in run("lessons", "add", "No.", "--deny", code=2).stderr
    assert "--enforce" in run("lessons", "add", "Use a lease.", "--when", "git push -f", "--deny").stderr
    assert "Do not run `git push -f`: Use a lease." in Path(ws.layout.advice_md).read_text()
    (lesson,) = run_json("lessons")["lessons"]
    assert (lesson["kind"], lesson["when"], lesson["deny"]) == ("written", "git push -f", True)
    assert "Use a lease." in run("lessons", "show", lesson["id"][:4]).stdout
    assert run_json("lessons", "remove", lesson["id"][:4])["result"] == "removed" and ws.lessons() == []
    FILE.write_text("[[lesson]]\ntext = 1\n")
    assert "line 2" in run("lessons").stderr


def test_a_secret_is_not_written():
    token = "ghp_" + "a1B2" * 9
    add_lesson(".", f"Log in with {token}\x1b[31m\nfirst.")
    assert token not in FILE.read_text() and texts()[0].endswith(" first.")
    with pytest.raises(EkglogError, match="secret"):
        add_lesson(".", "No.", f"gh auth {token}")


def test_an_edit_gives_a_learned_lesson_its_words_everywhere_but_in_other_clones(ws):
    no_yaml = "ModuleNotFoundError: No module named 'yaml'"
    sessions(ws, ("pytest", no_yaml), "uv sync", "pytest")
    (before,) = ws.lessons()
    edit_lesson(ws.layout.root, ranked(ws), before.id[:3], "Run `make setup` once.")
    after = ws.lesson(before.id)
    assert (after.message, after.kind, len(after.occurrences)) == ("Run `make setup` once.", before.kind, 2)
    ws.sync()
    for told in (brief(), call("pytest", no_yaml), Path(ws.layout.advice_md).read_text()):
        assert told.count("make setup") == 1 and "uv sync" not in told
    os.rename("memory", "elsewhere")
    assert brief() is None


def test_a_learned_lesson_that_is_removed_stays_away(ws):
    miss(ws, "ci.yml")
    key = ws.lessons()[0].id
    run("lessons", "share")
    assert f"feedback {key} neutral" in run("lessons", "remove", key[:4]).stdout
    assert ws.brief().text == "" and texts() == []
    ws.feedback(key, "neutral")
    assert "ci.yml" in ws.brief().text


def test_written_and_learned_lessons_share_the_brief(ws):
    for number in range(30):
        add_lesson(ws.layout.root, f"Rule number {number} of this team, at some length.")
    alone = ws.brief().text
    assert alone.startswith(HEADING) and 900 < len(alone) <= 1200
    miss(ws, *(f"settings/number{number}.yml" for number in range(30)))
    both = ws.brief()
    learned, written = both.text.split(HEADING)
    assert len(both.text) <= 1200 and learned.count("does not exist") >= 8 and written.count("Rule number") >= 8
    assert len(both.lessons) == both.text.count("\n- ")


def test_a_resumed_session_hears_only_what_is_new(ws):
    add_lesson(ws.layout.root, "First.")
    assert brief("s1") == f"{HEADING}\n- First."
    assert fire("SessionStart", source="resume") is None
    add_lesson(ws.layout.root, "Second.")
    assert fire("SessionStart", source="resume")["additionalContext"] == f"{HEADING}\n- Second."


def test_a_fresh_clone_is_told_once_and_nothing_is_made_in_it(monkeypatch):
    git("init")
    FILE.write_text(SOUND)
    commit()
    Path("~/.local/share/ekglog").expanduser().mkdir(parents=True)
    Path("src").mkdir()
    monkeypatch.chdir("src")
    assert brief() == f"{HEADING}\n- Use pnpm, café."
    assert fire("SessionStart", "--user", session="new", source="startup") is None
    assert fire("SessionStart", source="resume") is None and call("make", "no rule") is None
    assert git("status", "--porcelain", "--ignored") == ""
    run("lessons", "add", "Use a lease.", "--when", "git push -f", "--deny")
    push = {"tool_name": "Bash", "tool_input": {"command": "make && git push -f"}, "tool_use_id": "call"}
    assert fire("PreToolUse", "--enforce", **push)["permissionDecision"] == "deny"
    assert fire("PreToolUse", **push) is None
    assert git("status", "--porcelain", "--ignored") == f" M {FILE}\n"


def test_forgetting_a_text_reaches_the_proposals(ws):
    propose_lesson(ws.layout, "Ask Zorblatt before a release.")
    ws.forget(text="zorblatt")
    (proposal,) = waiting_proposals(ws.layout)
    assert "Zorblatt" not in proposal.text and "release" in proposal.text
