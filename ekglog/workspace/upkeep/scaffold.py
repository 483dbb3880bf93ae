"""Makes a workspace."""

import os

from ekglog.core.errors import UnusableFile
from ekglog.core.files import append_lines, read_text, replace_file
from ekglog.core.layout import LOG_NAME, MARKER_NAME, Layout
from ekglog.state.log.spare import restore, safeguard

_HEADING = ("# Written by `ekglog init`.", "/.gitignore")
_OWN_FILES = (f"/{LOG_NAME}*", "/ekg-snapshot.json", "/.ekg-snapshot.json.tmp", "/ekg/", f"/{MARKER_NAME}")

AGENT_INSTRUCTIONS = f"""\
Before a task, and after any failure, read memory/ekg/advice.md (or run `ekglog advise`).
After each attempt, append one JSON line to memory/{LOG_NAME}, such as:
  {{"task_id":"fix-login","status":"error","log":"the error text"}}
The status is success or error. Keep the task_id the same across retries."""


def make_workspace(layout: Layout) -> None:
    """Keeps ekglog's files out of git from inside `memory/`, so that no tracked file of the project changes."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    try:
        restore(layout)
        layout.create()
        # Git reads no rules through a link, and the link may lead to any file.
        if os.path.islink(ignore_file):
            return
        listed = read_text(ignore_file).splitlines()
        wanted = _OWN_FILES if listed else (*_HEADING, *_OWN_FILES)
        if missing := [line for line in wanted if line not in listed]:
            append_lines(ignore_file, "".join(f"{line}\n" for line in missing).encode(), 0o666)
        safeguard(layout)
    except OSError as error:
        raise UnusableFile("make the workspace", error) from None


def remove_ignore_rules(layout: Layout) -> None:
    """Take ekglog's lines out of `memory/.gitignore`, and delete the file if it has no others."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    if os.path.islink(ignore_file) or not os.path.isfile(ignore_file):
        return
    with open(ignore_file, "rb") as file:
        lines = file.readlines()
    kept = [line for line in lines if line.decode(errors="replace").strip() not in _OWN_FILES]
    # The heading stays while it hides other rules, such as those for incident notes.
    if [line.decode(errors="replace").strip() for line in kept] in ([], list(_HEADING)):
        if kept != lines:
            os.unlink(ignore_file)
    elif kept != lines:
        replace_file(ignore_file, b"".join(kept), os.stat(ignore_file).st_mode & 0o777)
