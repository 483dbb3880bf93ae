"""Where Gemini CLI keeps its hooks and its history, and which settings turn ekglog off."""

import hashlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from ekglog.clients.gemini_cli import CLIENT
from ekglog.clients.hook_file import HookFile
from ekglog.clients.json_file import Entry
from ekglog.clients.readers.values import Record
from ekglog.clients.settings import ClientSettings, switch_for
from ekglog.clients.start_folders import is_below
from ekglog.clients.switches import Switch, gemini_layers, switch_in, value_at
from ekglog.core.files import read_text

# No more of a project's folders than this are tried against the digests that older versions left.
_MOST_FOLDERS = 20_000
_DISABLED = "hooksConfig.disabled"
_SYSTEM = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


class GeminiCliSettings(ClientSettings):
    name = CLIENT
    resume_words = ("gemini", "--resume")
    folder = ".gemini"
    file = "settings.json"
    allows_comments = True
    home_variable = "GEMINI_CLI_HOME"
    events = ("SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd")
    before_tool = "BeforeTool"
    trust = (
        "Start Gemini CLI here and trust the folder. Headless runs need GEMINI_CLI_TRUST_WORKSPACE=true; "
        "with only --skip-trust the hooks do not run."
    )
    user_trust = "Start a new Gemini CLI session, and trust the folder if it asks."

    def user_folder(self) -> str:
        """Return the client's folder. Its variable moves the home above that folder, not the folder itself."""
        return os.path.abspath(os.path.join(os.environ.get(self.home_variable) or os.path.expanduser("~"), self.folder))

    def entry(self, command: str, seconds: int) -> Record:
        # Without a name, the client shows the user the whole command.
        return {"hooks": [{"name": "ekglog", "type": "command", "command": command, "timeout": seconds * 1000}]}

    def past_sessions(self, project: str) -> list[Path]:
        """Find the sessions that began in the project or below it, by the marker that names their folder's path."""
        folders = (chats for chats in Path(self.user_folder()).glob("tmp/*/chats") if any(chats.glob("session-*")))
        starts = {chats: read_text(str(chats.parent / ".project_root")).strip() for chats in folders}
        ours = [chats for chats, start in starts.items() if is_below(start, project)]
        # Older versions leave no marker, and name the folder by a digest of the path.
        if unmarked := {chats.parent.name: chats for chats, start in starts.items() if not start}:
            ours += [unmarked[digest] for digest in islice(_digests(project), _MOST_FOLDERS) if digest in unmarked]
        return sorted(ours)

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return the switch in force. The last file decides `enabled`, but the lists of disabled hooks add up."""
        own = (self.settings_path(scope, project) for scope in ("user", "project"))
        layers = gemini_layers(own, "GEMINI_CLI", _SYSTEM)
        if switch := switch_in(layers, "hooksConfig.enabled", off=False):
            return switch
        for path, content in layers.items():
            if switch := switch_for(hooks, path, _DISABLED, partial(_is_listed, value_at(content, _DISABLED))):
                return switch
        return None


def _is_listed(names: object, entry: Entry) -> bool:
    """The client knows a hook by its name, and by its command only if it has none."""
    return isinstance(names, list) and (entry.name or entry.command) in names


def _digests(project: str) -> Iterator[str]:
    """Yield the digests of the project's path and of its folders' paths, outside hidden folders and dependencies."""
    yield hashlib.sha256(os.fsencode(project)).hexdigest()
    for parent, names, _ in os.walk(project):
        names[:] = [name for name in names if not name.startswith(".") and name != "node_modules"]
        yield from (hashlib.sha256(os.fsencode(os.path.join(parent, name))).hexdigest() for name in names)


SETTINGS = GeminiCliSettings()
