"""Where the time goes."""

import pytest

from ekglog.core.times import DAY
from tests.support import file_call, line, shell, write
from tests.workspace.report.test_report import text_of

SUITE = shell(0, "make test", duration_ms=60_000)


def spent(ws):
    """Return the calls and seconds of each cause, under the first word of its finding."""
    return {
        found.title.split()[0]: {each["name"]: (each["calls"], each["seconds"]) for each in found.evidence["causes"]}
        for found in ws.insights("optimization")
    }


def test_each_use_of_time_has_its_share_and_causes(ws):
    write(
        ws,
        shell(0, "pytest", "FAILED tests/test_a.py::test_b - assert 1 == 2", duration_ms=400_000),
        shell(1, "ruff check .", duration_ms=100_000),
        shell(2, "git push", "fatal: Could not read from remote repository.", duration_ms=150_000),
        shell(3, "ssh-add", duration_ms=50_000),
        shell(4, "git push", duration_ms=170_000),
        shell(5, "gh pr checks", "lint fail", duration_ms=130_000),
    )
    assert [found.title for found in ws.insights()] == [
        "Checks took 8 min, 50% of tool time",
        "Failed calls and recovery took 3 min, 20% of tool time",
        "Waiting and polling took 2 min, 13% of tool time",
    ]
    assert spent(ws) == {
        "Checks": {"pytest": (1, 400), "ruff check": (1, 100)},
        "Failed": {"git push": (2, 200)},
        "Waiting": {"gh pr checks": (1, 130)},
    }


def test_work_after_a_failure_that_is_never_mended_is_no_recovery(ws):
    write(ws, shell(0, "git push", "denied", duration_ms=150_000), shell(1, "./deploy", duration_ms=500_000))
    assert spent(ws) == {"Failed": {"git push": (1, 150)}}


def test_the_costliest_lesson_is_named_until_it_is_hidden(ws):
    for at, name in enumerate("ab"):
        missing = shell(10 * at, "python x.py", "bash: python: command not found", name, duration_ms=90_000)
        write(ws, missing, shell(10 * at + 1, "python3 x.py", None, name))
    (lesson,) = ws.lessons()
    assert f"{lesson.id}: {lesson.message}" in ws.insights()[0].description
    ws.feedback(lesson.id, "unhelpful")
    assert lesson.id not in ws.insights()[0].description


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (shell(0, "git status"), {"make test": (3, 180)}),
        (file_call(0, "Edit", "a.py"), None),
        (shell(0, "./gen"), None),
        (shell(0, "cat b.py", "cat: b.py: No such file or directory"), None),
        (line(0, kind="prompt", session="s1"), None),
    ],
    ids=["look", "edit", "command", "failure", "prompt"],
)
def test_a_repeat_is_waste_only_with_nothing_changed(ws, between, expected):
    write(ws, (SUITE + between) * 4)
    assert spent(ws).get("Wasted") == expected


def test_a_rerun_for_another_filter_is_counted_once(ws):
    filters = ("tail -5", "head -5", "tail -5", "tail -5")
    write(ws, *(shell(70 * n, f"pytest | {each}", duration_ms=60_000) for n, each in enumerate(filters)))
    assert spent(ws)["Wasted"] == {"pytest": (3, 180)}


def test_subagents_people_and_sleeping_machines_take_no_tool_time(ws):
    write(
        ws, *(line(0, session="s1", tool=t, status="success", duration_ms=900_000) for t in ("Task", "AskUserQuestion"))
    )
    write(ws, shell(1, "git push", "timed out", duration_ms=1000 * DAY), shell(2, "pytest", duration_ms=180_000))
    assert [found.title for found in ws.insights()] == ["Checks took 3 min, 100% of tool time"]


@pytest.mark.parametrize(
    "calls",
    [shell(0, "make test") * 50, SUITE, SUITE * 2 + shell(0, "./train", duration_ms=3_000_000) * 3],
    ids=["no durations", "little time", "small share"],
)
def test_nothing_is_said_of_too_little(ws, calls):
    write(ws, calls)
    assert ws.insights() == [] and "Where the time goes" not in text_of(ws)
