"""`stats`, `insights` and the report list only the errors that someone can act on."""

from pathlib import Path

import pytest

from ekglog.core.times import DAY
from tests.support import shell, write


def shown(ws, command, log):
    """Return how many errors `stats`, the warnings and the report each list."""
    write(ws, *(shell(n, f"echo {n}") for n in range(200)))
    write(ws, *(shell(2 * DAY + n, command, log, session=f"s{n}") for n in range(6)))
    warnings = [insight for insight in ws.insights() if insight.type == "warning"]
    page = Path(ws.report()["path"]).read_text()
    return len(ws.stats("all")["top_signatures"]), len(warnings), page.count('<li class="error">')


@pytest.mark.parametrize(
    ("command", "log"),
    [
        ("bun test", " 40 pass\n 2 fail"),
        ("pytest", "FAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed in 0.1s"),
        ("./nightly", "12 failed, 30 passed"),
        ("./nightly", "Exit code 3"),
        ("./nightly", "child process exited with code 2"),
        ("vale docs", "✖ 14 errors, 3 warnings and 0 suggestions in 12 files."),
        ("gh pr checks", "unit\tfail\t1m3s\thttps://example.com/runs/1234567"),
    ],
)
def test_ordinary_work_is_not_listed(ws, command, log):
    assert shown(ws, command, log) == (0, 0, 0)


@pytest.mark.parametrize(
    ("command", "log"),
    [
        ("pytest", "bash: pytest: command not found"),
        ("./deploy", "Signature verification failed"),
        ("./deploy", "2 uploads failed: the bucket is frozen"),
    ],
)
def test_an_error_with_a_cause_is_listed(ws, command, log):
    assert shown(ws, command, log) == (1, 1, 1)
