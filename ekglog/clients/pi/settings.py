"""Where pi keeps its extensions and its history."""

import json
import os
from pathlib import Path

from ekglog.clients.contract import ClientSettings, HookFile, PastSessions
from ekglog.clients.pi import CLIENT
from ekglog.clients.script_file import ScriptHookFile


class PiSettings(ClientSettings):
    name = CLIENT
    resume_words = ("pi", "--session")
    events = ("session_start", "session_compact", "before_agent_start", "tool_result", "session_shutdown")
    before_tool = "tool_call"
    trust = "Start pi in this folder, or type /reload in it. In a subfolder it loads only the hooks of --scope user."
    user_trust = "Start a new pi session, or type /reload in it."
    start_variable = None

    def user_folder(self) -> str:
        return os.path.abspath(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))

    def settings_path(self, scope: str, project: str) -> str:
        folder = self.user_folder() if scope == "user" else os.path.join(project, ".pi")
        return os.path.join(folder, "extensions", "ekglog.js")

    def open(self, path: str) -> HookFile:
        return ScriptHookFile(path, Path(__file__).with_name("extension.js"))

    def past_sessions(self, project: str) -> PastSessions:
        """Go by each file's header, since two projects' paths can give their folders the same name."""
        folders = [*Path(self.user_folder()).glob("sessions/*/")]
        if moved := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
            folders.append(Path(moved).expanduser().absolute())
        paths: list[Path] = []
        for folder in folders:
            files = list(folder.glob("*.jsonl"))
            own = [file for file in files if _started_in(file, project)]
            paths += [folder] if own and len(own) == len(files) else own
        return PastSessions(paths)


def _started_in(session: Path, project: str) -> bool:
    try:
        with session.open("rb") as file:
            return Path(json.loads(file.readline(1 << 16))["cwd"]).is_relative_to(project)
    except (OSError, ValueError, LookupError, TypeError):
        return False


SETTINGS = PiSettings()
