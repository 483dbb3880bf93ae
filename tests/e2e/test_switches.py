"""`status` says that the hooks are off exactly when the real client does not run them."""

import json
from pathlib import Path

import pytest

from tests.e2e.clients import ClaudeCode, Codex, Gemini
from tests.e2e.copilot_cli import CopilotCli
from tests.e2e.opencode import OpenCode
from tests.e2e.pi import Pi
from tests.e2e.qwen_code import QwenCode
from tests.e2e.test_clients import project  # noqa: F401
from tests.support import run, run_json

CODEX_STATE = '[hooks.state."PROJECT/.codex/hooks.json:user_prompt_submit:0:0"]\nenabled = false\n'
# Each case has the client, its files in the home folder or the project, and whether the prompt's hook runs.
CASES = {
    "user_off": ("claude-code", {"~/.claude/settings.json": {"disableAllHooks": True}}, False),
    "local_on": (
        "claude-code",
        {
            "~/.claude/settings.json": {"disableAllHooks": True},
            ".claude/settings.local.json": {"disableAllHooks": False},
        },
        True,
    ),
    "feature": ("codex", {".codex/config.toml": "features.hooks = false\n"}, False),
    "old_feature": ("codex", {".codex/config.toml": "features.codex_hooks = false\n"}, False),
    "one_hook": ("codex", {"~/.codex/config.toml": CODEX_STATE}, False),
    "one_hook_in_project": ("codex", {".codex/config.toml": CODEX_STATE}, True),
    "claude_file": ("copilot-cli", {".claude/settings.json": {"disableAllHooks": True}}, False),
    "user_file": ("qwen-code", {"~/.qwen/settings.json": {"disableAllHooks": True}}, False),
    "project_file": (
        "qwen-code",
        {"~/.qwen/settings.json": {"disableAllHooks": True}, ".qwen/settings.json": {"disableAllHooks": False}},
        True,
    ),
    "unticked": ("pi", {".pi/settings.json": {"extensions": ["-extensions/ekglog.js"]}}, False),
    "pattern": ("pi", {".pi/settings.json": {"extensions": ["!**/*.js"]}}, False),
    "exception": ("pi", {".pi/settings.json": {"extensions": ["!*.js", "+./extensions/ekglog.js"]}}, True),
    "listed": ("gemini-cli", {"~/.gemini/settings.json": {"hooksConfig": {"disabled": ["ekglog"]}}}, False),
    "project_on": (
        "gemini-cli",
        {
            "~/.gemini/settings.json": {"hooksConfig": {"enabled": False}},
            ".gemini/settings.json": {"hooksConfig": {"enabled": True}},
        },
        True,
    ),
}


KINDS = {kind.name: kind for kind in (ClaudeCode, Codex, CopilotCli, Gemini, Pi, QwenCode)}


@pytest.mark.parametrize(
    ("client", "files", "runs"),
    [pytest.param(KINDS[name], *rest, id=f"{KINDS[name].__name__}-{key}") for key, (name, *rest) in CASES.items()],
    indirect=["client"],
)
def test_switches(client, project, files, runs, monkeypatch):  # noqa: F811
    texts = {
        name: content.replace("PROJECT", str(project)) if isinstance(content, str) else json.dumps(content)
        for name, content in files.items()
    }
    for name, text in texts.items():
        Path(name).expanduser().parent.mkdir(exist_ok=True)
        Path(name).expanduser().write_text(text)
    # The driver writes Codex's user settings afresh for each session.
    write, kept = client.write, texts.get("~/.codex/config.toml", "")
    monkeypatch.setattr(client, "write", lambda name, text: write(name, text + kept))
    check_status_against_a_session(client, project, runs)


@pytest.mark.parametrize("client", [OpenCode], indirect=True)
@pytest.mark.parametrize(
    ("variable", "scope", "runs"),
    [
        ("OPENCODE_PURE", "user", False),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "project", False),
        ("OPENCODE_DISABLE_PROJECT_CONFIG", "user", True),
    ],
)
def test_variables(client, project, variable, scope, runs, monkeypatch):  # noqa: F811
    monkeypatch.setenv(variable, "1")
    client.environment[variable] = "1"
    check_status_against_a_session(client, project, runs, "--scope", scope)


def check_status_against_a_session(client, project, runs, *options):  # noqa: F811
    run("init", "--agent", client.name, *options)
    client.session(project, [])
    assert ('"kind":"prompt"' in (project / "memory/ekg-events.jsonl").read_text()) == runs
    (hook,) = run_json("status")["hooks"]
    assert (hook["problem"] is None) == runs
    assert hook["last_heard"] or not runs
