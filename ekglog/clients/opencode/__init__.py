"""Everything that is particular to OpenCode."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.contract import ClientHook
    from ekglog.clients.opencode import hook

    _checked_hook: ClientHook = hook

CLIENT = "opencode"
INSTRUCTION_FILES = ("AGENTS.md",)
INSTRUCTION_FOLDERS = tuple(f".opencode/{name}{end}" for name in ("agent", "command", "skill") for end in ("", "s"))


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the folder that the client was started in."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else "."]
