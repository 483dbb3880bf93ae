"""What the installer must know of a client: where it keeps its hooks and its history, and what turns hooks off."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from ekglog.clients.hook_file import HookFile
from ekglog.clients.json_file import Entry, JsonHookFile
from ekglog.clients.readers.values import Record
from ekglog.clients.switches import Switch


class ClientSettings(ABC):
    """A subclass sets the attributes, and overrides whatever differs from hooks that are listed in a JSON file."""

    # Its first word, up to any dash, is the name of the client's program, by which `--agent auto` finds it.
    name: str
    # The words that reopen a session when its id follows them.
    resume_words: tuple[str, ...]
    # The client's folder in a project and in the user's home, and the variable that moves the latter.
    folder: str
    home_variable: str
    # The file in that folder that holds the hooks, and the project's personal one, if the client has such a file.
    file: str
    local_file = ""
    # Whether the client reads a file that holds `//` or `/* */` comments.
    allows_comments = False
    # The events that ekglog listens to, and the one that it adds in order to deny calls.
    events: tuple[str, ...]
    before_tool: str
    # An event that mostly repeats the others. The launcher starts Python for it only if its input holds a mark.
    batch_event = ""
    batch_marks: tuple[str, ...] = ()
    # What the user must do before the hooks run, after an install in the project and after one for the user.
    trust: str
    user_trust: str
    # The variable that names the project, if the client may run its hooks from some other folder.
    start_variable = ""

    @abstractmethod
    def past_sessions(self, project: str) -> list[Path]:
        """Find the project's transcripts, or folders of them. This may raise OSError."""

    @abstractmethod
    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return what turns off the hooks in this file when the client runs in `project`."""

    def user_folder(self) -> str:
        return os.path.abspath(os.environ.get(self.home_variable) or os.path.expanduser(f"~/{self.folder}"))

    def settings_path(self, scope: str, project: str) -> str:
        """Return the hook file for `local`, `project` or `user`. Two scopes may share one."""
        folder = self.user_folder() if scope == "user" else os.path.join(project, self.folder)
        return os.path.join(folder, self.local_file if scope == "local" and self.local_file else self.file)

    def open(self, path: str) -> HookFile:
        """Read a hook file, which need not exist."""
        return JsonHookFile(path, self.entry, allows_comments=self.allows_comments)

    def entry(self, command: str, seconds: int) -> Record:
        """Return the item of an event's list that makes the client run `command`, and wait that long for it."""
        return {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}


def switch_for(hooks: HookFile, file: str, setting: str, is_off: Callable[[Entry], bool]) -> Switch | None:
    """Return the switch for a setting that turns hooks off one by one, if any of ekglog's is among them."""
    entries = hooks.entries() if isinstance(hooks, JsonHookFile) else []
    off = tuple(entry.event for entry in entries if is_off(entry))
    return Switch(file, setting, off if len(off) < len(entries) else ()) if off else None
