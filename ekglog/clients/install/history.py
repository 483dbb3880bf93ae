"""Finds a project's past sessions, and writes the command that imports them."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path

from ekglog.clients import hooked_clients
from ekglog.clients.install.git import Repository
from ekglog.clients.readers.records import read_records
from ekglog.clients.settings import ClientSettings

_MOST_PATHS_LISTED = 3


def past_sessions(client: ClientSettings, project: str, warn: Callable[[str], object] | None = None) -> list[Path]:
    """Return the client's transcripts of the project and of its worktrees. This may raise OSError.

    A file whose start cannot be read is left out, and named to `warn`.
    """
    folders = {os.path.realpath(project), *Repository(project).project_in_worktrees()}
    readable = []
    for path in sorted({path for folder in folders for path in client.past_sessions(folder)}):
        try:
            if path.suffix in (".jsonl", ".zst") and path.is_file():
                list(read_records(path, first=1))
            readable.append(path)
        except OSError as error:
            if warn:
                warn(f"{path} could not be read: {error.strerror or error}")
    return readable


def import_command(client: ClientSettings, project: str) -> str | None:
    """Return the shell command, or None if the client has no sessions of this project."""
    command = ["ekglog", "import", *(() if os.path.samefile(".", project) else ("-w", project))]
    try:
        paths = past_sessions(client, project)
    except OSError:
        return None
    # A path would give the sessions of every project that shares the file.
    is_shared = bool(paths) and hooked_clients()[client.name].format().project_events
    sources = ["--agent", client.name] if is_shared or len(paths) > _MOST_PATHS_LISTED else map(str, paths)
    return shlex.join([*command, *sources]) if paths else None
