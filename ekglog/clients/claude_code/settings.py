"""Where Claude Code keeps its hooks and its history."""

import re
from pathlib import Path

from ekglog.clients.claude_code import CLIENT, PROJECT_VARIABLE
from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings


class ClaudeCodeSettings(JsonSettings):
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
    trust = "Start a new Claude Code session here, and trust the folder if it asks."
    user_trust = "Start a new Claude Code session, and trust the folder if it asks."
    # Hooks run wherever the agent's last `cd` led.
    start_variable = PROJECT_VARIABLE

    def past_sessions(self, project: str) -> PastSessions:
        folder = Path(self.user_folder(), "projects", re.sub(r"[^a-zA-Z0-9]", "-", project))
        return PastSessions([folder] if any(folder.glob("*.jsonl")) else [])


SETTINGS = ClaudeCodeSettings()
