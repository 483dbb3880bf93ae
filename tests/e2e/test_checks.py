"""What was already failing reaches the model through the real clients."""

from tests.e2e.test_clients import project
from tests.support import run

__all__ = ["project"]

OUTPUT = "FAILED tests/test_tax.py::test_rate - KeyError: EU\\n1 failed, 8 passed in 0.52s\\n"


def test_a_later_session_hears_once_what_was_already_failing(client, project):
    (project / "Makefile").write_text(f"test:\n\t@printf '{OUTPUT}'; exit 1\n")
    run("init", "--agent", client.name)
    first = client.session(project, [client.shell("make test")])
    later = client.session(project, [client.shell(f"make test 2>&1 | tail -{lines}") for lines in (5, 6)])
    assert "Already failing" not in first[-1] and "Failing when last run" in later[0]
    assert [request.count("Already failing in 1 earlier session") for request in later] == [0, 1, 1]
