"""Where pi keeps its extensions and its history, and which settings turn ekglog off."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path

from ekglog.clients.contract import ClientSettings, HookFile
from ekglog.clients.pi import CLIENT
from ekglog.clients.script_file import ScriptHookFile
from ekglog.clients.start_folders import is_below, start_folder
from ekglog.clients.switches import Switch, read_layers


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

    def past_sessions(self, project: str) -> list[Path]:
        """Go by each file's header, since two projects' paths can give their folders the same name."""
        folders = [*Path(self.user_folder()).glob("sessions/*/")]
        if moved := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
            folders.append(Path(moved).expanduser().absolute())
        paths: list[Path] = []
        for folder in folders:
            files = list(folder.glob("*.jsonl"))
            own = [file for file in files if is_below(start_folder(file), project)]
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
            patterns = (entry for entry in entries if entry.startswith("!"))
            off += [entry for entry in patterns if any(_matches(path, entry[1:]) for path in (extension.name, *paths))]
        return Switch(settings, f"{json.dumps(off[0])} under extensions") if off else None


def _matches(path: str, pattern: str) -> bool:
    """Match as the client does, though without braces. A wildcard passes over hidden names, and only `**` nests."""
    names = path.split("/")
    # Each of these is a number of leading names that the pattern so far can match.
    reached = {0}
    for part in pattern.split("/"):
        for at, name in enumerate(names):
            if part == "**" and at in reached and not name.startswith("."):
                reached.add(at + 1)
        if part != "**":
            reached = {at + 1 for at, name in enumerate(names) if at in reached and _matches_name(name, part)}
    return len(names) in reached


def _matches_name(name: str, part: str) -> bool:
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))


SETTINGS = PiSettings()
