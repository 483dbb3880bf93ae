"""Keeps track of which notices have been posted. The file holds only digests and times, and outlasts the store."""

import time
from collections.abc import Iterable
from contextlib import suppress

import orjson

from ekglog.core.documents import read_record
from ekglog.core.files import replace_file
from ekglog.core.layout import Layout
from ekglog.core.times import DAY, MINUTE
from ekglog.state.store.database import Store
from ekglog.state.trackers.notices import Notice, notices_since

# An older notice is no longer news.
_FRESH_SEC = DAY
# Writers differ in their clocks, and in the precision of their times.
_LEEWAY_SEC = MINUTE


class Posted:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        # The store that was looked at last, or None if posting has only just been switched on.
        self._generation: str | None = None
        # No notice from before this time is posted.
        self._since = 0.0
        # When it was last seen that nothing was left to post.
        self.clear_at = time.time()
        # The time of each notice that is done with, by its id.
        self._done: dict[str, float] = {}
        self.is_saved = True

    def load(self) -> None:
        """Read the file. Without a sound one, posting starts afresh."""
        match read_record(self._layout.notified, dict[str, str | float | dict[str, float]]):
            case {"store": str(store), "since": float(since), "clear_at": float(clear_at), "done": dict(done)}:
                self._generation, self._since, self.clear_at, self._done = store, since, clear_at, done

    def begin(self) -> None:
        """Make what happens from now on news to a daemon that has yet to start, unless posting has begun already."""
        self.load()
        if self._generation is None:
            self._generation = ""
            with suppress(OSError):
                self.save()

    def unposted(self, store: Store) -> list[Notice]:
        """Return the notices that are new, oldest first."""
        generation = str(store.progress["generation"])
        if generation != self._generation:
            # A rebuild under other rules can find other escalations in the same history. None of them is news.
            self._since = max(self._since, self.clear_at - _LEEWAY_SEC)
            self.add(notice for notice in notices_since(store.tables, self._since) if notice.at < self.clear_at)
            self._generation = generation
        since = max(self._since, time.time() - _FRESH_SEC)
        return [notice for notice in notices_since(store.tables, since) if notice.id not in self._done]

    def add(self, notices: Iterable[Notice]) -> None:
        self._done.update((notice.id, notice.at) for notice in notices)
        self.is_saved = False

    def save(self) -> None:
        if self._generation is not None:
            oldest = time.time() - 2 * _FRESH_SEC
            self._done = {key: at for key, at in self._done.items() if at > oldest}
            record = {"store": self._generation, "since": self._since, "clear_at": self.clear_at, "done": self._done}
            replace_file(self._layout.notified, orjson.dumps(record), self._layout.file_mode())
        self.is_saved = True
