"""A review from the dossier to the remark, by way of the command line."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ekglog import Workspace
from ekglog.workspace.sessions.session import LiveSession
from tests.support import EKGLOG, line, run, run_json, shell, write

REFUSED = "psql: error: the ledger database is not accepting connections"
LESSON = "Start the database with make db."
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hI6"


def fail(workspace, *sessions):
    for number in sessions:
        write(workspace, shell(number * 1000, "./seed.sh --all", REFUSED, f"s{number}", duration_ms=4000))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("init")
    fail(workspace := Workspace(tmp_path), 1, 2, 3)
    return workspace


def cases():
    return run_json("review")["cases"]


def remark(project, session):
    root = project.layout.root
    live = LiveSession(
        project.layout, agent="a", source="hook", session=session, task=session, checkout=root, deadline=float("inf")
    )
    reply = live.after_call([{"tool": "Bash", "status": "error", "args": {"command": "./seed.sh"}, "log": REFUSED}])
    if reply:
        live.mark_shown(reply)
    return reply.text if reply else ""


def test_a_case_has_its_cost_its_recovery_and_the_instructions(project, tmp_path):
    (tmp_path / "CLAUDE.md").write_text("# Data\nRun seed.sh or ./seed.sh first.\n")
    write(project, shell(3010, "sudo ./seed.sh --all", session="s3", said="agent: I lack the rights."))
    [case] = cases()
    assert (case["sessions"], case["seconds"], case["calls"]) == (3, 22, ["`./seed.sh --all`"])
    assert case["recoveries"][0] == {
        "call": "`./seed.sh --all`",
        "error": f"`{REFUSED}`",
        "steps": ["`sudo ./seed.sh --all`"],
        "passed": True,
        "bypass": True,
    }
    assert case["said"] == ["`agent: I lack the rights.`"] and "CLAUDE.md:2" in case["instructions"][0]
    assert run("review").stdout == run("review").stdout and "worth doing" in run("status").stdout


def test_failures_of_one_command_that_never_repeat_make_one_case(project):
    for number, error in enumerate(("the moon is full", "a gasket has blown", "nobody is home")):
        write(project, shell(9000 + number, "terraform plan", error, f"t{number}"))
    assert [each["failures"] for each in cases() if "terraform plan" in each["error"]] == [3]


def test_one_sort_of_error_about_different_things_is_a_case_of_its_own(project):
    for number, name in enumerate(("orders", "stock")):
        error = f"error: unexpected argument '{name}' found"
        write(project, shell(9000 + number, f"cargo bench all {name}", error, f"t{number}"))
    assert [each["sessions"] for each in cases() if "unexpected argument" in each["error"]] == [2]


@pytest.mark.parametrize(
    ("failed", "error", "then", "passed", "bypass"),
    [
        ("rg -n invoice specs lib", "rg: specs: Is a directory", "rg -n invoice lib", True, False),
        ("rg -n invoice specs lib", "rg: specs: Is a directory", "rg --files -g README.md", False, False),
        ("cargo fmt --all -- --check", "error: cannot parse it", "cargo fmt --all", True, False),
        ("git add notes app", "error: notes is refused", "git add -f notes app", True, True),
        ("git add notes app", "error: notes is refused", "git add app", True, False),
        ("uv sync --locked", "error: the lock is stale", "uv sync", True, True),
        ("git commit -m x --no-verify", "fatal: who are you", "git commit -m x --no-verify -q", True, True),
    ],
)
def test_a_recovery_is_about_the_same_job_and_is_flagged_if_it_drops_a_safeguard(
    project, failed, error, then, passed, bypass
):
    write(project, shell(9000, failed, error, "t1"), shell(9100, failed, error, "t2"), shell(9110, then, session="t2"))
    recovery = next(each for each in cases() if failed in each["calls"][0])["recoveries"][0]
    assert (recovery["steps"], recovery["passed"], recovery["bypass"]) == ([f"`{then}`"], passed, bypass)


def test_a_long_message_leaves_room_for_the_rest_of_the_command(project):
    command = "./post.sh <<EOF\nA title\n" + "Some more words.\n" * 50 + "EOF\n./publish.sh --now"
    write(project, *(shell(9000 + number, command, "the board is closed", f"t{number}") for number in (1, 2)))
    assert "`./post.sh <<EOF A title … ./publish.sh --now` gave `the board is closed`" in run("review").stdout


def test_a_proposal_is_answered_with_calls_that_it_matches(project):
    write(project, shell(9000, "./health.sh", session="t", status="success", log="ok\nledger database is up"))
    answer = run("lessons", "propose", LESSON, "--on-error", "ledger database").stdout
    assert f"`./seed.sh --all` failed with `{REFUSED}`" in answer
    assert "`./health.sh` passed with `ledger database is up`" in answer


def test_a_repeated_correction_is_a_case_only_under_record_prompts(project, tmp_path):
    for number, words in enumerate(("Never amend my commits.", "Thanks. Never amend commits!")):
        write(project, line(number, kind="prompt", session=f"p{number}", summary=words))
    assert "amend" in cases()[0]["error"]
    (tmp_path / "ekglog.toml").write_text("record_prompts = false\n")
    assert "amend" not in run("review").stdout


@pytest.mark.parametrize("is_kept", [True, False])
def test_an_import_keeps_what_was_said_of_a_failure(project, tmp_path, is_kept):
    (tmp_path / "ekglog.toml").write_text(f"record_prompts = {str(is_kept).lower()}\n")
    blocks = []
    for key in "ab":
        blocks += [
            ("assistant", {"type": "text", "text": f"Thought {key} on {TOKEN}"}),
            ("assistant", {"type": "tool_use", "id": f"toolu_{key}", "name": "Bash", "input": {"command": "make"}}),
            ("user", {"type": "tool_result", "tool_use_id": f"toolu_{key}", "is_error": True, "content": "no rule"}),
        ]
    common = {"sessionId": "x", "timestamp": "2026-03-01T10:00:00Z"}
    records = [common | {"type": kind, "message": {"content": [block]}} for kind, block in blocks]
    (tmp_path / "x.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    run("import", "x.jsonl")
    log = (tmp_path / "memory/ekg-events.jsonl").read_text()
    assert ("agent: Thought b" in log) == is_kept and "Thought a" not in log and TOKEN not in log


def test_an_accepted_lesson_is_told_on_its_error_once_a_session(project):
    run("lessons", "propose", LESSON, "--on-error", "no such words")
    made = run_json("lessons", "propose", LESSON, "--on-error", "NOT accepting connections")
    assert made["matches"] == {"failures": 3, "sessions": 3, "passing": 0}
    assert run_json("lessons", "proposals")["proposals"] == [made] and LESSON not in remark(project, "early")
    run("lessons", "accept", made["id"])
    assert LESSON not in run("brief").stdout and "told on 'NOT accepting connections'" in run("lessons").stdout
    assert [LESSON in remark(project, session) for session in ("x", "x", "y")] == [True, False, True]
    told = run_json("lessons", "show", made["id"])["told"]
    assert (told["sessions"], told["repeated"]) == (2, 1)


def test_a_proposal_may_answer_several_cases(project):
    write(project, *(shell(9000 + number, "./post.sh", "the board is closed", f"t{number}") for number in (1, 2)))
    first, second = (each["id"] for each in cases())
    run("lessons", "propose", LESSON, "--case", first, "--case", second[:6])
    assert cases() == []


def test_a_rejected_case_stays_out_until_it_gets_worse(project):
    made = run_json("lessons", "propose", LESSON, "--case", cases()[0]["id"])
    run("lessons", "reject", made["id"])
    run("rebuild")
    fail(project, 4, 5)
    assert cases() == []
    fail(project, 6)
    assert cases()[0]["sessions"] == 6


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([f"Use {TOKEN}"], "secret"),
        ([LESSON, "--on-error", TOKEN], "secret"),
        ([LESSON, "--on-error", " "], "empty"),
        ([LESSON, "--on-error", "word " * 50], "limit"),
        ([LESSON, "--case", "zzzz"], "case"),
    ],
)
def test_a_bad_proposal_is_refused(project, words, cause):
    assert cause in run("lessons", "propose", *words, code=1).stderr
    assert project.proposals() == []


def test_proposals_made_at_once_are_all_kept_and_forget_reaches_them(project):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda number: project.propose_lesson(f"Lesson {number}.", on_error="ledger"), range(4)))
    run("forget", "--text", "ledger", "--yes")
    assert len(project.proposals()) == 4 and "ledger" not in run("lessons", "proposals").stdout


def test_accept_steps_through_proposals_and_offers_to_remove_a_stale_lesson(project):
    run("lessons", "add", "An old one.", "--on-error", "long gone")
    write(project, *(shell(5000 + number, "ls", session=f"q{number}") for number in range(60)))
    for text in ("First.", "Second.", "Third."):
        project.propose_lesson(text)
    assert "terminal" in run("lessons", "accept", code=1, stdin=subprocess.DEVNULL).stderr
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\nn\ns\ny\n")
    subprocess.run([*EKGLOG, "lessons", "accept"], stdin=terminal, check=True, timeout=100)
    os.close(keyboard)
    os.close(terminal)
    assert [each.message for each in project.lessons() if each.kind == "written"] == ["First."]
    assert [each.text for each in project.proposals()] == ["Third."]


def test_init_installs_the_skill_and_remove_takes_it_out(project, tmp_path):
    run("init", "--agent", "claude-code")
    assert "ekglog review" in (tmp_path / ".claude/skills/ekglog-review/SKILL.md").read_text()
    run("init", "--agent", "claude-code", "--remove")
    assert not (tmp_path / ".claude").exists()
