"""Reads the log's new lines into the ledger: it notes which events are held, and queues this host's own."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, suppress

import orjson

from ekglog.core.errors import UnusableFile
from ekglog.core.events import Event, RawEvent
from ekglog.core.layout import Layout
from ekglog.state.fold.batch import with_root
from ekglog.state.log.history import LogReader, events_on
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.tail import Chunk, Tail
from ekglog.workspace.forgetting.markers import Markers
from ekglog.workspace.link.ledger import Ledger, key_of
from ekglog.workspace.link.line_ids import LineIds, is_dated
from ekglog.workspace.link.masking import Mask, mask_of
from ekglog.workspace.link.settings import Link
from ekglog.workspace.link.travel import outgoing

_ATTEMPTS = 5
_CHUNKS_PER_SAVE = 16


def events_in(chunk: Chunk) -> Iterator[tuple[RawEvent, Event]]:
    return (each for line in chunk.lines or () for each in events_on(line))


class Intake:
    """Reads for one holder of the ledger. With no link, or one that only pulls, it queues nothing."""

    def __init__(self, layout: Layout, link: Link | None, ledger: Ledger) -> None:
        self.layout, self.ledger, self.markers = layout, ledger, Markers(layout)
        self._link = None if link is None or link.pull_only else link
        self._roots = [*(link.roots if link else ()), layout.root]
        self._home = os.path.expanduser("~")
        # Containers that start from one image share even the link's settings, but not the machine's name.
        self.line_ids = LineIds(ledger, f"{link.origin} {socket.gethostname()}" if link else os.urandom(16).hex())

    def catch_up(self) -> None:
        state = self.ledger.state
        for root in self._roots:
            state.roots = with_root(state.roots, root)
        form = [bool(self._link), bool(self._link and self._link.send_content)]
        if state.form not in ([], form):
            self.ledger.empty_outbox()
        state.form = form
        for _ in range(_ATTEMPTS):
            with suppress(LogMoved):
                if self._read_on():
                    return
        raise UnusableFile(f"read {self.layout.log}", "it keeps being rotated")

    def outgoing(self, event: Event, *, send_content: bool) -> Event | None:
        return outgoing(event, roots=self.ledger.state.roots, home=self._home, send_content=send_content)

    def mask(self, event: Event) -> Mask:
        return mask_of(event, self.ledger.state.roots, self._home)

    def _read_on(self) -> bool:
        """Read to the end of the log, unless it turns out to have been edited."""
        ledger, state = self.ledger, self.ledger.state
        if state.must_reread:
            self.line_ids.expect(self._digests())
            state.position, state.must_reread, state.rereading = {}, False, True
        with closing(Tail(self.layout.log, state.position)) as tail:
            if tail.edited:
                ledger.empty_outbox()
                return False
            for number, chunk in enumerate(tail.chunks(), 1):
                self._take(chunk)
                state.position = tail.position()
                if number % _CHUNKS_PER_SAVE == 0:
                    ledger.save()
            state.position, state.rereading = tail.position(), False
        ledger.save()
        return True

    def _digests(self) -> Iterator[int]:
        for chunk in LogReader(self.layout.log).new_chunks():
            for raw, event in events_in(chunk):
                if "relayed" not in event and ("id" not in event or not is_dated(event, chunk.mtime)):
                    yield self.line_ids.digest(raw)

    def _take(self, chunk: Chunk) -> None:
        keys: list[int] = []
        own: dict[int, Event] = {}
        for raw, event in events_in(chunk):
            if "relayed" not in event:
                self.line_ids.complete(event, raw, chunk.mtime)
                keys.append(key := key_of(event["id"]))
                own.setdefault(key, event)
            elif "id" in event:
                keys.append(key_of(event["id"]))
        if self._link and own:
            held = self.ledger.held(own)
            self._queue(self._link, {key: event for key, event in own.items() if not held.get(key)})
        self.ledger.hold(keys)

    def _queue(self, link: Link, events: dict[int, Event]) -> None:
        lines: list[bytes] = []
        keys: list[int] = []
        for key, event in events.items():
            kept = self.markers.filter({**event, "host": link.host})
            if kept and (sent := self.outgoing(kept, send_content=link.send_content)):
                lines.append(orjson.dumps(sent, option=orjson.OPT_APPEND_NEWLINE))
                # An id that was redacted must be known too when the event comes back.
                keys += [key] if sent["id"] == event["id"] else [key, key_of(sent["id"])]
        if lines:
            self.ledger.queue(lines, keys)
