"""Deletes the files that are derived from the log. They hold its text in changed forms, so they cannot be edited."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from glob import escape, glob

from ekglog.core.files import is_plain_file, remove
from ekglog.core.layout import LOG_NAME, Layout
from ekglog.core.system import locked
from ekglog.state.store.database import delete_store
from ekglog.state.store.ownership import is_foreign
from ekglog.workspace.publish.turns import take_turn

_PUBLISHED = ("advice.json", "advice.md", "insights.json", "insights.md", "knowledge.json", "report.html")
_OTHERS = ("imported.cache", "last-brief*", "hook-faults.log", "daemon.log.*", ".*.tmp", "templates/.*.tmp")
_DRAFTS = (".ekg-snapshot.json.tmp", f".{LOG_NAME}*.tmp", ".????-??-??.md.tmp", "../.MEMORY.md.tmp")
PATIENCE_SEC = 60


@contextmanager
def holding(layout: Layout, *locks: str) -> Iterator[None]:
    """Hold the locks, which are taken in the order given."""
    with ExitStack() as held:
        for path in locks:
            held.enter_context(locked(path, layout.file_mode(), PATIENCE_SEC))
        yield


def writers_locks(layout: Layout) -> list[str]:
    """Return the locks of all that derives files from the log. A publisher takes its own before the fold's."""
    folds = sorted({layout.fold_lock, *_matching(layout.derived, "state*.lock")})
    return [layout.knowledge_lock, layout.insights_lock, layout.publish_lock, layout.own("templates.lock"), *folds]


def delete_derived(layout: Layout) -> None:
    """Delete the derived files. A process that has a store open finds it gone, and starts a new one."""
    take_turn(layout.knowledge_lock)
    take_turn(layout.insights_lock)
    stores = {path.rpartition(".db")[0] + ".db" for path in _matching(layout.derived, "state*.db*")}
    for store in stores:
        if not is_foreign(store):
            delete_store(os.path.realpath(store))
    remove(layout.snapshot, *_matching(layout.derived, *_PUBLISHED, *_OTHERS))
    remove(*_matching(layout.memory, *_DRAFTS))
    # A daemon keeps its log open.
    if is_plain_file(layout.daemon_log):
        os.truncate(layout.daemon_log, 0)


def _matching(folder: str, *patterns: str) -> list[str]:
    return [path for pattern in patterns for path in glob(f"{escape(folder)}/{pattern}")]
