"""Wakes the daemon when the log changes. This is only a hint: a timed poll runs whether or not events come."""

import logging
import os
import threading

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from ekglog.core.layout import LOG_NAME

# Without a filter, the daemon's own reading of the log would wake it.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    def __init__(self, folder: str, wake: threading.Event) -> None:
        self._folder = folder
        self._wake = wake
        self._observer: BaseObserver | None = None
        self._inode: int | None = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.DirDeletedEvent):
            self._inode = None
        if isinstance(event, events.EventsLostEvent) or LOG_NAME in f"{event.src_path!s} {event.dest_path!s}":
            self._wake.set()

    def keep_watching(self) -> None:
        """Watch the folder, anew if it has been removed and made again, since the old watch then reports nothing."""
        inode = os.stat(self._folder).st_ino
        if inode == self._inode:
            return
        self.stop()
        self._inode = inode
        observer = Observer()
        try:
            observer.schedule(self, self._folder, event_filter=_CHANGES)
            observer.start()
            self._observer = observer
        except OSError as error:
            logging.getLogger("ekglog").warning("no file events (%s); polling instead", error)

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join(1)
        self._observer = None
