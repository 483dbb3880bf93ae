from pathlib import Path

import pytest

from ekglog.base.times import DAY
from ekglog.importing import import_paths
from tests.support import file_call, line, model_call, shell, write

NO_MODULE = "ModuleNotFoundError: No module named 'yaml'"
NO_COMMAND = "bash: python: command not found"
RED = "FAILED tests/test_cart.py::test_total - assert 3 == 4"


def sessions(ws, *calls, names="ab"):
    """Play the same calls in each session. A call is a command, a (command, error) pair or a function."""
    for session in names:
        for at, call in enumerate(calls):
            made = call(at, session) if callable(call) else shell(at, *([call] if isinstance(call, str) else call))
            write(ws, made.replace(b'"session": "s1"', f'"session": "{session}"'.encode()))


def on_file(tool, path, log=None):
    return lambda at, session: file_call(at, tool, path, log, session)


def fix_of(ws):
    (lesson,) = ws.lessons()
    return lesson.fix and (lesson.fix.kind, lesson.fix.text)


@pytest.mark.parametrize(
    ("calls", "fix"),
    [
        ([("python a.py", NO_COMMAND), "ls", "python3 a.py 2>&1"], ("instead", "python3 a.py")),
        ([("wrap npm test", "error: unrecognized subcommand 'npm'"), ("npm test", RED)], ("instead", "npm test")),
        ([("pytest", NO_MODULE), "PYTHONPATH=lib pytest"], ("instead", "PYTHONPATH=lib pytest")),
        (
            [("make", "make: *** No targets specified and no makefile found."), "cd c && make"],
            ("instead", "cd c && make"),
        ),
        ([("pytest", NO_MODULE), "git status", "pip install pyyaml", "pytest"], ("first", "pip install pyyaml")),
        ([("pytest", NO_MODULE), "pip install pyyaml && pytest"], ("first", "pip install pyyaml")),
        ([("pytest", RED), "make fixtures", "pytest"], ("first", "make fixtures")),
        ([("ruff check", "a.py:1:1: F401 unused"), "ruff check --fix", "ruff check"], ("first", "ruff check --fix")),
        (
            [on_file("Edit", "a.py", "File has not been read yet"), on_file("Read", "a.py"), on_file("Edit", "a.py")],
            ("first", "the same file"),
        ),
        ([("python a.py", NO_COMMAND), "git status", "npm test"], None),
        ([("python a.py", NO_COMMAND), "cat a.py"], None),
        ([("pytest", NO_MODULE), "source .venv/bin/activate", "pytest"], ("first", "source .venv/bin/activate")),
        (
            [("curl localhost", "Connection refused"), "git add -A", "npm start &", "curl localhost"],
            ("first", "npm start"),
        ),
        ([("pytest", NO_MODULE), on_file("Edit", "app.py"), "git add -A", "pytest"], None),
        ([("git push", "Could not resolve host: x.test"), "make build", "git push"], None),
        ([("./load", "data: File exists"), "rm -rf data", "./load"], None),
        ([("curl x.test", "curl: (60) SSL certificate problem"), "curl -k x.test"], None),
        ([("python a.py", NO_COMMAND), ("python3 a.py", "bash: python3: command not found", "other")], None),
        ([("pytest", NO_MODULE), "git log", on_file("Read", "a.py"), "pytest"], None),
        ([("pytest", NO_MODULE), "pip install pyyaml", "pytest || true"], None),
        ([("git push", "error: failed to push some refs"), "git push --force"], None),
    ],
)
def test_what_is_learned_as_the_fix(ws, calls, fix):
    sessions(ws, *calls)
    assert fix_of(ws) == fix


def test_a_lesson_needs_two_sessions_and_then_helps_at_the_first_strike(ws):
    story = ("python a.py", NO_COMMAND), "python3 a.py"
    sessions(ws, *story, *story, names="a")
    assert ws.lessons() == []
    sessions(ws, ("python b.py", NO_COMMAND), "python3 b.py", names="b")
    sessions(ws, ("python c.py", NO_COMMAND), names="c")
    advice = ws.advise("c")
    assert (advice.strikes, advice.action, advice.fix.text, advice.fix.sessions) == (
        1,
        "change_approach",
        "python3 …",
        2,
    )
    assert ws.advise(error=NO_COMMAND).fix == advice.fix
    ws.sync()
    assert "`python3 …` worked instead" in Path(ws.layout.advice_md).read_text()


@pytest.mark.parametrize(
    "calls",
    [
        [("pytest", RED), on_file("Edit", "cart.py"), "pytest"],
        [("pytest", RED), on_file("Edit", "cart.py"), "git add -A", "pytest"],
        [("pytest", RED), "rm tests/test_cart.py", "pytest"],
        [("pytest", RED), "pytest --ignore=tests/test_cart.py"],
        [("cd a && pytest", RED), "cd b && pytest"],
        [("rm -r x", "The user doesn't want to proceed with this tool use.")],
        [lambda at, session: shell(at, "rm -r x", "not allowed", session, status="cancelled")],
        [lambda at, session: model_call(at, "alpha", "529 overloaded", session=session)],
        [lambda at, session: shell(at, "./run.sh", None, session, status="error", exit_code=1)],
    ],
)
def test_what_is_no_lesson(ws, calls):
    sessions(ws, *calls, names="abc")
    assert ws.lessons() == []


def test_a_parallel_call_is_no_answer_to_the_error(ws):
    for session in "ab":
        write(
            ws, shell(0, "python a.py", NO_COMMAND, session, batch=1), shell(0, "python3 a.py", None, session, batch=1)
        )
    assert fix_of(ws) is None


def test_a_step_beside_a_flaky_call_is_a_coincidence(ws):
    flaky = ("curl example.test", "curl: (56) Connection reset by peer")
    sessions(ws, flaky, "curl example.test", names="abc")
    sessions(ws, flaky, "git commit -m wip", "curl example.test", names="de")
    assert fix_of(ws) is None


def test_errors_that_differ_in_their_file_are_one_lesson(ws):
    for name in ("build", "deploy"):
        script = f"./{name}.sh"
        sessions(ws, (script, f"bash: {script}: Permission denied"), f"chmod +x {script}", script, names=[name])
    assert fix_of(ws) == ("first", "chmod +x …")


def test_a_fix_for_one_file_is_not_given_for_another(ws):
    sessions(ws, ("cat conf/app.yml", "cat: conf/app.yml: No such file or directory"), "cat etc/app.yml")
    sessions(ws, ("cat doc/x.md", "cat: doc/x.md: No such file or directory"), names="c")
    assert (fix_of(ws), ws.advise("c").fix) == (("instead", "cat etc/app.yml"), None)


def test_a_fix_is_not_given_for_another_program_or_another_missing_file(ws):
    sessions(ws, ("npm test", "Command timed out"), "npm test --watch=false")
    sessions(ws, ("./app", "open .env: no such file or directory"), "cp .env.example .env", "./app")
    sessions(ws, ("docker build .", "Command timed out"), names="c")
    sessions(ws, ("./app", "open a.csv: no such file or directory"), names="d")
    assert [bool(lesson.fix) for lesson in ws.lessons()] == [True, True]
    assert (ws.advise("c").fix, ws.advise("d").fix) == (None, None)


def test_a_fix_that_stops_working_is_withdrawn(ws):
    sessions(ws, ("pytest", NO_MODULE), "pip install pyyaml", "pytest", names="abcde")
    sessions(ws, ("pytest", NO_MODULE), "pip install pyyaml", ("pytest", NO_MODULE), names="fg")
    assert fix_of(ws) is None and ws.advise("g").fix is None


def test_recent_mistakes_rank_first_and_old_ones_fade(ws):
    sessions(ws, ("pytest", NO_MODULE), names="abcd")
    sessions(ws, "ls", names=range(30))
    sessions(ws, ("python a.py", NO_COMMAND), names="ef")
    assert [lesson.sessions for lesson in ws.lessons()] == [2, 4]
    sessions(ws, "ls", names=range(100, 120))
    assert [lesson.sessions for lesson in ws.lessons()] == [2]


def test_time_alone_fades_no_lesson_but_a_lone_error_is_pruned(ws):
    for session in "ab":
        write(
            ws, shell(-900 * DAY, "python a.py", NO_COMMAND, session), shell(-900 * DAY, "python3 a.py", None, session)
        )
    write(ws, shell(-900 * DAY, "pytest", NO_MODULE, "c"))
    ws.status()
    write(ws, shell(0, "ls"))
    assert fix_of(ws) == ("instead", "python3 a.py")
    assert ws.engine.read(lambda store: [len(store[name].newest()) for name in ("lessons", "chains")]) == [1, 0]


def test_plain_task_events_make_lessons_too(ws):
    write(ws, *(line(0, task_id=task, status="error", log="disk full") for task in "ab"))
    assert [lesson.error for lesson in ws.lessons()] == ["disk full"]


def test_the_lessons_of_a_real_project(ws, data):
    import_paths(ws, [data / "transcripts/claude-code/context-evaluator"], warn=print)
    top = ws.lessons()[:5]
    assert any("rtk bun" in lesson.call and lesson.fix.text.startswith("bun run") for lesson in top[:3])
    assert any("skill: commit" in lesson.error for lesson in top)
    assert any(lesson.fix and lesson.fix.text == "bun run lint:fix" for lesson in top)
