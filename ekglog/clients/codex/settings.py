"""Where Codex keeps its hooks and its history."""

from pathlib import Path

from ekglog.clients.codex import CLIENT
from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings
from ekglog.clients.readers.records import read_records
from ekglog.clients.readers.values import as_object, as_text

_REVIEW = "approve the ekglog hooks in /hooks. Until then Codex skips them, and `codex exec` does not say so."
_SUFFIXES = (".jsonl", ".zst")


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
        folders = (Path(self.user_folder(), name) for name in ("sessions", "archived_sessions"))
        rollouts = (path for folder in folders for path in folder.rglob("rollout-*.jsonl*"))
        return PastSessions(
            [path for path in rollouts if path.suffix in _SUFFIXES and _may_have_started_in(path, project)]
        )


def _may_have_started_in(rollout: Path, project: str) -> bool:
    try:
        header = as_object(next(read_records(rollout, first=1), None)) if rollout.is_file() else {}
    except OSError:
        # It may be this project's, so it is kept for the import to name.
        return True
    return Path(as_text(as_object(header.get("payload")).get("cwd"))).is_relative_to(project)


SETTINGS = CodexSettings()
