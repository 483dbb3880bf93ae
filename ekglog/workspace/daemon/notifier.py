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
from ekglog.workspace.daemon.webhook import Failure, post
from ekglog.workspace.daemon.webhook_url import checked_url

# The pause after a post starts at a second, and doubles with each other post within this time.
_STORM_SEC = 30 * MINUTE
_LONGEST_PAUSE_SEC = 5 * MINUTE
_LONGEST_STATED_WAIT_SEC = HOUR
_CLOSING_SEC = 5.0

log = logging.getLogger("ekglog")


class _Attempt(threading.Thread):
    def __init__(self, url: str, body: bytes, notices: list[Notice], wake: threading.Event) -> None:
        super().__init__(daemon=True)
        self._url, self._body, self._wake = url, body, wake
        self.notices = notices
        self.failure: Failure | None = Failure("the post did not finish")

    def run(self) -> None:
        self.failure = post(self._url, self._body)
        self._wake.set()


class Notifier:
    def __init__(self, engine: Engine, url: str, wake: threading.Event) -> None:
        self.url = checked_url(url)
        # Why the latest post failed, and what happens next.
        self.error: str | None = None
        self._engine = engine
        self._wake = wake
        self._posted = Posted(engine.layout)
        self._attempt: _Attempt | None = None
        self._next_look = 0.0
        self._failures = 0
        self._recent_posts: list[float] = []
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
                body = render_message(os.path.basename(self._engine.layout.root), notices)
                self._attempt = _Attempt(self.url, body, notices, self._wake)
                self._attempt.start()
            elif not self._given_up:
                self._posted.clear_at = now
                self.error, self._failures = None, 0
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

    def _reap(self, patience: float) -> None:
        if not (attempt := self._attempt):
            return
        attempt.join(patience)
        if attempt.is_alive():
            return
        self._attempt, failure, now = None, attempt.failure, time.monotonic()
        if failure and not failure.is_lasting:
            error: str | None = f"{failure.cause}; retrying"
            self._failures += 1
            self._next_look = now + max(_pause(self._failures), min(failure.wait, _LONGEST_STATED_WAIT_SEC))
        else:
            if failure:
                error = f"{failure.cause}; check its URL, then stop and start the daemon to send what was refused"
                self._given_up.update(notice.id for notice in attempt.notices)
            else:
                error = None
                self._posted.add(attempt.notices)
            self._failures = 0
            self._recent_posts = [*(at for at in self._recent_posts if now - at < _STORM_SEC), now]
            self._next_look = now + _pause(len(self._recent_posts))
        if error and error != self.error:
            log.error("notify: %s", error)
        self.error = error


def _pause(times: int) -> float:
    return min(2.0 ** min(times - 1, 20), _LONGEST_PAUSE_SEC)
