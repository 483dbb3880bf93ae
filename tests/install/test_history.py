import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from ekglog.clients import all_settings
from ekglog.install.history import import_command

CLIENTS = all_settings()


def put(name, text=""):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def rollout(name, cwd):
    header = json.dumps({"type": "session_meta", "payload": {"cwd": str(cwd)}}, separators=(",", ":"))
    return str(put(f".codex/sessions/2026/03/01/rollout-{name}.jsonl", f"{header}\n"))


def offered(client, project):
    return import_command(CLIENTS[client], str(project))


@pytest.mark.parametrize("client", CLIENTS)
def test_nothing_is_offered_without_past_sessions(project, client):
    assert offered(client, project) is None


def test_claude_code(project, monkeypatch):
    folder = str(put(f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(project))}/s1.jsonl").parent)
    assert shlex.split(offered("claude-code", project)) == ["ekglog", "import", folder]
    monkeypatch.chdir(project.parent)
    assert shlex.split(offered("claude-code", project)) == ["ekglog", "import", "-w", str(project), folder]


def test_gemini_tells_projects_of_the_same_name_apart(project):
    for name, root in (("app", "/elsewhere/app"), ("app-1", project)):
        put(f".gemini/tmp/{name}/.project_root", str(root))
        chats = put(f".gemini/tmp/{name}/chats/session-1.jsonl").parent
    assert shlex.split(offered("gemini-cli", project)) == ["ekglog", "import", str(chats)]


def test_codex_offers_only_this_project_s_sessions(project):
    rollout("other", f"{project}-2")
    put(".codex/sessions/rollout-torn.jsonl", "{")
    ours = [rollout("a", project), rollout("b", project / "src")]
    assert shlex.split(offered("codex", project)) == ["ekglog", "import", *ours]
    ours += [rollout(name, project) for name in "cde"]
    listing = offered("codex", project).replace("ekglog import", "ls")
    assert subprocess.check_output(listing, shell=True, text=True).splitlines() == ours
