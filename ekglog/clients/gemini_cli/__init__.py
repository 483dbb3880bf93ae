"""Everything that is particular to Gemini CLI."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.contract import ClientHook
    from ekglog.clients.gemini_cli import hook

    _checked_hook: ClientHook = hook

CLIENT = "gemini-cli"
PROJECT_VARIABLE = "GEMINI_PROJECT_DIR"
INSTRUCTION_FILES = ("GEMINI.md", ".gemini/system.md")
INSTRUCTION_FOLDERS = (".gemini/agents", ".gemini/commands", ".gemini/skills")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the agent's folder, and then the project's, which the agent may have left with `cd`."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else ".", os.environ.get(PROJECT_VARIABLE)]
