"""Where OpenCode keeps its plug-ins and its history, and which settings turn ekglog off."""

import os
from pathlib import Path

from ekglog.clients.hook_file import HookFile
from ekglog.clients.opencode import CLIENT
from ekglog.clients.opencode.transcript import has_sessions_of
from ekglog.clients.script_file import ScriptHookFile
from ekglog.clients.settings import ClientSettings
from ekglog.clients.switches import Switch
from ekglog.core.system import is_same_path

_PURE, _NO_PROJECT = "OPENCODE_PURE", "OPENCODE_DISABLE_PROJECT_CONFIG"


class OpenCodeSettings(ClientSettings):
    name = CLIENT
    resume_words = ("opencode", "--session")
    folder = ".opencode"
    file = "plugins/ekglog.js"
    events = (
        *("session.created", "session.resumed", "session.compacted", "chat.message"),
        *("tool.execute.after", "message.part.updated", "session.error", "dispose"),
    )
    before_tool = "tool.execute.before"
    trust = user_trust = "Start OpenCode again. With --pure it runs no plug-ins."

    def user_folder(self) -> str:
        return str(_own_folder("XDG_CONFIG_HOME", "~/.config"))

    def open(self, path: str) -> HookFile:
        return ScriptHookFile(path, Path(__file__).with_name("plugin.js"))

    def past_sessions(self, project: str) -> list[Path]:
        """Return the databases that hold sessions of the project. Each release channel has one."""
        folder = _own_folder("XDG_DATA_HOME", "~/.local/share")
        databases = {*folder.glob("opencode*.db"), folder / os.environ.get("OPENCODE_DB", "opencode.db")}
        return [path for path in databases if path.is_file() and has_sessions_of(path, project)]

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in force, if the client is started with the environment that this process has.

        Its settings files have no such switch.
        """
        if os.environ.get(_PURE) in ("1", "true", "yes", "on", "y"):
            return _variable(_PURE)
        if os.environ.get(_NO_PROJECT, "").lower() in ("1", "true") and not _is_always_read(hooks.path):
            return _variable(_NO_PROJECT)
        return None


def _own_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default), "opencode").absolute()


def _is_always_read(plugin: str) -> bool:
    folders = (SETTINGS.user_folder(), os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR"))
    return any(is_same_path(folder, os.path.dirname(os.path.dirname(plugin))) for folder in folders if folder)


def _variable(name: str) -> Switch:
    return Switch("the environment", f"{name}={os.environ[name]}")


SETTINGS = OpenCodeSettings()
