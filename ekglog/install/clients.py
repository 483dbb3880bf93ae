"""What differs between the clients: their files, their events and their trust steps."""

from __future__ import annotations

import os
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Client:
    name: str
    folder: str
    file: str
    # A client with no file for personal settings names its project file here.
    local_file: str
    home_variable: str
    events: tuple[str, ...]
    before_tool: str
    ticks_per_second: int = 1
    trust: str
    user_trust: str

    def user_folder(self) -> str:
        moved = os.environ.get(self.home_variable)
        if moved and self.name != "gemini-cli":
            return os.path.abspath(moved)
        return os.path.abspath(os.path.join(moved or os.path.expanduser("~"), self.folder))

    def settings_path(self, scope: str, project: str) -> str:
        if scope == "user":
            return os.path.join(self.user_folder(), self.file)
        return os.path.join(project, self.folder, self.local_file if scope == "local" else self.file)

    def timeout(self, event: str) -> int:
        """The hook ends itself sooner. Codex allows three seconds at most at a session's end."""
        return (3 if event == "SessionEnd" else 5) * self.ticks_per_second


_CODEX_REVIEW = "approve the ekglog hooks in /hooks. Until then Codex skips them, and `codex exec` does not say so."

CLIENTS = {
    client.name: client
    for client in (
        Client(
            name="claude-code",
            folder=".claude",
            file="settings.json",
            local_file="settings.local.json",
            home_variable="CLAUDE_CONFIG_DIR",
            events=(
                "SessionStart",
                "UserPromptSubmit",
                "PostToolUse",
                "PostToolUseFailure",
                "PostToolBatch",
                "Stop",
                "StopFailure",
                "SessionEnd",
            ),
            before_tool="PreToolUse",
            trust="Start a new Claude Code session here, and trust the folder if it asks.",
            user_trust="Start a new Claude Code session, and trust the folder if it asks.",
        ),
        Client(
            name="codex",
            folder=".codex",
            file="hooks.json",
            local_file="hooks.json",
            home_variable="CODEX_HOME",
            events=("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop", "SessionEnd"),
            before_tool="PreToolUse",
            trust=f"Start Codex here, trust the project, then {_CODEX_REVIEW}",
            user_trust=f"Start Codex and {_CODEX_REVIEW}",
        ),
        Client(
            name="gemini-cli",
            folder=".gemini",
            file="settings.json",
            local_file="settings.json",
            home_variable="GEMINI_CLI_HOME",
            events=("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"),
            before_tool="BeforeTool",
            ticks_per_second=1000,
            trust="Start Gemini CLI here and trust the folder. Headless runs need GEMINI_CLI_TRUST_WORKSPACE=true; "
            "with only --skip-trust the hooks do not run.",
            user_trust="Start a new Gemini CLI session, and trust the folder if it asks.",
        ),
    )
}
