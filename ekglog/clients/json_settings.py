"""The settings of a client that lists its hooks by event in a JSON file."""

import os
from typing import Any

from ekglog.clients.contract import ClientSettings, HookFile
from ekglog.clients.json_file import JsonHookFile
from ekglog.clients.readers.values import Record, as_object


class JsonSettings(ClientSettings):
    """A subclass sets the attributes, finds the past sessions, and overrides whatever else differs."""

    # The client's folder in a project and in the user's home, and the variable that moves the latter.
    folder: str
    home_variable: str
    # The shared file and the personal one. A client with no personal file names the shared one twice.
    file: str
    local_file: str
    start_variable: str | None = None
    # Whether the client reads a file that holds `//` or `/* */` comments.
    allows_comments = False

    def user_folder(self) -> str:
        return os.path.abspath(os.environ.get(self.home_variable) or os.path.join(os.path.expanduser("~"), self.folder))

    def settings_path(self, scope: str, project: str) -> str:
        if scope == "user":
            return os.path.join(self.user_folder(), self.file)
        return os.path.join(project, self.folder, self.local_file if scope == "local" else self.file)

    def open(self, path: str) -> HookFile:
        return JsonHookFile(path, self.entry, self.turns_hooks_off, allows_comments=self.allows_comments)

    def entry(self, event: str, command: str) -> dict[str, Any]:
        """Return the object that makes the client run `command` at `event`."""
        return {"type": "command", "command": command, "timeout": self.timeout(event)}

    def timeout(self, event: str) -> int:
        """Return how long the client should wait, in its own unit. The hook ends itself sooner."""
        # Clients allow less time at a session's end.
        return 3 if event == "SessionEnd" else 15

    def turns_hooks_off(self, content: Record) -> bool:
        """Return whether the file holds either of the switches that clients with this layout use."""
        return content.get("disableAllHooks") is True or as_object(content.get("hooksConfig")).get("enabled") is False
