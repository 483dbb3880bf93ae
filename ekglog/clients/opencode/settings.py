"""Where OpenCode keeps its plug-ins and its history."""

import os
from pathlib import Path

from ekglog.clients.contract import ClientSettings, HookFile, PastSessions
from ekglog.clients.opencode import CLIENT
from ekglog.clients.opencode.transcript import has_sessions_of
from ekglog.clients.script_file import ScriptHookFile


class OpenCodeSettings(ClientSettings):
    name = CLIENT
    resume_words = ("opencode", "--session")
    events = (
        *("session.created", "session.resumed", "session.compacted", "chat.message"),
        *("tool.execute.after", "message.part.updated", "session.error", "dispose"),
    )
    before_tool = "tool.execute.before"
    trust = user_trust = "Start OpenCode again. With --pure it runs no plug-ins."
    start_variable = None

    def user_folder(self) -> str:
        return str(_own_folder("XDG_CONFIG_HOME", "~/.config"))

    def settings_path(self, scope: str, project: str) -> str:
        folder = self.user_folder() if scope == "user" else os.path.join(project, ".opencode")
        return os.path.join(folder, "plugins", "ekglog.js")

    def open(self, path: str) -> HookFile:
        return ScriptHookFile(path, Path(__file__).with_name("plugin.js"))

    def past_sessions(self, project: str) -> PastSessions:
        """Return the databases that hold sessions of the project. Each release channel has one."""
        folder = _own_folder("XDG_DATA_HOME", "~/.local/share")
        databases = {*folder.glob("opencode*.db"), folder / os.environ.get("OPENCODE_DB", "opencode.db")}
        own = [path for path in databases if path.is_file() and has_sessions_of(path, project)]
        return PastSessions(own)


def _own_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default), "opencode").absolute()


SETTINGS = OpenCodeSettings()
