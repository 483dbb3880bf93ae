"""Drives Qwen Code."""

import json

from tests.e2e.clients import PROMPT, Client


class QwenCode(Client):
    name, program_name, package = "qwen-code", "qwen", "@qwen-code/qwen-code"
    edit_tool = "edit"
    resume = ("--continue",)

    def fork(self, session):
        return "--resume", session, "--fork-session"

    def delegate(self, prompt):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return [("agent", task | {"run_in_background": False})]

    def prepare(self, url, folder):
        file = self.home / ".qwen/settings.json"
        settings = (json.loads(file.read_text()) if file.exists() else {}) | {
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        self.write(".qwen/settings.json", json.dumps(settings))
        variables = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "mock"}
        return ["--auth-type", "openai", "--yolo", "-p", PROMPT], variables

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def failing_edit(self, path):
        edit = {"file_path": str(path), "old_string": "absent", "new_string": "x"}
        return [("read_file", {"file_path": str(path)}), ("edit", edit)]
