"""Everything that is particular to pi. OpenClaw, which is built on it, shares its transcripts and has no hook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.contract import ClientHook
    from ekglog.clients.pi import hook

    _checked_hook: ClientHook = hook

CLIENT = "pi"
INSTRUCTION_FILES = ("AGENTS.md", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md")
INSTRUCTION_FOLDERS = (".pi/skills", ".pi/prompts")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the session's folder."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else "."]
