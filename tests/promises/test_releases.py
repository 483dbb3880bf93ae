"""Each release wrote its `workspace-N/`, `link-N.json` and `hooks-N/`, from made-up events. Never change them."""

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
from tests.workspace.link.broker import SERVER, Broker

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
EVENTS = {"0.2": 12, "0.3": 14}


@pytest.fixture(params=EVENTS)
def release(request):
    return request.param


@pytest.fixture
def opened(release):
    shutil.copytree(HERE / f"workspace-{release}", ".", dirs_exist_ok=True)
    for part in Path("memory").glob("ekg-events*"):
        os.utime(part, (4_000_000_000,) * 2)
    workspace = Workspace(".")
    yield workspace
    workspace.close()


def test_the_workspace_opens_whole(opened, release):
    status = opened.sync()
    assert (status.events, status.skipped, status.rejected, status.duplicates) == (EVENTS[release], 0, 0, 0)
    assert opened.engine.settings.threshold == 4 and opened.advise("stuck").strikes == 4
    lessons = {lesson.subject: lesson for lesson in opened.lessons(all=True)}
    assert lessons["config/lint.yml"].sessions == 2 and lessons["jq"].feedback == "unhelpful"
    assert opened.check("Bash", {"command": "git push --force"}).verdict == "deny"
    (proposal,) = run_json("lessons", "proposals")["proposals"]
    assert proposal["text"] == "Run the tests with `make test`."
    assert [template.name for template in opened.template.list()] == ["lint"]


@pytest.mark.parametrize("release", ["0.3"])
def test_triggers_answered_cases_and_the_times_of_undated_lines_are_kept(opened):
    assert [lesson.on_error for lesson in opened.lessons() if lesson.on_error] == ["connection refused"]
    assert opened.proposals()[0].matches.failures == 2
    assert not any("ledger" in case.error for case in opened.review().cases)
    assert opened.status().last_event.startswith("2026-12-30")
    # The kept copy of the rule holds when its file is broken.
    Path("ekglog-lessons.toml").write_text("[[lesson")
    assert opened.check("Bash", {"command": "git push --force"}).verdict == "deny"


def test_shared_lessons_reach_a_clone(release):
    shutil.copy(HERE / f"workspace-{release}/ekglog-lessons.toml", ".")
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


@pytest.fixture
def broker(tmp_path_factory):
    """A server of the test's own, since every release's link names the same project."""
    if SERVER is None:
        pytest.skip("nats-server is not installed")
    with Broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


def test_the_link_and_its_ledger_refill_a_new_stream(opened, release, broker, tmp_path):
    settings = Path(link_path(opened.layout))
    settings.parent.mkdir(parents=True)
    settings.write_text((HERE / f"link-{release}.json").read_text().replace("nats://127.0.0.1:PORT", broker.url))
    assert opened.status().link.unsent == 0
    assert opened.sync().link.cause is None
    other = Workspace(tmp_path)
    other.layout.create()
    other.link(broker.url, "shop", host="other")
    # The two events that came from a third host are that host's to send.
    assert other.sync().events == EVENTS[release] - 2
    other.close()


@pytest.mark.parametrize("client", CLIENTS)
def test_an_installed_hook_records_and_can_be_removed(client, release):
    subprocess.run(["git", "init", "-q"], check=True)
    run("init")
    Path(".git/ekglog").mkdir()
    launcher = (HERE / f"hooks-{release}/hook.sh").read_text().replace("PYTHON", shlex.quote(sys.executable))
    Path(".git/ekglog/hook.sh").write_text(launcher)
    settings, payload = Path(CLIENTS[client][0]), CLIENTS[client][1] | {"cwd": str(Path.cwd())}
    settings.parent.mkdir(parents=True)
    shutil.copy(HERE / f"hooks-{release}" / (client + settings.suffix), settings)
    commands = map(json.loads, re.findall(r'"sh -c (?:[^"\\]|\\.)*"', settings.read_text()))
    command = next(each for each in commands if "--enforce" not in each)
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "CLAUDE_PROJECT_DIR": str(Path.cwd())}
    environment["EKGLOG_AUTO_DAEMON"] = "0"
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env=environment, check=True)
    recorded = json.loads(Path("memory/ekg-events.jsonl").read_text())
    assert (recorded["kind"], recorded["agent"]) == ("session_end", client)
    run("init", "--agent", client, "--remove")
    assert not settings.exists()
