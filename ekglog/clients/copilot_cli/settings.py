"""Where Copilot CLI keeps its hooks and its history."""

import os
from pathlib import Path
from typing import Any

from ekglog.clients.contract import HookFile, PastSessions
from ekglog.clients.copilot_cli import CLIENT, user_folder
from ekglog.clients.copilot_cli.hook_file import FlatHookFile
from ekglog.clients.copilot_cli.transcript import header, project_folder
from ekglog.clients.json_settings import JsonSettings
from ekglog.clients.readers.values import as_object, as_text


class CopilotCliSettings(JsonSettings):
    name = CLIENT
    resume_words = ("copilot", "--resume")
    # The client reads every JSON file in its folders of hooks.
    folder = ".github"
    file = "hooks/ekglog.json"
    local_file = "hooks/ekglog.local.json"
    events = (
        "sessionStart",
        "subagentStart",
        "userPromptSubmitted",
        "postToolUse",
        "postToolUseFailure",
        "agentStop",
        "sessionEnd",
    )
    before_tool = "preToolUse"
    trust = (
        "Start Copilot CLI here and trust the folder. In a folder that is not yet trusted, headless runs need "
        "COPILOT_ALLOW_ALL=true, or the hooks do not run."
    )
    user_trust = "Start a new Copilot CLI session."

    def user_folder(self) -> str:
        return user_folder()

    def open(self, path: str) -> HookFile:
        return FlatHookFile(path, self.entry, self.turns_hooks_off)

    def entry(self, event: str, command: str) -> dict[str, Any]:
        return {"type": "command", "bash": command, "timeoutSec": self.timeout(event)}

    def past_sessions(self, project: str) -> PastSessions:
        def ran_here(history: Path) -> bool:
            opening = header(history)
            folders = project_folder(opening), as_text(as_object(opening.get("context")).get("cwd"))
            return any(folder and Path(os.path.realpath(folder)).is_relative_to(root) for folder in folders)

        root = os.path.realpath(project)
        return PastSessions(sorted(filter(ran_here, Path(user_folder()).glob("session-state/*/events.jsonl"))))


SETTINGS = CopilotCliSettings()
