"""Runs the real Copilot CLI offline, with the mock as its model provider."""

from tests.e2e.clients import PROMPT, Client


class CopilotCli(Client):
    name, program_name, package = "copilot-cli", "copilot", "@github/copilot"
    edit_tool = "edit"
    resume = ("--continue",)

    def prepare(self, url, folder):
        variables = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "mock", "COPILOT_OFFLINE": "true"}
        return ["-p", PROMPT, "--allow-all-tools"], variables | {"COPILOT_ALLOW_ALL": "true"}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def background(self, command):
        return "bash", {"command": command, "description": "Run it", "mode": "async"}

    def delegate(self, prompt):
        return [("task", {"name": "help", "description": "Help", "prompt": prompt, "agent_type": "general-purpose"})]

    def failing_edit(self, path):
        return [("edit", {"path": str(path), "old_str": "absent", "new_str": "x"})]
