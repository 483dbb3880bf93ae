"""Runs each real client headless, with a throwaway home folder and an environment made from nothing."""

import json
import subprocess
from pathlib import Path

from tests.e2e.mock_model import MockModel

PROMPT = "Fix the build."


class Client:
    def __init__(self, programs: Path, home: Path, path: str):
        self.program = programs / self.program_name
        self.home = home
        self.environment = {"PATH": path, "HOME": str(home)}

    def session(self, folder: Path, calls, options=()) -> list[str]:
        """What the client sent to the model: one request before each call, and one after the last."""
        with MockModel(calls) as model:
            arguments, variables = self.prepare(model.url, folder)
            output = self.run(*self.with_options(arguments, options), cwd=folder, **variables)
        assert len(model.requests) == len(calls) + 1, output
        return model.requests

    def subagent_requests(self, folder: Path) -> list[str]:
        """What a subagent sent to the model. It is told nothing of the user's prompt."""
        with MockModel(self.delegate("Look around."), only_with=PROMPT) as model:
            arguments, variables = self.prepare(model.url, folder)
            self.run(*arguments, cwd=folder, **variables)
        return [request for request in model.requests if PROMPT not in request]

    def with_options(self, arguments, options):
        return [*arguments, *options]

    def run(self, *arguments, cwd=None, **variables) -> str:
        done = subprocess.run(
            [self.program, *arguments],
            cwd=cwd,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def write(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)


class ClaudeCode(Client):
    name, program_name, package = "claude-code", "claude", "@anthropic-ai/claude-code"
    edit_tool = "Edit"
    resume = ("--continue",)

    def fork(self, session):
        return "--resume", session, "--fork-session"

    def delegate(self, prompt):
        return [("Agent", {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"})]

    def prepare(self, url, folder):
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
        variables = dict.fromkeys((*quiet, "DISABLE_ERROR_REPORTING", "CLAUDE_CODE_MAX_RETRIES"), "1")
        arguments = ["-p", PROMPT, "--permission-mode", "default", "--allowedTools", "Bash,Read,Edit,Agent"]
        variables |= {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        return [*arguments, "--output-format", "json"], variables

    def shell(self, command):
        return "Bash", {"command": command}

    def failing_edit(self, path):
        edit = {"file_path": str(path), "old_string": "absent", "new_string": "x"}
        return [("Read", {"file_path": str(path)}), ("Edit", edit)]


class Codex(Client):
    name, program_name, package = "codex", "codex", "@openai/codex"
    edit_tool = "apply_patch"
    model = "gpt-5.5"
    resume = ("resume", "--last")

    def with_options(self, arguments, options):
        return [*arguments[:-1], *options, PROMPT]

    def fork(self, session):
        return "fork", session

    def prepare(self, url, folder):
        settings = f"""
            model = "{self.model}"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            # Otherwise a command that is killed leaves the sandbox's empty /tmp/.git behind.
            sandbox_workspace_write.exclude_slash_tmp = true
            features = {{ plugins = false, apps = false }}
            [model_providers.mock]
            name = "mock"
            base_url = "{url}/v1"
            env_key = "MOCK_API_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0
        """
        for checkout in folder.parent.iterdir():
            settings += f'[projects.{json.dumps(str(checkout))}]\ntrust_level = "trusted"\n'
        self.write(".codex/config.toml", settings)
        arguments = ["exec", "--json", "-s", "workspace-write", "--dangerously-bypass-hook-trust", PROMPT]
        return arguments, {"MOCK_API_KEY": "dummy"}

    def shell(self, command):
        return "exec_command", {"cmd": command}

    def failing_edit(self, path):
        return [("apply_patch", f"*** Begin Patch\n*** Update File: {path.name}\n@@\n-absent\n+x\n*** End Patch\n")]


class CodexCodeMode(Codex):
    """Most of Codex's models send a script, which calls the tools."""

    model = "gpt-6.3-astra"

    def shell(self, command):
        return self.script(*super().shell(command))

    def delegate(self, prompt):
        spawn = {"task_name": "help", "message": prompt, "fork_turns": "none"}
        return [("collaboration.spawn_agent", spawn), ("collaboration.wait_agent", {"timeout_ms": 20_000})]

    def failing_edit(self, path):
        return [self.script(*call) for call in super().failing_edit(path)]

    def script(self, tool, arguments):
        return "exec", f"text(JSON.stringify(await tools.{tool}({json.dumps(arguments)})));"


class Gemini(Client):
    name, program_name, package = "gemini-cli", "gemini", "@google/gemini-cli"
    edit_tool = "replace"
    resume = ("--resume", "latest")

    def prepare(self, url, folder):
        file = self.home / ".gemini/settings.json"
        settings = (json.loads(file.read_text()) if file.exists() else {}) | {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", json.dumps(settings))
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return ["-p", PROMPT, "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-o", "json"], variables

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self, prompt):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": prompt})]

    def failing_edit(self, path):
        return [("replace", {"file_path": str(path), "old_string": "absent", "new_string": "x", "instruction": "swap"})]


CLIENTS = (ClaudeCode, Codex, CodexCodeMode, Gemini)
