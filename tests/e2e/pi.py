"""Drives pi."""

import json

from tests.e2e.clients import PROMPT, Client


class Pi(Client):
    name, program_name, package = "pi", "pi", "@mariozechner/pi-coding-agent"
    edit_tool = "edit"
    resume = ("--continue",)

    def fork(self, session):
        return "--fork", session

    def prepare(self, url, folder):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": "m"}]}
        (self.home / ".pi").mkdir(exist_ok=True)
        self.write(".pi/agent/models.json", json.dumps({"providers": {"mock": provider}}))
        return ["--provider", "mock", "--model", "m", "-p", PROMPT], {"PI_OFFLINE": "1"}

    def shell(self, command):
        return "bash", {"command": command}

    def read(self, path):
        return "read", {"path": str(path)}

    def failing_edit(self, path):
        return [("edit", {"path": str(path), "edits": [{"oldText": "absent", "newText": "x"}]})]
