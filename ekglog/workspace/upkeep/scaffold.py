"""Makes a workspace."""

import os

from ekglog.core.files import is_plain_file, rewrite, trying_to
from ekglog.core.layout import LOG_NAME, MARKER_NAME, Layout
from ekglog.state.log.spare import IGNORE_HEADING, add_ignore_rules, restore, safeguard

_OWN_FILES = (f"/{LOG_NAME}*", "/ekg-snapshot.json", "/.ekg-snapshot.json.tmp", "/ekg/", f"/{MARKER_NAME}")

AGENT_INSTRUCTIONS = f"""\
Before a task, and after any failure, read memory/ekg/advice.md (or run `ekglog advise`).
After each attempt, append one JSON line to memory/{LOG_NAME}, such as:
  {{"task_id":"fix-login","status":"error","log":"the error text"}}
The status is success or error. Keep the task_id the same across retries."""


def make_workspace(layout: Layout) -> None:
    """Make the workspace. Its files are kept out of git from inside `memory/`, so that no tracked file changes."""
    with trying_to("make the workspace"):
        restore(layout)
        layout.create()
        if add_ignore_rules(layout, _OWN_FILES):
            safeguard(layout)


def remove_ignore_rules(layout: Layout) -> None:
    """Take ekglog's lines out of `memory/.gitignore`, and delete the file if it has no others."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    if not is_plain_file(ignore_file):
        return
    with open(ignore_file, "rb") as file:
        lines = file.readlines()
    kept = [line for line in lines if line.decode(errors="replace").strip() not in _OWN_FILES]
    if kept == lines:
        return
    # The heading stays while it hides other rules, such as those for incident notes.
    if [line.decode(errors="replace").strip() for line in kept] in ([], list(IGNORE_HEADING)):
        os.unlink(ignore_file)
    else:
        rewrite(ignore_file, b"".join(kept))
