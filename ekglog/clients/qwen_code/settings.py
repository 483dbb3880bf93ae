"""Where Qwen Code keeps its hooks and its history, and which settings turn ekglog off."""

import os
import sys
from pathlib import Path

from ekglog.clients.hook_file import HookFile
from ekglog.clients.qwen_code import CLIENT
from ekglog.clients.settings import ClientSettings
from ekglog.clients.start_folders import begun_in, dashed
from ekglog.clients.switches import Switch, gemini_layers, switch_in

_SYSTEM = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"


class QwenCodeSettings(ClientSettings):
    name = CLIENT
    resume_words = ("qwen", "--resume")
    folder = ".qwen"
    file = "settings.json"
    allows_comments = True
    home_variable = "QWEN_HOME"
    events = (
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "PostToolUseFailure",
        "PostToolBatch",
        "Stop",
        "StopFailure",
        "SessionEnd",
    )
    before_tool = "PreToolUse"
    trust = "Start a new Qwen Code session here, and trust the folder if it asks."
    user_trust = "Start a new Qwen Code session, and trust the folder if it asks."

    def past_sessions(self, project: str) -> list[Path]:
        """Find the sessions that began in the project or below it, with their subagents."""
        home = Path(os.environ.get("QWEN_RUNTIME_DIR") or self.user_folder()).absolute()
        paths = []
        for folder in sorted((home / "projects").glob(f"{dashed(project)}*")):
            chats, subagents = folder / "chats", folder / "subagents"
            files = sorted(chats.rglob("*.jsonl"))
            ours = begun_in(project, files, folder.name, dashed)
            paths += [chats] if ours and ours == files else ours
            delegated = [subagents / file.stem for file in ours if any((subagents / file.stem).rglob("*.jsonl"))]
            paths += [subagents] if delegated and set(delegated) == set(subagents.iterdir()) else delegated
        return paths

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in force. The system's settings override the project's, the user's and its own defaults."""
        own = (self.settings_path(scope, project) for scope in ("user", "project"))
        layers = gemini_layers(own, "QWEN_CODE", _SYSTEM)
        return switch_in(layers, "disableAllHooks", off=True)


SETTINGS = QwenCodeSettings()
