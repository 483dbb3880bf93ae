"""Where Copilot CLI keeps its hooks and its history, and which settings turn ekglog off."""

import os
from pathlib import Path

from ekglog.clients.copilot_cli import CLIENT, user_folder
from ekglog.clients.hook_file import HookFile
from ekglog.clients.json_file import JsonHookFile
from ekglog.clients.readers.values import Record
from ekglog.clients.settings import ClientSettings
from ekglog.clients.start_folders import may_be_of
from ekglog.clients.switches import Switch, read_layers, switch_in

# The client reads Claude Code's settings in a project as well as its own. The user's do not stop a project's hooks.
_FOLDERS = (".claude", ".github/copilot")
_FILES = ("settings.json", "settings.local.json")


class CopilotCliSettings(ClientSettings):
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
        return JsonHookFile(path, self.entry, allows_comments=False, header={"version": 1})

    def entry(self, command: str, seconds: int) -> Record:
        return {"type": "command", "bash": command, "timeoutSec": seconds}

    def past_sessions(self, project: str) -> list[Path]:
        histories = sorted(Path(user_folder()).glob("session-state/*/events.jsonl"))
        return [path for path in histories if may_be_of(project, path, "data.context.cwd")]

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in the project's settings, or else one in the file of hooks itself."""
        paths = (os.path.join(project, folder, file) for folder in _FOLDERS for file in _FILES)
        switch = switch_in(read_layers(paths), "disableAllHooks", off=True)
        return switch or switch_in(read_layers([hooks.path]), "disableAllHooks", off=True)


SETTINGS = CopilotCliSettings()
