"""Where pi keeps its extensions and its history, and which settings turn ekglog off."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path

from ekglog.clients.hook_file import HookFile
from ekglog.clients.pi import CLIENT
from ekglog.clients.script_file import ScriptHookFile
from ekglog.clients.settings import ClientSettings
from ekglog.clients.start_folders import may_be_of
from ekglog.clients.switches import Switch, read_layers


class PiSettings(ClientSettings):
    name = CLIENT
    resume_words = ("pi", "--session")
    folder = ".pi"
    file = "extensions/ekglog.js"
    events = ("session_start", "session_compact", "before_agent_start", "tool_result", "session_shutdown")
    before_tool = "tool_call"
    trust = "Start pi in this folder, or type /reload in it. In a subfolder it loads only the hooks of --scope user."
    user_trust = "Start a new pi session, or type /reload in it."

    def user_folder(self) -> str:
        return os.path.abspath(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))

    def open(self, path: str) -> HookFile:
        return ScriptHookFile(path, Path(__file__).with_name("extension.js"))

    def past_sessions(self, project: str) -> list[Path]:
        """Go by each file's header, since two projects' paths can give their folders the same name."""
        folders = [*Path(self.user_folder()).glob("sessions/*/")]
        if moved := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
            folders.append(Path(moved).expanduser().absolute())
        paths: list[Path] = []
        for folder in folders:
            files = list(folder.glob("*.jsonl"))
            own = [file for file in files if may_be_of(project, file, "cwd")]
            paths += [folder] if own and len(own) == len(files) else own
        return paths

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the entry of `extensions` that keeps pi from loading ekglog's, such as `pi config` writes.

        Only the settings of the extension's own scope count. `-PATH` overrides `+PATH`, which overrides `!PATTERN`.
        """
        extension = Path(hooks.path)
        settings = str(extension.parent.with_name("settings.json"))
        listed = read_layers([settings])[settings].get("extensions")
        entries = [entry for entry in listed if isinstance(entry, str)] if isinstance(listed, list) else []
        paths = (f"{extension.parent.name}/{extension.name}", hooks.path)
        exact = [entry for entry in entries if entry[1:].removeprefix("./") in paths]
        off = [entry for entry in exact if entry.startswith("-")]
        if not any(entry.startswith("+") for entry in exact):
            spellings = [path.split("/") for path in (extension.name, *paths)]
            patterns = (entry for entry in entries if entry.startswith("!"))
            off += [entry for entry in patterns if any(_matches(names, entry[1:].split("/")) for names in spellings)]
        return Switch(settings, f"{json.dumps(off[0])} under extensions") if off else None


def _matches(names: list[str], parts: list[str]) -> bool:
    """Match a path to a pattern as the client does, though without braces. A wildcard passes over hidden names."""
    if not parts:
        return not names
    fits = bool(names) and fnmatchcase(names[0], parts[0]) and (parts[0].startswith(".") or names[0][:1] != ".")
    if parts[0] == "**":
        return _matches(names, parts[1:]) or (fits and _matches(names[1:], parts))
    return fits and _matches(names[1:], parts[1:])


SETTINGS = PiSettings()
