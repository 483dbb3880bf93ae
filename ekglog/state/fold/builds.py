"""Lets several builds of ekglog share a workspace. Each fold version has a store of its own, named after it."""

import os
import sqlite3
import time
from contextlib import suppress
from typing import Any

from ekglog.core.documents import read_record
from ekglog.core.layout import Layout, last_written
from ekglog.core.system import is_locked
from ekglog.core.times import DAY
from ekglog.state.store.database import delete_store
from ekglog.state.store.ownership import is_foreign
from ekglog.version import FOLD_VERSION, __version__

BUILD = f"{__version__}-{FOLD_VERSION}"

_ABANDONED_SEC = 7 * DAY


def daemon_record(layout: Layout) -> dict[str, Any] | None:
    """Return what the daemon has written into its lock file: empty if nothing yet, None if none is running."""
    return read_record(layout.daemon_lock, dict[str, Any]) if is_locked(layout.daemon_lock) else None


def other_daemon_problems(layout: Layout) -> list[str]:
    """Return what to tell the user if a daemon of another build is running."""
    if not (record := daemon_record(layout)) or record.get("build") == BUILD:
        return []
    remedy = "Restart it: run `ekglog daemon stop`, then `ekglog daemon start`."
    return [f"The daemon runs another version of ekglog. {remedy}"]


def delete_stale_stores(layout: Layout) -> None:
    """Delete the stores of other fold versions that nothing has written for a week. Hold the fold's lock."""
    for path in layout.other_stores():
        with suppress(OSError, sqlite3.Error):
            if time.time() - last_written(path) > _ABANDONED_SEC and not is_foreign(path):
                delete_store(os.path.realpath(path))
                delete_store(path)
