"""The registry of coding clients. Each has a folder here, whose parts `contract.py` describes.

A part is imported when it is first asked for, so that the hook loads one client's hook and nothing else.
"""

import shlex
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from ekglog.clients.contract import ClientHook, ClientPackage, ClientSettings
from ekglog.clients.hooks import project_folders
from ekglog.clients.readers.format import Format
from ekglog.clients.readers.values import Record

if TYPE_CHECKING:
    from ekglog.clients.claude_code import hook as claude_code
    from ekglog.clients.codex import hook as codex
    from ekglog.clients.copilot_cli import hook as copilot_cli
    from ekglog.clients.gemini_cli import hook as gemini_cli
    from ekglog.clients.opencode import hook as opencode
    from ekglog.clients.pi import hook as pi
    from ekglog.clients.qwen_code import hook as qwen_code

    # The registry loads hooks by name, so this is where their types are checked.
    _HOOKS: list[ClientHook] = [claude_code, codex, copilot_cli, gemini_cli, opencode, pi, qwen_code]


class Client:
    """Loads the parts of one client. A client without a hook has only a transcript format."""

    def __init__(self, name: str, *, has_hook: bool = True) -> None:
        self.name = name
        self.has_hook = has_hook

    def package(self) -> ClientPackage:
        return cast("ClientPackage", self._load(""))

    def project_folders(self, payload: Record) -> list[str]:
        """Return the folders from which to look for the workspace, the likeliest first."""
        return project_folders(payload, getattr(self.package(), "PROJECT_VARIABLE", None))

    def hook(self) -> ClientHook:
        return cast("ClientHook", self._load(".hook"))

    def settings(self) -> ClientSettings:
        return cast("ClientSettings", self._load(".settings").SETTINGS)

    def format(self) -> Format:
        return cast("Format", self._load(".transcript").FORMAT)

    def _load(self, part: str) -> Any:
        return import_module(f"{__name__}.{self.name.replace('-', '_')}{part}")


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
    return {client.name: client for client in sorted(REGISTRY, key=lambda client: client.name) if client.has_hook}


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
