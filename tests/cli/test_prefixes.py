"""The start of an id or a session's name serves for the whole."""

import pytest

from ekglog import EkglogError
from tests.advice.lessons.stories import on_file, sessions
from tests.support import log_of, run, run_json

ONE, TWO = "4f1c9a70-0000-4000-8000-00000000000a", "4f1c9a99-0000-4000-8000-00000000000b"


def test_a_lesson_is_shown_and_marked_by_the_start_of_its_id(ws):
    sessions(ws, *(on_file("Read", f"notes{number}.txt", "File does not exist.") for number in range(17)))
    ids = [lesson.id for lesson in ws.lessons()]
    shared = next(key[0] for key in ids if sum(other[0] == key[0] for other in ids) > 1)
    for command in (("lessons", "show", shared), ("feedback", shared, "helpful")):
        assert "more than one" in run(*command, code=1).stderr
    assert run_json("feedback", ids[0][:7], "unhelpful")["id"] == ids[0]
    assert run_json("lessons", "show", ids[0][:7])["state"] == "hidden"
    assert "nothing has the id" in run("feedback", "", "helpful", code=1).stderr


def test_a_pattern_is_marked_by_the_start_of_its_id(ws):
    sessions(ws, "make", "ls", "git status", names="abcde")
    (pattern,) = ws.patterns()
    assert run_json("feedback", pattern.id[:6], "unhelpful")["id"] == pattern.id and ws.patterns() == []


def test_a_whole_name_wins_and_an_unknown_one_is_no_error_for_patterns(ws):
    sessions(ws, "make", "ls", names=["run-1"])
    sessions(ws, "make", "ls", "pwd", names=["run-12", ONE])
    assert [len(ws.patterns(2, 1, session=name)) for name in ("run-1", "4f", "absent")] == [1, 2, 0]
    assert [ws.template.create(name).session for name in ("run-1", "4f")] == ["run-1", ONE]
    for ambiguous in (lambda: ws.patterns(session="run"), lambda: ws.template.create("run")):
        with pytest.raises(EkglogError, match="more than one session starts with 'run': run-1, run-12"):
            ambiguous()


def test_forget_completes_only_a_uuid_and_names_it(ws):
    sessions(ws, "make", names=[ONE, TWO, "run-12", "1234567", "beef0000" + ONE[8:]])
    assert "more than one session" in run("forget", "--session", "4f1c9a", "--yes", code=1).stderr
    assert "at least 6" in run("forget", "--session", "be", "--yes", code=1).stderr
    assert [run_json("forget", "--session", name, "--yes")["events"] for name in ("run-1", "123456")] == [0, 0]
    assert ONE in run("forget", "--session", "4f1c9a7", "--yes").stderr
    assert ONE not in (left := log_of(ws).read_text()) and TWO in left


def test_a_task_stays_exact(ws):
    sessions(ws, *[("make", "no rule")] * 3, names=[ONE])
    assert [ws.advise(task).strikes for task in (ONE, ONE[:8])] == [3, 0]
