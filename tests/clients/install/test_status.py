"""What `status` says about the hooks."""

import json
import os
from pathlib import Path

import pytest

from ekglog import Workspace
from ekglog.clients.codex import settings as codex_settings
from ekglog.clients.install import Installation
from ekglog.core.times import format_time
from tests.clients.support import fire, payload
from tests.support import T0, line, run, run_json, shell, write

pytestmark = pytest.mark.usefixtures("probed_once")


def install(ws, client, files=(), scope=None):
    for name, content in dict(files).items():
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content.replace("PROJECT", os.getcwd()) if isinstance(content, str) else json.dumps(content))
    Installation(ws.layout, [client], scope, enforce=False).apply()


def test_a_hook_is_heard_from_only_when_it_has_run(ws):
    install(ws, "codex")
    install(ws, "claude-code")
    write(ws, shell(0, "ls", agent="codex", source="import"), shell(1, "ls", agent="claude-code", source="import"))
    claude, codex = ws.status().hooks
    assert (claude.last_heard, codex.last_heard, ws.status().problems) == (None, None, [])
    assert "approve the ekglog hooks in /hooks" in codex.likely_cause

    fire("claude-code", payload("UserPromptSubmit", prompt="Hello"))
    claude, codex = run_json("status")["hooks"]
    assert claude["last_heard"] > format_time(T0 + 1)
    assert (claude["likely_cause"], codex["last_heard"]) == (None, None)
    shown = run("status").stdout
    assert f"hook claude-code: last heard from: {claude['last_heard']} (" in shown
    assert "hook codex: last heard from: never. " in shown


def test_the_newest_event_of_the_hook_counts_in_any_order(ws):
    write(ws, *(shell(at, "ls", agent="codex", source="hook") for at in (50, 10)))
    write(ws, shell(90, "ls", agent="codex", source="import"))
    assert ws.status().hooks_heard == {"codex": format_time(T0 + 50)}
    ws.rebuild()
    assert Workspace(ws.layout.root).status().hooks_heard == {"codex": format_time(T0 + 50)}


def test_another_workspace_s_hook_is_not_heard_here(ws, tmp_path):
    events = [shell(at, "ls", agent="codex", source="hook") for at in (10, 20)]
    (other := tmp_path / "other.jsonl").write_bytes(b"".join(events))
    assert [run_json("import", str(other))["imported"] for _ in range(2)] == [2, 0]
    assert ws.status().hooks_heard == {}


def test_only_own_agents_are_asked_for_outcomes(ws):
    write(ws, shell(0, "ls", agent="gemini-cli"), shell(1, "ls", agent="crawler"))
    write(ws, shell(2, "ls", agent="codex"), line(3, kind="task", task_id="t", status="success", agent="codex"))
    remedies = {agent.name: agent.remedy for agent in ws.status().agents}
    assert remedies["gemini-cli"] is None
    assert "no outcomes" in remedies["crawler"]
    assert "no strategy" in remedies["codex"]
    assert "agent gemini-cli: 1 call\n" in run("status").stdout


OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
CLAUDE_USER, CLAUDE_LOCAL = "~/.claude/settings.json", ".claude/settings.local.json"
GEMINI_USER, GEMINI_PROJECT = "~/.gemini/settings.json", ".gemini/settings.json"
CODEX_USER, CODEX_PROJECT = "~/.codex/config.toml", ".codex/config.toml"
STOP_OFF = '[hooks.state."PROJECT/.codex/hooks.json:stop:0:0"]\nenabled = false\n'
OTHER_STOP_HOOK = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}


def gemini(**config):
    return {"hooksConfig": config}


@pytest.mark.parametrize(
    ("client", "files", "culprit"),
    [
        ("claude-code", {CLAUDE_USER: OFF}, CLAUDE_USER),
        ("claude-code", {CLAUDE_USER: ON, CLAUDE_LOCAL: OFF}, CLAUDE_LOCAL),
        ("claude-code", {CLAUDE_USER: OFF, ".claude/settings.json": ON}, None),
        ("claude-code", {".claude/settings.json": OFF, CLAUDE_LOCAL: ON}, None),
        ("claude-code", {CLAUDE_LOCAL: ON, "~/managed/managed-settings.json": OFF}, "~/managed/managed-settings.json"),
        (
            "claude-code",
            {"~/managed/managed-settings.d/1.json": {"allowManagedHooksOnly": True}},
            "~/managed/managed-settings.d/1.json",
        ),
        ("claude-code", {CLAUDE_USER: {"allowManagedHooksOnly": True} | gemini(enabled=False)}, None),
        ("claude-code", {CLAUDE_USER: "{broken", CLAUDE_LOCAL: "[]"}, None),
        ("gemini-cli", {GEMINI_USER: gemini(enabled=False)}, GEMINI_USER),
        ("gemini-cli", {GEMINI_USER: '{ // Quiet.\n"hooksConfig": {"enabled": false}}'}, GEMINI_USER),
        ("gemini-cli", {GEMINI_USER: gemini(enabled=False), GEMINI_PROJECT: gemini(enabled=True)}, None),
        ("gemini-cli", {GEMINI_USER: gemini(disabled=["ekglog"]), GEMINI_PROJECT: gemini(disabled=[])}, GEMINI_USER),
        ("gemini-cli", {GEMINI_USER: gemini(disabled=["lint", {}]) | OFF}, None),
        (
            "gemini-cli",
            {GEMINI_PROJECT: gemini(enabled=True), "~/system/settings.json": gemini(enabled=False)},
            "~/system/settings.json",
        ),
        ("qwen-code", {"~/.qwen/settings.json": OFF}, "~/.qwen/settings.json"),
        ("qwen-code", {"~/.qwen/settings.json": OFF, ".qwen/settings.json": ON}, None),
        ("copilot-cli", {".claude/settings.json": OFF}, ".claude/settings.json"),
        ("copilot-cli", {".github/copilot/settings.json": OFF}, ".github/copilot/settings.json"),
        ("copilot-cli", {".github/copilot/settings.json": OFF, ".github/copilot/settings.local.json": ON}, None),
        ("copilot-cli", {"~/.copilot/settings.json": OFF}, None),
        ("codex", {CODEX_USER: "[features]\nhooks = false"}, CODEX_USER),
        ("codex", {CODEX_PROJECT: "features.codex_hooks = false"}, CODEX_PROJECT),
        ("codex", {CODEX_USER: "features.hooks = false", CODEX_PROJECT: "features.hooks = true"}, None),
        ("codex", {CODEX_USER: STOP_OFF}, CODEX_USER),
        ("codex", {CODEX_USER: STOP_OFF, ".codex/hooks.json": OTHER_STOP_HOOK}, None),
        ("codex", {CODEX_USER: STOP_OFF.replace("PROJECT", "/elsewhere")}, None),
        ("codex", {"~/system/requirements.toml": "allow_managed_hooks_only = true"}, "~/system/requirements.toml"),
        ("codex", {CODEX_USER: "features = [", CODEX_PROJECT: "features = 1"}, None),
    ],
)
def test_a_switch_is_reported_if_it_is_in_force(ws, monkeypatch, client, files, culprit):
    monkeypatch.setattr(codex_settings, "_SYSTEM", os.path.expanduser("~/system"))
    install(ws, client, files)
    named = [problem.partition(" in ")[2].partition(". Change")[0] for problem in ws.status().problems]
    assert named == ([str(Path(culprit).expanduser().absolute())] if culprit else [])


def test_a_single_disabled_hook_is_named(ws):
    install(ws, "codex", {CODEX_USER: STOP_OFF})
    assert ws.status().problems[0].startswith("The codex hooks for Stop are switched off")


def test_a_project_can_switch_off_the_users_hooks(ws):
    install(ws, "claude-code", {CLAUDE_LOCAL: OFF}, scope="user")
    (hook,) = ws.status().hooks
    assert "`disableAllHooks = true`" in hook.problem
    assert "switched off" in hook.likely_cause


def test_a_broken_file_that_holds_the_hooks_is_a_problem(ws):
    install(ws, "claude-code")
    settings = Path(".claude/settings.json")
    settings.write_text(settings.read_text() + "}")
    (problem,) = ws.status().problems
    assert "could not be checked" in problem
    assert "not valid JSON" in problem
