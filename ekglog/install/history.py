"""Writes the command that imports a project's past sessions."""

from __future__ import annotations

import os
import shlex

from ekglog.clients.contract import ClientSettings


def import_command(client: ClientSettings, project: str) -> str | None:
    """Return the shell command, or None if the client has no sessions of this project."""
    command = ["ekglog", "import", *(() if os.path.samefile(".", project) else ("-w", project))]
    try:
        paths, search = client.past_sessions(os.path.realpath(project))
    except OSError:
        return None
    if search:
        return f"{shlex.join(search)} | xargs -0 {shlex.join(command)}"
    return shlex.join([*command, *map(str, sorted(paths))]) if paths else None
