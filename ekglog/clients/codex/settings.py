"""Where Codex keeps its hooks and its history."""

import json
from pathlib import Path

from ekglog.base.jsontext import to_json
from ekglog.clients.codex import CLIENT
from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings

_REVIEW = "approve the ekglog hooks in /hooks. Until then Codex skips them, and `codex exec` does not say so."
_MOST_FILES_LISTED = 3


class CodexSettings(JsonSettings):
    name = CLIENT
    resume_words = ("codex", "resume")
    folder = ".codex"
    file = local_file = "hooks.json"
    home_variable = "CODEX_HOME"
    events = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop", "SessionEnd")
    before_tool = "PreToolUse"
    trust = f"Start Codex here, trust the project, then {_REVIEW}"
    user_trust = f"Start Codex and {_REVIEW}"

    def past_sessions(self, project: str) -> PastSessions:
        """Pick the project's files out of all projects' sessions, which Codex files together by date."""
        sessions = Path(self.user_folder(), "sessions")
        paths = [path for path in sessions.rglob("rollout-*.jsonl") if _started_in(path, project)]
        if len(paths) <= _MOST_FILES_LISTED:
            return PastSessions(paths)
        cwd = '"cwd":' + to_json(project)
        return PastSessions(paths, ["grep", "-rlF", "--null", "-e", cwd, "-e", f"{cwd[:-1]}/", str(sessions)])


def _started_in(rollout: Path, project: str) -> bool:
    try:
        with rollout.open("rb") as file:
            return Path(json.loads(file.readline(1 << 20))["payload"]["cwd"]).is_relative_to(project)
    except (OSError, ValueError, LookupError, TypeError):
        return False


SETTINGS = CodexSettings()
