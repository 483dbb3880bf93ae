"""Installs the skill by which a user starts a review, beside a client's hooks."""

import os
from pathlib import Path

from ekglog.clients.hook_file import delete, write

# These hold a client's hook file, and stand beside its folder of skills.
_HOOK_FOLDERS = ("hooks", "plugin", "plugins", "extensions")
_MARK = "<!-- Written by `ekglog init`. Delete this line to keep your own changes. -->"
_TEXT = f"""\
---
name: ekglog-review
description: Write lessons from this project's recurring failures. Use it only when the user asks for an ekglog review.
disable-model-invocation: true
---
{_MARK}

Run `ekglog review` in the project, and follow the instructions at the head of what it prints.
"""


def skill_path(hook_file: str) -> str:
    folder = Path(hook_file).parent
    return str((folder.parent if folder.name in _HOOK_FOLDERS else folder) / "skills/ekglog-review/SKILL.md")


def install_skill(path: str) -> bool:
    """Write the skill unless the user has one of their own there, and return whether that changed anything."""
    if os.path.lexists(path) and (not _is_ours(path) or Path(path).read_bytes() == _TEXT.encode()):
        return False
    write(path, _TEXT)
    return True


def remove_skill(path: str) -> None:
    if _is_ours(path):
        delete(path, folders=2)


def _is_ours(path: str) -> bool:
    return os.path.isfile(path) and _MARK.encode() in Path(path).read_bytes()
