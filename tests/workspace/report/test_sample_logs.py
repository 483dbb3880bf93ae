"""Each feature shows in the sample logs, as their README says."""

import re
import shlex

import pytest

from tests.support import run
from tests.workspace.report.conftest import SAMPLES

README = (SAMPLES / "README.md").read_text()
# For each log, what the command beside it prints.
SHOWN = {
    "recurring-mistake": ["`pnpm test` worked instead"],
    "wrong-guesses": ["the file is `compose.yaml`", "--out-format` is not a valid option", "`errcheck`, `bodyclose`"],
    "stuck-task": ["New error: `psycopg.OperationalError"],
    "outage": ["alpha-large"],
    "format-first": ["it passed after `make format`"],
    "loop": ["escalate", "The same calls have given the same results"],
    "provider-week": ["rejected credentials", "on average"],
    "untested-edits": ["`Edit` → `Bash:git add` → `Bash:git push` goes with failure"],
    "waste": ["Checks took", "Wasted reruns took"],
    "new-error": ["New error: `ModuleNotFoundError"],
    "strategies": ["`test-first` succeeds", "borrowed from other agents", "bug-2", "`coder` could borrow it"],
    "stale-client": ["A lead, not a known fix: `pnpm codegen`"],
    "good-session": ["Saved debug (code, 7 calls)"],
}


def test_every_log_is_covered_and_they_are_small():
    logs = list(SAMPLES.glob("*.jsonl"))
    assert {log.stem for log in logs} == SHOWN.keys()
    assert sum(log.stat().st_size for log in logs) < 150_000


@pytest.mark.parametrize("name", SHOWN)
def test_the_command_beside_a_log_shows_its_story(samples, name):
    row = next(row for row in README.splitlines() if row.startswith(f"| `{name}.jsonl`"))
    commands = re.findall(r"`ekglog ([^`]+)`", row)
    printed = "".join(run(*shlex.split(command), "-w", samples.layout.root).stdout for command in commands)
    assert [text for text in SHOWN[name] if text not in printed] == []
