"""Release 0.2 wrote `workspace-0.2/`, `link-0.2.json` and `hooks-0.2/`, from made-up events. Never change them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.workspace.link.settings import link_path
from tests.support import run, run_json
from tests.workspace.link.conftest import broker  # noqa: F401

HERE = Path(__file__).parent
ENDED = {"session_id": "s1", "hook_event_name": "SessionEnd", "transcript_path": "none"}
# Each client's file in a project, and the input with which it ends a session.
CLIENTS = {
    "claude-code": (".claude/settings.json", ENDED),
    "codex": (".codex/hooks.json", ENDED),
    "gemini-cli": (".gemini/settings.json", ENDED),
    "qwen-code": (".qwen/settings.json", ENDED),
    "copilot-cli": (".github/hooks/ekglog.json", {"sessionId": "s1", "timestamp": 1, "reason": "complete"}),
    "opencode": (".opencode/plugins/ekglog.js", {"type": "dispose", "properties": {"sessionID": "s1"}}),
    "pi": (".pi/extensions/ekglog.js", {"type": "session_shutdown", "session_id": "s1"}),
}


@pytest.fixture
def opened():
    shutil.copytree(HERE / "workspace-0.2", ".", dirs_exist_ok=True)
    for part in Path("memory").glob("ekg-events*"):
        os.utime(part, (4_000_000_000,) * 2)
    workspace = Workspace(".")
    yield workspace
    workspace.close()


def test_the_workspace_opens_whole(opened):
    status = opened.sync()
    assert (status.events, status.skipped, status.rejected, status.duplicates) == (12, 0, 0, 0)
    assert opened.engine.settings.threshold == 4 and opened.advise("stuck").strikes == 4
    lessons = {lesson.subject: lesson for lesson in opened.lessons(all=True)}
    assert lessons["config/lint.yml"].sessions == 2 and lessons["jq"].feedback == "unhelpful"
    assert opened.check("Bash", {"command": "git push --force"}).verdict == "deny"
    (proposal,) = run_json("lessons", "proposals")["proposals"]
    assert proposal["text"] == "Run the tests with `make test`."
    assert [template.name for template in opened.template.list()] == ["lint"]


def test_shared_lessons_reach_a_clone():
    shutil.copy(HERE / "workspace-0.2/ekglog-lessons.toml", ".")
    brief = Workspace(".").brief().text
    assert "Never force a push." in brief and "lint.yaml" in brief


def test_what_was_forgotten_stays_out(opened):
    Path("old.jsonl").write_text(
        '{"id": "a", "time": "2026-01-01T00:00:00Z", "session": "private", "status": "error"}\n'
        '{"id": "b", "time": "2026-01-01T00:00:00Z", "status": "error", "log": "it was Swordfish"}\n'
    )
    result = run_json("import", "old.jsonl")
    assert (result["imported"], result["forgotten"]) == (1, 1)
    assert "wordfish" not in Path(opened.layout.log).read_text()


def test_the_link_and_its_ledger_refill_a_new_stream(opened, broker, tmp_path):  # noqa: F811
    settings = Path(link_path(opened.layout))
    settings.parent.mkdir(parents=True)
    settings.write_text((HERE / "link-0.2.json").read_text().replace("nats://127.0.0.1:PORT", broker.url))
    assert opened.status().link.unsent == 0
    assert opened.sync().link.cause is None
    other = Workspace(tmp_path)
    other.layout.create()
    other.link(broker.url, "shop", host="other")
    # The two events that came from a third host are that host's to send.
    assert other.sync().events == 10
    other.close()


@pytest.mark.parametrize("client", CLIENTS)
def test_an_installed_hook_records_and_can_be_removed(client):
    subprocess.run(["git", "init", "-q"], check=True)
    run("init")
    Path(".git/ekglog").mkdir()
    launcher = (HERE / "hooks-0.2/hook.sh").read_text().replace("PYTHON", shlex.quote(sys.executable))
    Path(".git/ekglog/hook.sh").write_text(launcher)
    settings, payload = Path(CLIENTS[client][0]), CLIENTS[client][1] | {"cwd": str(Path.cwd())}
    settings.parent.mkdir(parents=True)
    shutil.copy(HERE / "hooks-0.2" / (client + settings.suffix), settings)
    commands = map(json.loads, re.findall(r'"sh -c (?:[^"\\]|\\.)*"', settings.read_text()))
    command = next(each for each in commands if "--enforce" not in each)
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "CLAUDE_PROJECT_DIR": str(Path.cwd())}
    environment["EKGLOG_AUTO_DAEMON"] = "0"
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env=environment, check=True)
    recorded = json.loads(Path("memory/ekg-events.jsonl").read_text())
    assert (recorded["kind"], recorded["agent"]) == ("session_end", client)
    run("init", "--agent", client, "--remove")
    assert not settings.exists()
