"""Where Qwen Code keeps its hooks and its history."""

import os
import re
from pathlib import Path

from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings
from ekglog.clients.qwen_code import CLIENT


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
        home = Path(os.environ.get("QWEN_RUNTIME_DIR") or self.user_folder()).absolute()
        folder = home / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", project)
        return PastSessions([folder / part for part in ("chats", "subagents") if any((folder / part).rglob("*.jsonl"))])


SETTINGS = QwenCodeSettings()
