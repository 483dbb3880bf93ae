"""Everything that is particular to GitHub Copilot CLI."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.contract import ClientHook
    from ekglog.clients.copilot_cli import hook

    _checked_hook: ClientHook = hook

CLIENT = "copilot-cli"
RUNS_HOOKS_OF = ("claude-code",)
INSTRUCTION_FILES = (".github/copilot-instructions.md",)
INSTRUCTION_FOLDERS = (".github/instructions", ".github/prompts", ".github/agents", ".github/skills")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the agent's folder, and then the project's, which the agent may have left."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else ".", os.environ.get("COPILOT_PROJECT_DIR")]


def user_folder() -> str:
    """Return the folder that holds the user's hooks and the history."""
    return os.path.abspath(os.environ.get("COPILOT_HOME") or os.path.expanduser("~/.copilot"))
