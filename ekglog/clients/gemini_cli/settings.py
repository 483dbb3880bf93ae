"""Where Gemini CLI keeps its hooks and its history."""

import hashlib
import os
from pathlib import Path
from typing import Any

from ekglog.base.files import read_text
from ekglog.clients.contract import PastSessions
from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.json_settings import JsonSettings


class GeminiCliSettings(JsonSettings):
    name = CLIENT
    resume_words = ("gemini", "--resume")
    folder = ".gemini"
    file = local_file = "settings.json"
    allows_comments = True
    home_variable = "GEMINI_CLI_HOME"
    events = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    before_tool = "BeforeTool"
    trust = (
        "Start Gemini CLI here and trust the folder. Headless runs need GEMINI_CLI_TRUST_WORKSPACE=true; "
        "with only --skip-trust the hooks do not run."
    )
    user_trust = "Start a new Gemini CLI session, and trust the folder if it asks."

    def user_folder(self) -> str:
        """Return the client's folder. Its variable moves the home above that folder, not the folder itself."""
        return os.path.abspath(os.path.join(os.environ.get(self.home_variable) or os.path.expanduser("~"), self.folder))

    def entry(self, event: str, command: str) -> dict[str, Any]:
        # Without a name, the client shows the user the whole command.
        return {"name": "ekglog", **super().entry(event, command)}

    def timeout(self, event: str) -> int:
        """Return the timeout in milliseconds."""
        return super().timeout(event) * 1000

    def past_sessions(self, project: str) -> PastSessions:
        # Older versions name the folder by this digest, and leave no marker in it.
        digest = hashlib.sha256(os.fsencode(project)).hexdigest()
        folders = [
            chats
            for chats in Path(self.user_folder()).glob("tmp/*/chats")
            if (chats.parent.name == digest or read_text(str(chats.parent / ".project_root")).strip() == project)
            and any(chats.glob("session-*"))
        ]
        return PastSessions(folders)


SETTINGS = GeminiCliSettings()
