"""Finds a project's past sessions in a client's own folder, and words the command that imports them."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
from pathlib import Path

from ekglog.base.files import read_text
from ekglog.install.clients import Client

_MOST_FILES_LISTED = 3


def import_command(client: Client, project: str) -> str | None:
    home, real = Path(client.user_folder()), os.path.realpath(project)
    command = ["ekglog", "import", *(() if os.path.samefile(".", project) else ("-w", project))]
    try:
        paths = {"claude-code": _claude_code, "codex": _codex, "gemini-cli": _gemini}[client.name](home, real)
    except OSError:
        return None
    if client.name == "codex" and len(paths) > _MOST_FILES_LISTED:
        # Codex files all projects' sessions together, by date.
        cwd = '"cwd":' + json.dumps(real, ensure_ascii=False)
        search = ["grep", "-rlF", "--null", "-e", cwd, "-e", f"{cwd[:-1]}/", str(home / "sessions")]
        return f"{shlex.join(search)} | xargs -0 {shlex.join(command)}"
    return shlex.join([*command, *map(str, sorted(paths))]) if paths else None


def _claude_code(home: Path, project: str) -> list[Path]:
    folder = home / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", project)
    return [folder] if any(folder.glob("*.jsonl")) else []


def _codex(home: Path, project: str) -> list[Path]:
    return [path for path in (home / "sessions").rglob("rollout-*.jsonl") if _started_in(path, project)]


def _started_in(rollout: Path, project: str) -> bool:
    try:
        with rollout.open("rb") as file:
            return Path(json.loads(file.readline(1 << 20))["payload"]["cwd"]).is_relative_to(project)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _gemini(home: Path, project: str) -> list[Path]:
    # Older versions name the folder by this digest, and leave no marker in it.
    digest = hashlib.sha256(os.fsencode(project)).hexdigest()
    return [
        chats
        for chats in home.glob("tmp/*/chats")
        if (chats.parent.name == digest or read_text(str(chats.parent / ".project_root")).strip() == project)
        and any(chats.glob("session-*"))
    ]
