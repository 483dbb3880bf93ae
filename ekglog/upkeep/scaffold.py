"""Makes a workspace."""

from __future__ import annotations

import os

from ekglog.base.errors import UnusableFile
from ekglog.base.files import append_lines, read_text
from ekglog.base.layout import LOG_NAME, Layout

_OWN_FILES = (f"/{LOG_NAME}*", "/ekg-snapshot.json", "/.ekg-snapshot.json.tmp", "/ekg/")

AGENT_INSTRUCTIONS = f"""\
Before a task, and after any failure, read memory/ekg/advice.md (or run `ekglog advise`).
After each attempt, append one JSON line to memory/{LOG_NAME}, such as:
  {{"task_id":"fix-login","status":"error","log":"the error text"}}
The status is success or error. Keep the task_id the same across retries."""


def make_workspace(layout: Layout) -> None:
    """Keeps ekglog's files out of git from inside `memory/`, so that no tracked file of the project changes."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    try:
        layout.create()
        listed = read_text(ignore_file).splitlines()
        wanted = _OWN_FILES if listed else ("# Written by `ekglog init`.", "/.gitignore", *_OWN_FILES)
        if missing := [line for line in wanted if line not in listed]:
            append_lines(ignore_file, "".join(f"{line}\n" for line in missing).encode(), 0o666)
    except OSError as error:
        raise UnusableFile("make the workspace", error) from None
