"""Everything that is particular to Codex."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.codex import hook
    from ekglog.clients.contract import ClientHook

    _checked_hook: ClientHook = hook

CLIENT = "codex"
INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
INSTRUCTION_FOLDERS = (".agents/skills", ".codex/skills", ".codex/agents")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the agent's folder."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else "."]
