import json
import os
import pty
import subprocess
from pathlib import Path

import pytest

import ekglog
from tests.support import EKGLOG, error, log_of, model_call, run, run_json, write


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def test_init_leaves_git_clean_and_can_be_run_again():
    git("init")
    assert "memory/ekg-events.jsonl" in run("init").stdout
    ignored = Path("memory/.gitignore").read_text()
    run("record", "--status", "ok")
    run("init")
    assert (git("status", "--porcelain"), Path("memory/.gitignore").read_text()) == ("", ignored)
    assert run_json("status")["events"] == 1


def test_the_workspace_is_found_upward_and_from_a_worktree_but_not_past_a_repository(ws, tmp_path):
    git("init")
    git("commit", "--allow-empty", "-m", "start")
    git("worktree", "add", str(tmp_path / "linked"))
    Path("a/b").mkdir(parents=True)
    git("init", "a/inner")
    for folder in ("a/b", tmp_path / "linked"):
        run("record", "--status", "ok", cwd=folder)
    assert "init" in run("record", "--status", "ok", cwd="a/inner", code=1).stderr
    run("record", "--status", "ok", cwd="a/inner", env=os.environ | {"EKGLOG_WORKSPACE": ws.layout.root})
    assert ws.status().events == 3


@pytest.mark.parametrize("command", ["advise", "advise --task t", "rank a", "status", "sync", "rebuild"])
def test_without_a_workspace_a_query_answers_as_for_an_empty_log(command):
    done = run(*command.split(), "--json")
    assert isinstance(json.loads(done.stdout), dict) and "no workspace" in done.stderr
    assert os.listdir() == []


def test_record_advise_and_reset(ws):
    for _ in range(3):
        run(
            "record",
            "--task",
            "t1",
            "--status",
            "error",
            "--log",
            "boom",
            "--tool",
            "Bash",
            "--args",
            '{"command":"x"}',
        )
    assert run("advise", "--task", "t1", "--check", code=3).stdout.startswith("escalate: ")
    advice = run_json("advise", "--task", "t1", "--error", "boom", "--candidate", "a", "b", "--candidate", "c")
    assert (advice["strikes"], sorted(advice["providers"])) == (3, ["a", "b", "c"])
    assert advice["signature"] == run_json("explain", "boom")
    ws.sync()
    assert run("advise", "--check", code=3).stdout == Path(ws.layout.advice_md).read_text()
    run("reset", "--task", "t1")
    run("advise", "--task", "t1", "--check")


@pytest.mark.parametrize(
    "options", ["", "--task t1 --json", "--error --x --candidate a --candidate b --task t1 --at 5"]
)
def test_the_short_cut_to_advise_answers_as_typer_does(ws, options):
    write(ws, error(0, "--x"))
    quick, slow = (run("advise", *options.split(), *more).stdout for more in ((), ("--policy", "default")))
    assert quick == slow and "--x" in quick


def test_a_bad_line_on_stdin_is_named_and_the_rest_go_in(ws):
    done = run("record", "-", "--agent", "me", input='{"status":"ok"}\nnope\n\n{"status":"error"}', code=1)
    assert "line 2" in done.stderr
    assert [json.loads(text)["agent"] for text in log_of(ws).read_text().splitlines()] == ["me", "me"]


@pytest.mark.parametrize(
    ("command", "code", "named"),
    [
        ("record --status maybe", 1, "maybe"),
        ("record --status ok --args nope", 1, "--args"),
        ("record --status ok -w memory/ekg-events.jsonl", 1, "cannot append"),
        ("advise --task t --at never", 1, "never"),
        ("advise --policy modern", 2, "modern"),
        ("record", 2, "--status"),
        ("reset", 2, "--task"),
    ],
)
def test_bad_input_names_its_cause(ws, command, code, named):
    complaint = run(*command.split(), code=code).stderr
    assert named in complaint and (code == 2 or complaint.count("\n") == 1)


def test_rank_is_plain_in_a_pipe_and_a_table_on_a_terminal(ws):
    write(ws, model_call(0, "alpha", "500"), model_call(0, "beta"))
    assert run("rank", "--names").stdout == "beta\nalpha\n"
    assert run("rank").stdout.splitlines()[1].startswith("beta\t")
    reader, writer = pty.openpty()
    subprocess.run([*EKGLOG, "rank"], stdout=writer, stderr=writer, check=True)
    assert "───" in os.read(reader, 9999).decode()
    os.close(reader)
    os.close(writer)


def test_status_lists_rejected_lines(ws):
    write(ws, error(0), b"nope\n")
    assert "line 2: not a JSON object" in run("status").stdout


def test_a_closed_pipe_is_no_error(ws):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*EKGLOG, "status"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_version_and_help():
    assert run("--version").stdout == f"ekglog {ekglog.__version__}\n"
    assert "advise" in run("--help").stdout


def test_the_demo_tells_its_stories_and_leaves_nothing_behind():
    shown = run("demo").stdout
    assert "the file is `compose.yaml`" in shown.partition("== The brief ==")[2]
    assert "**escalate**" in shown and "is cooling" in shown and "`pnpm test` worked" in " ".join(shown.split())
    assert os.listdir() == []
