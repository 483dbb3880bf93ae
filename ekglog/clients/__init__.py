"""The registry of coding clients. Each has a folder here, with these modules:

| Module          | Provides                                      | Needed by            |
|-----------------|-----------------------------------------------|----------------------|
| `__init__.py`   | `INSTRUCTION_FILES` and `INSTRUCTION_FOLDERS` | every client         |
| `transcript.py` | `FORMAT`, a `readers.format.Format`           | every client         |
| `hook.py`       | `HOOK`, a `hooks.ClientHook`                  | a client with a hook |
| `settings.py`   | `SETTINGS`, a `settings.ClientSettings`       | a client with a hook |

A part is imported when it is first asked for, so that the hook loads one client's hook and nothing else.
"""

from __future__ import annotations

import shlex
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, cast

if TYPE_CHECKING:
    from ekglog.clients.hooks import ClientHook
    from ekglog.clients.readers.format import Format
    from ekglog.clients.settings import ClientSettings


class Client(NamedTuple):
    """Loads the parts of one client."""

    name: str
    has_hook: bool = True

    def module(self, part: str = "") -> ModuleType:
        return import_module(f"{__name__}.{self.name.replace('-', '_')}{part}")

    def hook(self) -> ClientHook:
        return cast("ClientHook", self.module(".hook").HOOK)

    def settings(self) -> ClientSettings:
        return cast("ClientSettings", self.module(".settings").SETTINGS)

    def format(self) -> Format:
        return cast("Format", self.module(".transcript").FORMAT)


# An import tries the transcript formats in this order, from the most distinctive to the least.
REGISTRY = (
    Client("copilot-cli"),
    Client("openclaw", has_hook=False),
    Client("codex"),
    Client("gemini-cli"),
    Client("qwen-code"),
    Client("claude-code"),
    Client("pi"),
    Client("opencode"),
)


def hooked_clients() -> dict[str, Client]:
    """Return the clients that have a hook, by name and in alphabetical order."""
    return {client.name: client for client in sorted(REGISTRY) if client.has_hook}


def all_settings() -> dict[str, ClientSettings]:
    """Load and return the settings of every client that has a hook, by name."""
    return {name: client.settings() for name, client in hooked_clients().items()}


def resume_command(agent: str | None, session: str) -> str | None:
    """Return the shell command that reopens a client's session, or None if there is none."""
    client = hooked_clients().get(agent or "")
    words = client.settings().resume_words if client else ()
    # A client would take such a name for an option, or for a place in its list of sessions.
    is_id = bool(session) and not session.startswith("-") and not session.isdigit()
    return shlex.join([*words, session]) if words and is_id else None
