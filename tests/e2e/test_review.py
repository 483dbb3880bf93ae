"""A review through the real Claude Code: the command, a proposal, its acceptance, and the remark."""

import sys

import pytest

from tests.e2e import clients
from tests.e2e.test_clients import BUILD, ERROR, project
from tests.support import run, run_json

__all__ = ["project"]

LESSON = "The library comes from make deps."


def test_a_proposal_from_a_review_is_told_in_a_later_session(client, project, monkeypatch):
    if client.name != "claude-code":
        pytest.skip("only Claude Code starts a skill from a headless prompt in this way")
    run("init", "--agent", client.name)
    for _ in range(2):
        client.session(project, [client.shell(BUILD)])
    ekglog = f"{sys.executable} -m ekglog"
    calls = [f"{ekglog} review", f"{ekglog} lessons propose '{LESSON}' --on-error {ERROR}"]
    with monkeypatch.context() as patch:
        patch.setattr(clients, "PROMPT", "/ekglog-review")
        review = client.session(project, list(map(client.shell, calls)))
    assert "Run `ekglog review`" in review[0] and "## Case" in review[1] and "2 failures in 2 sessions" in review[2]
    run("lessons", "accept", run_json("lessons", "proposals")["proposals"][0]["id"])
    later = client.session(project, [client.shell(BUILD)] * 2)
    assert [request.count(LESSON) for request in later] == [0, 1, 1]
