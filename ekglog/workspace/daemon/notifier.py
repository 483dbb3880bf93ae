"""Posts new notices to a webhook. A thread does the sending, so a slow webhook never delays advice.

Nothing is queued: each attempt reads the store afresh, so what has been forgotten meanwhile is not sent.
"""

import logging
import os
import threading
import time
from contextlib import suppress

from ekglog.core.times import HOUR, MINUTE
from ekglog.state.fold.engine import Engine
from ekglog.state.fold.follower import Progress
from ekglog.state.store.database import Store
from ekglog.state.trackers.notices import Notice, fingerprint
from ekglog.workspace.daemon.message import render_message
from ekglog.workspace.daemon.posted import Posted
from ekglog.workspace.daemon.webhook import Failure, checked_url, post

# The pause after an attempt starts at a second, and doubles with each other attempt within this time.
_STORM_SEC = 30 * MINUTE
_LONGEST_PAUSE_SEC = 5 * MINUTE
_LONGEST_STATED_WAIT_SEC = HOUR
_CLOSING_SEC = 5.0

log = logging.getLogger("ekglog")


class Notifier:
    def __init__(self, engine: Engine, url: str, wake: threading.Event) -> None:
        self.url = checked_url(url)
        # Why the latest post failed, and what happens next.
        self.error: str | None = None
        self._engine = engine
        self._wake = wake
        self._posted = Posted(engine.layout)
        # The thread of the latest attempt until it is reaped, what it sends, and how that went.
        self._attempt: threading.Thread | None = None
        self._sending: list[Notice] = []
        self._failure: Failure | None = None
        self._next_look = 0.0
        self._recent_attempts: list[float] = []
        # Only this process gives up on these, so that a restart with a corrected URL sends them.
        self._given_up: set[str] = set()
        # The state of the notices when none was left to post.
        self._idle_state: object = None
        self._is_open = False

    def poll(self, progress: Progress) -> None:
        """Take in the result of the latest attempt, and start another if one is due. It never waits for the webhook."""
        if not self._is_open:
            # Only now is the daemon's lock held, and so the last daemon done with the file.
            self._posted.load()
            self._is_open = True
        self._reap(0)
        if not self._attempt and time.monotonic() >= self._next_look:
            now = time.time()
            if notices := self._engine.read(self._news, progress=progress, must_store=True, slow_sec=0):
                self._sending, self._failure = notices, Failure("the post did not finish")
                self._attempt = threading.Thread(target=self._send, daemon=True)
                self._attempt.start()
            elif not self._given_up:
                self._posted.clear_at, self.error = now, None
        if not self._posted.is_saved:
            self._posted.save()

    def close(self) -> None:
        """Give a post that is under way a moment to finish, so that the next daemon does not repeat it."""
        self._reap(_CLOSING_SEC)
        if self._is_open and os.path.exists(self._engine.layout.notified):
            with suppress(OSError):
                self._posted.save()

    def _news(self, store: Store) -> list[Notice]:
        state = store.progress["generation"], fingerprint(store.tables)
        if state == self._idle_state:
            return []
        notices = [notice for notice in self._posted.unposted(store) if notice.id not in self._given_up]
        self._idle_state = None if notices else state
        return notices

    def _send(self) -> None:
        self._failure = post(self.url, render_message(os.path.basename(self._engine.layout.root), self._sending))
        self._wake.set()

    def _reap(self, patience: float) -> None:
        if self._attempt:
            self._attempt.join(patience)
        if not self._attempt or self._attempt.is_alive():
            return
        self._attempt, failure, now, error = None, self._failure, time.monotonic(), None
        self._recent_attempts = [*(at for at in self._recent_attempts if now - at < _STORM_SEC), now]
        pause = min(2 ** (len(self._recent_attempts) - 1), _LONGEST_PAUSE_SEC)
        if not failure:
            self._posted.add(self._sending)
        elif failure.is_lasting:
            error = f"{failure.cause}; check its URL, then stop and start the daemon to send what was refused"
            self._given_up.update(notice.id for notice in self._sending)
        else:
            error, pause = f"{failure.cause}; retrying", max(pause, min(failure.wait, _LONGEST_STATED_WAIT_SEC))
        if error and error != self.error:
            log.error("notify: %s", error)
        self.error, self._next_look = error, now + pause
