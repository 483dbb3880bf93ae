"""Gathers the evidence of where a workspace's history came from. `trust` decides what follows from it."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson

from ekglog.core.layout import LOG_NAME, Layout
from ekglog.core.tracked import run_git

# These entries of git's reflog make a commit. The others, such as a clone or a pull, only move to one.
_MADE_HERE = r"(?m)^(\w+) (?:commit|revert|(?:rebase|pull)[^:]*\((?:pick|reword|edit|squash|fixup|continue)\))"


def log_files(layout: Layout) -> list[os.stat_result]:
    """Return the status of the live log and of each rotated part."""
    try:
        with os.scandir(layout.memory) as entries:
            return [entry.stat(follow_symlinks=False) for entry in entries if entry.name.startswith(LOG_NAME)]
    except OSError:
        return []


def stored_progress(path: str) -> dict[str, Any]:
    """Return the row that says how far a store of any version has come, or an empty one if it cannot be read."""
    # A reader that is not told that the store is immutable makes a journal beside it.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True)) as store:
            *_, stored = store.execute("SELECT * FROM meta").fetchone()
        return dict(orjson.loads(stored))
    except (sqlite3.Error, ValueError, TypeError):
        return {}


def was_read_in_place(layout: Layout) -> bool:
    """Tell whether the store, or the one before an upgrade, was built from these very files.

    It notes their inodes, which no archive keeps. One that was built before the first event knows only its folder.
    """
    stores = filter(os.path.isfile, (layout.store, *layout.other_stores()[-1:]))
    return any(_names_these_files(stored_progress(path), layout) for path in stores)


def _names_these_files(progress: dict[str, Any], layout: Layout) -> bool:
    try:
        inodes = [cursor["inode"] for cursor in progress["position"]["cursors"]]
    except (LookupError, TypeError):
        return False
    if not inodes:
        # Release 0.1 kept the folder in the version.
        folders = progress.get("roots") or progress.get("version")
        return isinstance(folders, list) and layout.root in folders[:3]
    # Only the newest count, so that a shipped store cannot list a million guesses.
    return any(file.st_ino in inodes[-2:] for file in log_files(layout))


def was_unpacked(layout: Layout) -> bool:
    """Tell whether every file of the log has been dated back to a whole second, as `unzip` and `tar` do."""
    return all(file.st_mtime.is_integer() and file.st_mtime < file.st_ctime for file in log_files(layout))


def was_committed_here(layout: Layout, names: list[str]) -> bool:
    """Tell whether every commit of these tracked files was made in this repository, and not cloned or pulled."""
    paths = [f":(literal){os.path.relpath(name, 'memory')}" for name in names]
    commits = run_git(layout.memory, "rev-list", "--all", "--full-history", "--no-merges", "--", *paths)
    reflog = run_git(layout.memory, "log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs")
    return commits is not None and set(commits.split()) <= set(re.findall(_MADE_HERE, reflog or ""))
