"""Keeps the daily notes that ekglog made out of git. Each is listed by name, so the user's own notes stay visible."""

import os
import re

from ekglog.advice.policy.notes import MARKER
from ekglog.core.files import append_lines, read_text
from ekglog.core.layout import Layout

_DAILY_NOTE = r"\d{4}-\d\d-\d\d\.md"
_OWN_LINE = rf"- {re.escape(MARKER)} .* sig=[0-9a-f]{{12}} .*"


def ignore_notes(layout: Layout, about_to_create: str | None = None) -> None:
    """List in `memory/.gitignore` the new note, and every note that holds nothing but ekglog's incidents."""
    ignore_file = os.path.join(layout.memory, ".gitignore")
    if os.path.islink(ignore_file):  # Git does not read such a file.
        return
    listed = read_text(ignore_file).splitlines()
    known = {line.removeprefix("!").removeprefix("/") for line in listed}
    unlisted = [name for name in os.listdir(layout.memory) if name not in known and re.fullmatch(_DAILY_NOTE, name)]
    names = {name for name in unlisted if _holds_only_incidents(os.path.join(layout.memory, name))}
    if about_to_create:
        names |= {os.path.basename(about_to_create)} - known
    if names:
        lines = [] if listed else ["# Written by ekglog.", "/.gitignore"]
        lines += [f"/{name}" for name in sorted(names)]
        append_lines(ignore_file, "".join(f"{line}\n" for line in lines).encode(), layout.file_mode())


def _holds_only_incidents(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK) or not os.path.getsize(path):
        return False
    with open(path, encoding="utf-8", errors="replace") as note:
        return all(re.match(_OWN_LINE, line) for line in note)
