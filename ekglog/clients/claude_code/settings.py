"""Where Claude Code keeps its hooks and its history, and which settings turn ekglog off."""

import os
import sys
from pathlib import Path
from unicodedata import normalize

from ekglog.clients.claude_code import CLIENT, PROJECT_VARIABLE
from ekglog.clients.claude_code.calls import NEVER_RAN_MARKS
from ekglog.clients.hook_file import HookFile
from ekglog.clients.settings import ClientSettings
from ekglog.clients.start_folders import begun_in, dashed
from ekglog.clients.switches import Switch, read_layers, switch_in

# The client cuts a longer name here, and adds a hash of the path.
_LONGEST_NAME = 200
_MANAGED = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


class ClaudeCodeSettings(ClientSettings):
    name = CLIENT
    resume_words = ("claude", "--resume")
    folder = ".claude"
    file = "settings.json"
    local_file = "settings.local.json"
    home_variable = "CLAUDE_CONFIG_DIR"
    events = (
        "SessionStart",
        "SubagentStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PostToolUseFailure",
        "PostToolBatch",
        "Stop",
        "StopFailure",
        "SessionEnd",
    )
    before_tool = "PreToolUse"
    batch_event = "PostToolBatch"
    batch_marks = NEVER_RAN_MARKS
    trust = "Start a new Claude Code session here, and trust the folder if it asks."
    user_trust = "Start a new Claude Code session, and trust the folder if it asks."
    # Hooks run wherever the agent's last `cd` led.
    start_variable = PROJECT_VARIABLE

    def past_sessions(self, project: str) -> list[Path]:
        """Find the sessions that began in the project or below it."""
        paths = []
        for folder in Path(self.user_folder(), "projects").glob(f"{_folder_name(project)[:_LONGEST_NAME]}*"):
            files = list(folder.glob("*.jsonl"))
            ours = begun_in(project, files, folder.name, _folder_name)
            if ours and ours == files:
                paths.append(folder)
            else:
                # A session's subagents are in a folder of the same name.
                paths += [path for file in ours for path in (file, file.with_suffix("")) if path.exists()]
        return paths

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in force. An administrator's files override the local, the project's and the user's."""
        folder = Path(os.environ.get("CLAUDE_CODE_MANAGED_SETTINGS_PATH") or _MANAGED)
        files = [folder / "managed-settings.json", *sorted(folder.glob("managed-settings.d/[!.]*.json"))]
        managed = read_layers(map(str, files))
        own = read_layers(self.settings_path(scope, project) for scope in ("user", "project", "local"))
        only_managed = switch_in(managed, "allowManagedHooksOnly", off=True)
        return only_managed or switch_in(own | managed, "disableAllHooks", off=True)


def _folder_name(path: str) -> str:
    return dashed(normalize("NFC", path))


SETTINGS = ClaudeCodeSettings()
