"""The settings of a client that lists its hooks by event in a JSON file."""

import json
import os
from collections.abc import Callable
from typing import Any

from ekglog.clients.contract import ClientSettings, HookFile
from ekglog.clients.json_file import Entry, JsonHookFile
from ekglog.clients.splice import without_comments
from ekglog.clients.switches import Layers, Switch, read_layers


class JsonSettings(ClientSettings):
    """A subclass sets the attributes, finds the past sessions and the switches, and overrides whatever else differs."""

    # The client's folder in a project and in the user's home, and the variable that moves the latter.
    folder: str
    home_variable: str
    # The shared file and the personal one. A client with no personal file names the shared one twice.
    file: str
    local_file: str
    start_variable: str | None = None
    # Whether the client reads a file that holds `//` or `/* */` comments.
    allows_comments = False
    # An event that mostly repeats the others. The launcher starts Python for it only if its input holds a mark.
    batch_event: str | None = None
    batch_marks: tuple[str, ...] = ()

    def user_folder(self) -> str:
        return os.path.abspath(os.environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.folder))

    def settings_path(self, scope: str, project: str) -> str:
        if scope == "user":
            return os.path.join(self.user_folder(), self.file)
        return os.path.join(project, self.folder, self.local_file if scope == "local" else self.file)

    def open(self, path: str) -> JsonHookFile:
        return JsonHookFile(path, self.entry, allows_comments=self.allows_comments)

    def entry(self, event: str, command: str) -> dict[str, Any]:
        """Return the object that makes the client run `command` at `event`."""
        return {"type": "command", "command": command, "timeout": self.timeout(event)}

    def timeout(self, event: str) -> int:
        """Return how long the client should wait, in its own unit. The hook ends itself sooner."""
        # Clients allow less time at a session's end.
        return 3 if event == "SessionEnd" else 15

    def layers(self, project: str, prefix: str, system_folder: str) -> Layers:
        """Read the settings as Gemini CLI and its forks stack them. Variables with `prefix` move the system's files."""
        system = os.environ.get(f"{prefix}_SYSTEM_SETTINGS_PATH") or os.path.join(system_folder, "settings.json")
        usual_defaults = os.path.join(os.path.dirname(system), "system-defaults.json")
        defaults = os.environ.get(f"{prefix}_SYSTEM_DEFAULTS_PATH") or usual_defaults
        own = (self.settings_path(scope, project) for scope in ("user", "project"))
        return read_layers([defaults, *own, system], lambda text: json.loads(without_comments(text)))

    def switch_for(self, hooks: HookFile, file: str, setting: str, is_off: Callable[[Entry], bool]) -> Switch | None:
        """Return the switch for a setting that turns hooks off one by one, if any of ekglog's is among them."""
        entries = {entry.event: entry for entry in self.open(hooks.path).entries()}
        events = [event for event in (*self.events, self.before_tool) if event in entries]
        off = tuple(event for event in events if is_off(entries[event]))
        return Switch(file, setting, off if len(off) < len(events) else ()) if off else None
