"""Where Claude Code keeps its hooks and its history."""

import re
from pathlib import Path
from unicodedata import normalize

from ekglog.clients.claude_code import CLIENT, PROJECT_VARIABLE
from ekglog.clients.contract import PastSessions
from ekglog.clients.json_settings import JsonSettings
from ekglog.readers.records import read_records
from ekglog.readers.values import as_text

# The client cuts a longer name here, and adds a hash of the path.
_LONGEST_NAME = 200
_HEAD_LINES = 200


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
        """Find the sessions that began in the project or below it.

        A folder's name only narrows the search: `app/x`, `app-x` and `app.x` share one. The transcripts decide.
        """
        name, paths = _folder_name(project), []
        for folder in Path(self.user_folder(), "projects").glob(f"{name[:_LONGEST_NAME]}*"):
            starts = {file: _start_folder(file) for file in folder.glob("*.jsonl")}
            ours = [file for file, start in starts.items() if start and _is_below(start, project)]
            if folder.name == name:
                # The rest of the project's own folder is from before a move, or says nothing of where it began.
                ours += [file for file, start in starts.items() if _folder_name(start) != name and file not in ours]
            if ours and len(ours) == len(starts):
                paths.append(folder)
            else:
                # A session's subagents are in a folder of the same name.
                paths += [path for file in ours for path in (file, file.with_suffix("")) if path.exists()]
        return PastSessions(paths)


def _folder_name(path: str) -> str:
    """Return the client's name for a path, in which each UTF-16 unit that is no ASCII letter or digit is a dash."""
    return re.sub(r"[^a-zA-Z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", normalize("NFC", path))


def _is_below(folder: str, project: str) -> bool:
    return Path(normalize("NFC", folder)).is_relative_to(normalize("NFC", project))


def _start_folder(transcript: Path) -> str:
    """Return the folder in which the session began, or an empty string if the file does not say."""
    try:
        records = filter(None, read_records(transcript, first=_HEAD_LINES)) if transcript.is_file() else ()
        return next(filter(None, (as_text(record.get("cwd")) for record in records)), "")
    except OSError:
        return ""


SETTINGS = ClaudeCodeSettings()
