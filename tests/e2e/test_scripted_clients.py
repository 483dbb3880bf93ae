"""What only the clients that run the hook from a script need shown."""

import pytest

from tests.e2e import test_clients
from tests.e2e.opencode import OpenCode
from tests.e2e.pi import Pi
from tests.e2e.test_clients import ESCALATION, calls, import_past_sessions
from tests.support import run, run_json

project = test_clients.project


@pytest.mark.parametrize("client", [OpenCode, Pi], indirect=True)
def test_failed_file_tools_get_a_remark_and_teach_a_lesson(client, project):
    run("init", "--agent", client.name)
    missing, invalid = client.read(project / "ci.yml"), ("bash", {})
    requests = client.session(project, [missing, missing, missing, invalid])
    assert [request.count(ESCALATION) for request in requests] == [0, 0, 0, 1, 1]
    client.session(project, [missing])
    before = calls(project)
    assert [call["status"] for call in before] == ["error"] * 5
    assert [lesson["kind"] for lesson in run_json("lessons")["lessons"]] == ["path"]
    import_past_sessions(client)
    assert calls(project) == before
