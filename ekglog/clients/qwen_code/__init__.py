"""Everything that is particular to Qwen Code."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ekglog.clients.contract import ClientHook
    from ekglog.clients.qwen_code import hook

    _checked_hook: ClientHook = hook

CLIENT = "qwen-code"
PROJECT_VARIABLE = "QWEN_PROJECT_DIR"
INSTRUCTION_FILES = ("QWEN.md",)
INSTRUCTION_FOLDERS = (".qwen/agents", ".qwen/commands", ".qwen/skills")


def project_folders(payload: dict[str, Any]) -> list[str | None]:
    """Return the agent's folder, and then the project's."""
    cwd = payload.get("cwd")
    return [cwd if isinstance(cwd, str) else ".", os.environ.get(PROJECT_VARIABLE)]
