"""`hooks-0.1/` holds the settings and launchers that release 0.1 installed. They must go on recording."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import run, run_json

RELEASED = Path(__file__).with_name("hooks-0.1")
SETTINGS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini-cli": ".gemini/settings.json"}
LAUNCHERS = {"repository": ".git/ekglog", "folder": "memory/ekg/launcher", "user": "~/.local/share/ekglog"}


@pytest.fixture(params=LAUNCHERS)
def place(request):
    if request.param == "repository":
        subprocess.run(["git", "init", "-q"], check=True)
    run("init")
    launcher = Path(LAUNCHERS[request.param]).expanduser() / "hook.sh"
    launcher.parent.mkdir(parents=True)
    launcher.write_text((RELEASED / "hook.sh").read_text().replace("PYTHON", shlex.quote(sys.executable)))
    return request.param


@pytest.mark.parametrize("client", SETTINGS)
def test_a_released_hook_records_and_can_be_removed(place, client):
    settings = (Path.home() if place == "user" else Path.cwd()) / SETTINGS[client]
    settings.parent.mkdir()
    shutil.copy(RELEASED / f"{client}-{place}.json", settings)
    command = json.loads(settings.read_text())["hooks"]["SessionEnd"][0]["hooks"][0]["command"]
    payload = {"session_id": "s1", "hook_event_name": "SessionEnd", "cwd": str(Path.cwd()), "transcript_path": "none"}
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(Path.home()), "CLAUDE_PROJECT_DIR": str(Path.cwd())}
    environment["EKGLOG_AUTO_DAEMON"] = "0"
    subprocess.run(command, shell=True, input=json.dumps(payload), text=True, env=environment, check=True)
    recorded = json.loads(Path("memory/ekg-events.jsonl").read_text())
    assert (recorded["kind"], recorded["agent"]) == ("session_end", client)
    assert [(hook["client"], hook["enforce"]) for hook in run_json("status")["hooks"]] == [(client, True)]
    run("init", "--agent", client, "--scope", "user" if place == "user" else "project", "--remove")
    assert not settings.exists()


@pytest.mark.parametrize("client", SETTINGS)
def test_init_replaces_a_released_line(client):
    subprocess.run(["git", "init", "-q"], check=True)
    settings = Path(SETTINGS[client])
    settings.parent.mkdir()
    shutil.copy(RELEASED / f"{client}-repository.json", settings)
    run("init", "--agent", client, "--enforce")
    upgraded = json.loads(settings.read_text())
    settings.unlink()
    run("init", "--agent", client, "--enforce")
    assert upgraded == json.loads(settings.read_text()) and "ekg_sh" not in str(upgraded)
