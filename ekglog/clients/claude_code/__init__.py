"""Everything that is particular to Claude Code."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.claude_code import hook
    from ekglog.clients.contract import ClientHook

    _checked_hook: ClientHook = hook

CLIENT = "claude-code"
PROJECT_VARIABLE = "CLAUDE_PROJECT_DIR"
INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
INSTRUCTION_FOLDERS = (".claude/rules", ".claude/agents", ".claude/commands", ".claude/skills", ".claude/output-styles")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the agent's folder, and then the project's, which the agent may have left with `cd`."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else ".", os.environ.get(PROJECT_VARIABLE)]
