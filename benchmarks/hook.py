"""The hook's time by the clock, as ratios to the start of Python. Each run is started as the launcher does."""

import argparse
import compileall
import hashlib
import os
import statistics
import subprocess
import tempfile
import time
import venv
from pathlib import Path

import orjson

import ekglog
from ekglog.core.hook_faults import last_fault
from ekglog.core.layout import Layout
from ekglog.workspace.daemon import control

LAUNCH = "from ekglog.hook import main; main()"
# An agent thinks between its calls, and the daemon publishes meanwhile.
PAUSE_SEC = 0.1
TRACEBACK = """Exit code 1
Traceback (most recent call last):
  File "app.py", line 1, in <module>
ModuleNotFoundError: No module named 'yaml'"""
RED_TESTS = """Exit code 1
=========================== short test summary info ============================
FAILED tests/test_tax.py::test_rate - ConnectionError: the ledger is closed
========================= 1 failed, 12 passed in 0.31s ========================="""
DIFF = "+    total = sum(line.price * line.count for line in order.lines)\n" * 40
# Each is a command that fails, its error, and the command that works.
MISTAKES = (
    ("python app.py", TRACEBACK, "uv run python app.py"),
    ("pytest tests", "Exit code 127\nbash: line 1: pytest: command not found", "uv run pytest tests"),
    ("cat docs/setup.md", "Exit code 1\ncat: docs/setup.md: No such file or directory", "cat docs/install.md"),
)


class Project:
    """Runs Claude Code's hook in a repository that has an instruction file and, after `teach`, lessons."""

    def __init__(self, folder: Path, root: Path | None = None) -> None:
        self.root = root or folder / "project"
        self.python = _plain_python(folder / "venv")
        self.environment = {"HOME": str(folder), "PATH": os.environ["PATH"], "EKGLOG_AUTO_DAEMON": "0"}
        self._calls = 0
        self._transcripts = folder / "projects/shop"
        for made in (self.root, self._transcripts):
            made.mkdir(parents=True, exist_ok=True)
        (self.root / "CLAUDE.md").write_text("# Shop\n\nRun `pytest tests` before a commit. See docs/setup.md.\n")
        init = [self.python, "-m", "ekglog", "init", "--agent", "claude-code"]
        trigger = [*init[:3], "lessons", "add", "Run `make ledger` first.", "--on-error", "the ledger is closed"]
        for command in (["git", "init"], ["git", "add", "CLAUDE.md"], init, trigger):
            subprocess.run(command, cwd=self.root, env=self.environment, check=True, capture_output=True)

    def teach(self) -> None:
        for session in ("first", "second", "third"):
            self.run(self.start(session))
            for wrong, error, right in MISTAKES:
                self.run(self.failing(session, wrong, error))
                self.run(self.passing(session, right))
        assert b"pytest" in self.run(self.start("fourth"))[1], "the brief holds no lesson"

    def start(self, session: str) -> dict:
        return self._input(session, "SessionStart") | {"source": "startup"}

    def passing(self, session: str, command: str) -> dict:
        response = {"stdout": DIFF, "stderr": "", "interrupted": False, "isImage": False}
        return self._call(session, "PostToolUse", command) | {"tool_response": response}

    def failing(self, session: str, command: str, error: str) -> dict:
        return self._call(session, "PostToolUseFailure", command) | {"error": error, "is_interrupt": False}

    def run(self, payload: dict | None = None, code: str = LAUNCH) -> tuple[float, bytes]:
        """Return the seconds and the output of one process."""
        command = [self.python, "-E", "-P", "-c", code, "claude-code"]
        stdin, started = orjson.dumps(payload), time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=self.environment, input=stdin, stdout=subprocess.PIPE)
        return time.perf_counter() - started, done.stdout

    def _input(self, session: str, event: str) -> dict:
        transcript = str(self._transcripts / f"{session}.jsonl")
        return {"session_id": session, "transcript_path": transcript, "cwd": str(self.root), "hook_event_name": event}

    def _call(self, session: str, event: str, command: str) -> dict:
        self._calls += 1
        unique = hashlib.sha256(str(self._calls).encode()).hexdigest()[:22]
        call_id, args = f"toolu_01{unique}", {"command": command, "description": "Run it"}
        block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": args}
        payload = self._input(session, event)
        with open(payload["transcript_path"], "ab") as transcript:
            reply = {"id": f"msg_01{unique}", "role": "assistant", "content": [block]}
            transcript.write(orjson.dumps({"type": "assistant", "message": reply}) + b"\n")
        return payload | {"tool_name": "Bash", "tool_use_id": call_id, "tool_input": args, "duration_ms": 120}


def _plain_python(folder: Path) -> str:
    """Return a Python that finds this one's packages but runs none of their .pth files, which slow every start."""
    venv.create(folder, symlinks=True)
    homes = (Path(package.__file__).parents[1] for package in (ekglog, orjson))
    next(folder.glob("lib/*/site-packages")).joinpath("ekglog.pth").write_text("".join(f"{home}\n" for home in homes))
    return str(folder / "bin/python")


def _report(project: Project, label: str, rounds: int) -> None:
    rows = []
    for number in range(rounds):
        session = f"{label}-{number}"
        payloads = (
            project.start(session),
            project.passing(session, f"git diff src/order_{number}.py | head -40"),
            project.failing(session, *MISTAKES[number % len(MISTAKES)][:2]),
            project.failing(session, "uv run pytest tests", RED_TESTS),
        )
        row = []
        for payload, code in ((None, "pass"), *((payload, LAUNCH) for payload in payloads)):
            time.sleep(PAUSE_SEC)
            row.append(project.run(payload, code)[0])
        rows.append(row)
    bare, *medians = map(statistics.median, zip(*rows, strict=True))
    kinds = ("session start", "passing call", "failing call", "failing check with a trigger")
    for what, seconds in zip(kinds, medians, strict=True):
        print(f"{f'hook, {what}, {label} / python -c pass':<70}{seconds / bare:.2f}x ({seconds * 1000:.0f} ms)")


def bench_hook(root: Path | None = None, rounds: int = 41) -> None:
    """Print the ratios. With a daemon, the aim is 2. `root` is a workspace to use in place of a new one."""
    with tempfile.TemporaryDirectory() as name:
        project = Project(Path(name), root)
        layout = Layout(project.root)
        project.teach()
        _report(project, "no daemon", rounds)
        start = [project.python, "-m", "ekglog", "daemon", "start"]
        subprocess.run(start, cwd=project.root, env=project.environment, check=True, capture_output=True)
        try:
            _report(project, "daemon", rounds)
        finally:
            control.stop(layout)
        assert not (fault := last_fault(layout)), fault


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    compileall.compile_dir(Path(ekglog.__file__).parent, quiet=1)
    bench_hook(rounds=parser.parse_args().rounds)


if __name__ == "__main__":
    main()
