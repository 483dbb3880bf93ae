"""Where Qwen Code keeps its hooks and its history."""

import os
from pathlib import Path

from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings
from ekglog.clients.qwen_code import CLIENT
from ekglog.clients.start_folders import begun_in, dashed


class QwenCodeSettings(JsonSettings):
    name = CLIENT
    resume_words = ("qwen", "--resume")
    folder = ".qwen"
    file = local_file = "settings.json"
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

    def past_sessions(self, project: str) -> PastSessions:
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
        return PastSessions(paths)


SETTINGS = QwenCodeSettings()
