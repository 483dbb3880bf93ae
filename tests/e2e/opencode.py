"""Drives OpenCode."""

import json

from tests.e2e.clients import PROMPT, Client


class OpenCode(Client):
    name, program_name, package = "opencode", "opencode", "opencode-ai"
    edit_tool = "edit"
    resume = ("--continue",)

    def fork(self, session):
        return "--session", session, "--fork"

    def delegate(self, prompt):
        return [("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})]

    def prepare(self, url, folder):
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
        settings = {"provider": {"mock": provider}, "model": "mock/m", "permission": "allow", "snapshot": False}
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        variables = {f"OPENCODE_DISABLE_{name}": "1" for name in quiet}
        # With plug-ins, the client first tries to install a package for them, and would retry for a minute.
        variables |= {"OPENCODE_CONFIG_CONTENT": json.dumps(settings), "npm_config_offline": "true"}
        return ["run", PROMPT], variables

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def read(self, path):
        return "read", {"filePath": str(path)}

    def failing_edit(self, path):
        return [self.read(path), ("edit", {"filePath": str(path), "oldString": "absent", "newString": "x"})]
