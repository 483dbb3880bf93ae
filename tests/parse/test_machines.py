"""The fold and the learner share one answer to whether an error is true of one machine only."""

import pytest

from ekglog.parse.machines import is_senders_trouble
from ekglog.parse.prepare import prepare


def is_own(command, log):
    event = {"kind": "tool", "status": "error", "tool": "Bash", "args": {"command": command}, "log": log}
    return is_senders_trouble(prepare(event | {"relayed": "shop"}, 0, "/repo"))


@pytest.mark.parametrize(
    ("command", "log"),
    [
        ("make", "write error: No space left on device"),
        ("curl localhost/up", "HTTP 500 from localhost"),
        ("just test", "bash: just: command not found"),
        ("python run.py", "ModuleNotFoundError: No module named 'yaml'"),
        ("cat /etc/shop.conf", "cat: /etc/shop.conf: Permission denied"),
        ("cd src && date -d today", "date: illegal option -- d"),
        ("git lfs pull", "git: 'lfs' is not a git command. See 'git --help'."),
    ],
)
def test_what_is_installed_or_reachable_is_one_machines(command, log):
    assert is_own(command, log)


@pytest.mark.parametrize(
    ("command", "log"),
    [
        ("cat docs/plan.md", "cat: docs/plan.md: No such file or directory"),
        ("npm run tset", 'npm error Missing script: "tset"'),
        ("pytest --fast", "pytest: error: unrecognized arguments: --fast"),
        ("gh pr land", 'unknown command "land" for "gh pr"'),
        ("pytest", "FAILED tests/test_urls.py::test_host - AssertionError: assert 'localhost' == 'shop'"),
    ],
)
def test_what_comes_of_the_project_holds_everywhere(command, log):
    assert not is_own(command, log)
