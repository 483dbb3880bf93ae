"""How lessons are ordered, whom they reach, and when they end."""

from pathlib import Path

import pytest

from ekglog import explain
from ekglog.core.times import DAY
from ekglog.parse.signatures import family_of
from tests.advice.lessons.stories import call, on_file, sessions, sh, subjects

NO_FILE = "File does not exist."
NO_PYTHON = ("python a.py", "bash: python: command not found")
NO_JQ = ("jq . a", "bash: jq: command not found")
TOO_BIG = "File content (300KB) exceeds maximum allowed size (256KB)."


def test_the_likelier_and_dearer_mistake_comes_first_and_etiquette_last(ws):
    sessions(ws, on_file("Edit", "a", "File has not been read yet."), names="abcdef")
    sessions(
        ws, NO_JQ, NO_PYTHON, sh("make x", "make: *** No rule to make target 'x'.", duration_ms=200_000), names="ab"
    )
    sessions(ws, NO_PYTHON, names="c")
    assert subjects(ws) == ["make x", "python", "jq", "Edit"]


def test_a_lesson_fades_only_over_sessions_that_could_have_made_the_mistake(ws):
    sessions(ws, ("gh pr diff --stat", "unknown flag: --stat"), start=-900 * DAY)
    sessions(ws, "ls", names=range(200))
    sessions(ws, "gh pr diff", names=range(200, 250))
    assert subjects(ws) == ["gh pr diff --stat"]
    sessions(ws, "gh pr diff", names=range(250, 270))
    assert (subjects(ws), [lesson.state for lesson in ws.lessons(all=True)]) == ([], ["faded"])


@pytest.mark.parametrize("told", [True, False])
def test_a_lesson_that_is_being_obeyed_does_not_fade(ws, told):
    sessions(ws, NO_PYTHON, "python3 a.py")
    brief = {"kind": "shown", "value": "brief", "args": {"lessons": [ws.lessons()[0].id]}}
    sessions(ws, *([brief, "ls"] if told else ["python3 b.py"]), names=range(200))
    assert subjects(ws) == ["python"]


def test_old_history_neither_pushes_out_nor_ends_todays_lessons(ws):
    sessions(ws, NO_PYTHON)
    sessions(ws, NO_JQ, names=["old1", "old2", "old3"], start=-701 * DAY)
    sessions(ws, "python a.py", names=range(200), start=-700 * DAY)
    assert subjects(ws) == ["python", "jq"]


@pytest.mark.parametrize(
    ("later", "ends"),
    [
        (on_file("Write", "docs/plan.md"), True),
        (sh("echo x > docs/plan.md"), True),
        (sh("wc -l docs/plan.md"), True),
        (sh("cat docs/plan.md 2>/dev/null | head"), False),
        (sh("rm -f docs/plan.md"), False),
        (sh("git log -- docs/plan.md"), False),
        (call("Glob", {"pattern": "*", "path": "docs/plan.md"}, "No files found", status="success"), False),
    ],
)
def test_what_shows_that_a_path_exists(ws, later, ends):
    sessions(ws, on_file("Read", "docs/plan.md", NO_FILE))
    sessions(ws, later, names="c")
    assert subjects(ws) == ["docs/plan.md"] * (not ends)


def test_adding_by_force_does_not_end_ignored(ws):
    refused = "git add out/a.js", "The following paths are ignored by one of your .gitignore files:\nout"
    sessions(ws, refused, "git add b.ts && git add -f out/a.js")
    assert subjects(ws) == ["out"]


def test_reading_a_part_does_not_end_too_big(ws):
    sessions(ws, on_file("Read", "a.rs", TOO_BIG), call("Read", {"file_path": "a.rs", "offset": 9}))
    assert subjects(ws) == ["a.rs"]


def test_a_mistake_that_comes_back_takes_longer_to_end(ws):
    sessions(ws, NO_JQ)
    sessions(ws, "jq . b", names="c")
    assert subjects(ws) == []
    sessions(ws, NO_JQ, names="d")
    sessions(ws, "jq . b", names="ef")
    assert subjects(ws) == ["jq"]
    sessions(ws, "jq . b", names="g")
    assert subjects(ws) == []


def test_a_lucky_retry_and_the_corrected_form_end_nothing(ws):
    failing = "stack test", "Error: no project file here"
    sessions(ws, failing, "stack test --work-dir core")
    sessions(ws, failing, "stack test", names="c")
    sessions(ws, "stack test --work-dir core", names="defg")
    assert subjects(ws) == ["stack test"]
    sessions(ws, "stack test", names="hi")
    assert subjects(ws) == []


def test_a_pass_that_was_logged_first_ends_an_older_failure(ws):
    sessions(ws, "jq . b", names="c")
    sessions(ws, NO_JQ, start=-5 * DAY)
    assert [lesson.state for lesson in ws.lessons(all=True)] == ["ended"]


def test_a_step_stays_while_it_is_taken_and_ends_once_it_is_not_needed(ws):
    sessions(ws, ("npm test", "sh: vitest: command not found"), "npm ci", "npm test")
    sessions(ws, "npm ci", "npm test", names="cdef")
    assert subjects(ws) == ["vitest"]
    sessions(ws, "npm test", names="ghi")
    assert subjects(ws) == []


def test_a_format_check_is_one_lesson_whatever_differs(ws):
    for name, error in zip("ab", ("Diff in src/a.rs:3:\n-fn a( ){}", "Diff in b.rs:9:\n-use x ;"), strict=True):
        sessions(ws, ("cargo fmt --check", error), "cargo fmt", "cargo fmt --check", names=name)
    assert [(lesson.subject, lesson.fix.text) for lesson in ws.lessons()] == [("cargo fmt --check", "cargo fmt")]


@pytest.mark.parametrize(
    ("check", "error", "step"),
    [
        ("cargo fmt --check", "Diff in src/a.rs:3:", "cargo fmt"),
        ("cargo fmt --all -- --check", "Diff in src/a.rs:3:", "cargo fmt --all"),
        ("dotnet format --verify-no-changes", "A.cs(3,1): error WHITESPACE: Fix whitespace.", "dotnet format"),
        ("black --check .", "would reformat a.py", "black ."),
        ("ruff format --check", "Would reformat: a.py", "ruff format"),
        ("npx prettier --check .", "[warn] Code style issues found", "npx prettier --write ."),
        ("mvn verify", "[ERROR] Run 'mvn spotless:apply' to fix these violations.", "mvn spotless:apply"),
        ("./gradlew check", "Run './gradlew :spotlessApply' to fix these violations.", "./gradlew :spotlessApply"),
    ],
)
def test_a_format_step_stays_until_the_check_passes_without_it(ws, check, error, step):
    sessions(ws, (check, error), step, check)
    sessions(ws, step, check, names="cde")
    assert [lesson.fix.text for lesson in ws.lessons()] == [step]
    sessions(ws, check, names="fgh")
    assert ws.lessons() == []


def test_the_checkout_can_show_a_lesson_untrue_but_an_empty_one_cannot(ws):
    failures = (
        on_file("Read", "src/a.py", NO_FILE),
        on_file("Read", "src/b.py", TOO_BIG),
        ("make fmt", "make: *** No rule to make target 'fmt'."),
    )
    sessions(ws, *failures)
    assert len(subjects(ws)) == 3
    Path("src").mkdir()
    Path("src/a.py").touch()
    Path("src/b.py").touch()
    Path("Makefile").write_text("fmt:\n\truff format\n")
    assert subjects(ws) == ["src/b.py"]
    Path("src/b.py").write_text("pass\n")
    assert subjects(ws) == []


def test_each_client_hears_what_applies_to_it(ws):
    sessions(ws, call("Skill", {"skill": "ship"}, "Unknown skill: ship"), NO_JQ, agent="claude-code")
    heard = {agent: {lesson.subject for lesson in ws.brief(agent).lessons} for agent in ("claude-code", "codex")}
    assert heard == {"claude-code": {"ship", "jq"}, "codex": {"jq"}}


def test_the_brief_is_short_and_lint_rules_share_a_line(ws):
    lint = "\n".join(f"a.go:1:2: something is off ({rule})" for rule in ("errcheck", "gosec"))
    missing = [
        on_file("Read", f"a/rather/long/path/to/file_{name}.py", NO_FILE) for name in "abcdefghijklmnopqrstuvwxyz"
    ]
    sessions(ws, *missing, names="abu")
    sessions(ws, sh("golangci-lint run | tail", lint, status="success"), names="cdefghijklmnopqrst")
    brief = ws.brief()
    assert 1100 < len(brief.text) <= 1200 and brief.text.count("Lint rules") == 1
    assert [lesson.subject for lesson in brief.lessons if lesson.kind == "lint"] in (
        ["errcheck", "gosec"],
        ["gosec", "errcheck"],
    )


def test_feedback_on_an_id_of_the_first_release_keeps_its_effect(ws):
    sessions(ws, NO_JQ, NO_PYTHON)
    ws.feedback(family_of(explain(NO_JQ[1]).text)[0], "unhelpful")
    assert subjects(ws) == ["python"]
    ws.feedback(next(lesson.id for lesson in ws.lessons(all=True) if lesson.subject == "jq"), "helpful")
    assert subjects(ws) == ["jq", "python"]


def test_an_id_outlasts_a_change_of_wording(ws):
    sessions(ws, on_file("Read", "a.md", NO_FILE))
    (before,) = ws.lessons()
    sessions(ws, on_file("read_file", "a.md", "ENOENT: no such file or directory"), names="c")
    assert [(lesson.id, lesson.sessions) for lesson in ws.lessons()] == [(before.id, 3)]
