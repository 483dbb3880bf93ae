"""What a client's folder must provide.

| Module          | Provides                            | Needed by             |
|-----------------|-------------------------------------|-----------------------|
| `transcript.py` | `FORMAT`, a `readers.format.Format` | every client          |
| `__init__.py`   | the fields of `ClientPackage`       | every client          |
| `hook.py`       | the functions of `ClientHook`       | a client with a hook  |
| `settings.py`   | `SETTINGS`, a `ClientSettings`      | a client with a hook  |
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, TypedDict

from ekglog.clients.hooks import HookInput
from ekglog.clients.readers.values import Record
from ekglog.clients.switches import Switch


class ClientPackage(Protocol):
    """The constants of a client. One whose hooks are told the project's folder names that `PROJECT_VARIABLE` too."""

    # The files that the client takes instructions from, and its folders of rules, skills, commands and subagents.
    # Each is relative to the checkout, or to a folder in it.
    INSTRUCTION_FILES: tuple[str, ...]
    INSTRUCTION_FOLDERS: tuple[str, ...]


class ClientHook(Protocol):
    """Translates the hook's input and output. It must load without the client's settings and transcript.

    A client that also runs the hooks in other clients' settings names those in its package's `RUNS_HOOKS_OF`.
    One that can show a message to the person defines `warn(text)`, which returns the fields that do so.
    """

    def recognises(self, payload: Record, /) -> bool:
        """Return whether the input is this client's, and in a shape that `read` understands. No other is recorded.

        That goes by the input alone, since one client started from another inherits its variables.
        """

    def read(self, payload: Record, /) -> HookInput:
        """Return what the hook's input means. Any value in it may be missing or of the wrong type."""

    def tell(self, payload: Record, text: str, /) -> Record | None:
        """Return the output that puts `text` before the model, or None if this hook event cannot."""

    def deny(self, reason: str, /) -> Record:
        """Return the output that stops the call that is about to run."""


class PriorState(TypedDict, total=False):
    """What was there, but empty, before the hooks went in. Removal leaves these in place."""

    # Whether the file's folder existed.
    folder: bool
    # The file's text, if it held no setting.
    text: str
    # Whether the file had an empty `hooks` object.
    hooks: bool
    # The events that had an empty list of hooks.
    events: list[str]
    # How many of the folders above the file had to be made, where there can be several.
    new_folders: int


class HookFile(Protocol):
    """The file that makes a client run the hook: JSON settings, or a script that starts the command.

    Only `save` writes. The other methods raise `EkglogError` if the file must be left alone.
    """

    path: str

    def commands(self) -> list[str]:
        """Return the ekglog commands that the file holds."""

    def prior_state(self) -> PriorState:
        """Return what removal has to restore. This is asked before the first hooks go in."""

    def put(self, commands: Mapping[str, str], prior: PriorState) -> None:
        """Make ekglog's hooks exactly `commands`, a shell command for each event. An empty mapping removes them."""

    def is_changed(self) -> bool:
        """Return whether there is anything to save."""

    def save(self, prior: PriorState) -> None:
        """Write the file, or delete it if it held only ekglog's hooks."""


class ClientSettings(Protocol):
    """Tells the installer where a client keeps its hooks and its history."""

    # Its first word, up to any dash, is the name of the client's program, by which `--agent auto` finds it.
    name: str
    # The events that ekglog listens to, and the one that it adds in order to deny calls.
    events: tuple[str, ...]
    before_tool: str
    # What the user must do before the hooks run, after an install in the project and after one for the user.
    trust: str
    user_trust: str
    # The variable that names the project, if the client may run its hooks from some other folder.
    start_variable: str | None
    # The words that reopen a session when its id follows them, or none if the client cannot.
    resume_words: tuple[str, ...]

    def settings_path(self, scope: str, project: str) -> str:
        """Return the hook file for `local`, `project` or `user`. Two scopes may share one."""

    def open(self, path: str) -> HookFile:
        """Read a hook file, which need not exist."""

    def past_sessions(self, project: str) -> list[Path]:
        """Find the project's transcripts, or folders of them. This may raise OSError."""

    def find_switch(self, project: str, hooks: HookFile) -> Switch | None:
        """Return what turns off the hooks in this file when the client runs in `project`."""


def understood(hook: ClientHook, payload: Record) -> HookInput | None:
    """Return what the input means, or None if the client does not recognise it."""
    return hook.read(payload) if hook.recognises(payload) else None
