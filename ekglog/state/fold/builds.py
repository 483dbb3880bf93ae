"""Lets several builds of ekglog share a workspace. A build is a release with its fold version.

`state.db` is the usual store. A build keeps a side store, named after it, while a daemon of another build runs,
while another build keeps coming back to the usual store, or if the file there is not ekglog's.
"""

import os
import time
from contextlib import suppress

import orjson

from ekglog.core.files import append_lines, read_text, stamp
from ekglog.core.layout import Layout
from ekglog.core.system import is_locked
from ekglog.core.times import DAY
from ekglog.state.fold.route import FOLD_VERSION
from ekglog.state.store.database import delete_store
from ekglog.state.store.ownership import Ownership, ownership
from ekglog.version import __version__

BUILD = f"{__version__}-{FOLD_VERSION}"

# It lists the builds that have taken the usual store from another build, or lost it to one.
_TAKEOVERS = "state.takeovers"
_ABANDONED_SEC = 7 * DAY


def build_of(version: list[object] | None) -> str:
    """Return the build that wrote a store with this version."""
    return "-".join(map(str, version[:2])) if version else BUILD


def side_store(layout: Layout) -> str:
    return layout.own(f"state-{BUILD}.db")


def store_paths(layout: Layout) -> list[str]:
    """Return the paths of the usual store and of every build's side store."""
    names = os.listdir(layout.derived) if os.path.isdir(layout.derived) else []
    return [layout.own(name) for name in sorted(names) if name.startswith("state") and name.endswith(".db")]


def has_other_daemon(layout: Layout) -> bool:
    """Tell whether a daemon of another build is running. The daemon of release 0.1 names no build."""
    try:
        record = orjson.loads(read_text(layout.daemon_lock))
    except (orjson.JSONDecodeError, OSError):
        return False
    return isinstance(record, dict) and record.get("build") != BUILD and is_locked(layout.daemon_lock)


def other_daemon_problems(layout: Layout) -> list[str]:
    """Return what to tell the user if a daemon of another build is running."""
    remedy = "Restart it: run `ekglog daemon stop`, then `ekglog daemon start`."
    return [f"The daemon runs another version of ekglog. {remedy}"] if has_other_daemon(layout) else []


def must_leave_usual_store(layout: Layout) -> bool:
    """Tell whether to leave the usual store to the other build that has it, which would only take it back."""
    return BUILD in read_text(layout.own(_TAKEOVERS)).split() and not _is_abandoned(layout.store)


def note_takeover(layout: Layout, loser: str) -> None:
    append_lines(layout.own(_TAKEOVERS), f"{loser} {BUILD}\n".encode(), layout.file_mode())


def delete_unused_stores(layout: Layout, in_use: str) -> None:
    """Delete the side stores that this build has left, or that nothing has written for a week. Hold the fold's lock."""
    for path in store_paths(layout):
        if path not in (in_use, layout.store) and (path == side_store(layout) or _is_abandoned(path)):
            with suppress(OSError):
                if ownership(path) is Ownership.OURS:
                    delete_store(path)


def _is_abandoned(path: str) -> bool:
    # Merely opening a store makes an empty write-ahead log.
    written = [known.mtime_ns for known in (stamp(path), stamp(path + "-wal")) if known and known.size]
    return time.time() - max(written, default=0) / 1e9 > _ABANDONED_SEC
