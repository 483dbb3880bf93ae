"""Makes one exchange with the broker. A kill at any point costs at most a batch that is sent or fetched again."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from zlib import crc32

import orjson

from ekglog.core.events import Event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.state.log.append import write_lines
from ekglog.workspace.forgetting.markers import Kept, Marker, import_filter
from ekglog.workspace.link.erasing import Eraser
from ekglog.workspace.link.intake import Intake
from ekglog.workspace.link.ledger import Ledger, key_of
from ekglog.workspace.link.messages import BATCH_BYTES, ERASED, EVENTS, FORGET, KEPT, Message, Refused, Stream
from ekglog.workspace.link.settings import Link
from ekglog.workspace.link.travel import incoming

if TYPE_CHECKING:
    # It needs the extra `nats`.
    from ekglog.workspace.link.transport import Transport

_BATCHES_PER_SAVE = 16
# A message that goes after this share of max_age has expired, which allows for clocks that differ.
_EXPIRED = 0.9


class Exchange:
    def __init__(self, layout: Layout, link: Link, ledger: Ledger, transport: Transport) -> None:
        self._layout = layout
        self._link = link
        self._ledger = ledger
        self._state = ledger.state
        self._transport = transport
        self._intake = Intake(layout, link, ledger)
        self._markers = self._intake.markers
        self._max_size = BATCH_BYTES

    def run(self) -> None:
        """Apply the markers, pull, and push. A step that the broker refuses does not hold up the others."""
        stream = self._transport.stream()
        self._max_size = stream.max_size
        self._note_losses(stream)
        self._read_markers(stream)
        # Applying one marker may call for another.
        while kept := next((kept for kept in self._markers.kept.values() if not kept.applied), None):
            Eraser(self._intake).apply(kept)
        self._intake.catch_up()
        self._pull(stream)
        refusals = []
        for step in () if self._link.pull_only else (self._publish_markers, self._sweep, self._push):
            try:
                step()
            except Refused as refusal:
                refusals.append(refusal)
            self._ledger.save()
        if refusals:
            raise refusals[0]

    def _note_losses(self, stream: Stream) -> None:
        """Start again if the stream was replaced, cut back or purged, and note whether anything went unread."""
        state = self._state
        must_refill = stream.identity != state.stream or self._was_cut_back(stream)
        if must_refill:
            state.missed |= bool(state.stream)
        elif (stream.first, stream.gaps) != (state.first, state.gaps):
            must_refill = self._note_dropped(stream)
            # Reading the markers again shows which have gone, and so must be published again.
            state.markers, state.markers_read = [], 0
        if must_refill:
            self._start_again(stream.identity)
        state.first, state.last, state.gaps, state.dates = stream.first, stream.last, stream.gaps, stream.dates

    def _start_again(self, identity: str) -> None:
        self._intake.catch_up()
        self._ledger.start_stream(identity)

    def _was_cut_back(self, stream: Stream) -> bool:
        """Tell whether the stream lost its newest messages, as by a restored backup. It may have grown again since."""
        anchor = self._state.anchor
        if not anchor or stream.last < anchor:
            return bool(anchor)
        return any(found.checksum != self._state.anchor_checksum for (found,) in self._transport.read(anchor, anchor))

    def _note_dropped(self, stream: Stream) -> bool:
        """Note whether messages that no `forget` deleted went unread, and tell whether a purge took any."""
        state = self._state
        notices = self._of_kind(ERASED, stream.first, stream.last)
        explained = {*state.gaps, *(int(number) for each in notices for number in re.findall(rb"\d{1,20}", each.body))}
        # This is the newest of those that went from the stream's start, where its limits take them too.
        dropped = next((each for each in reversed(range(state.first, stream.first)) if each not in explained), 0)
        # A ledger of release 0.2 has no `first`, and knows nothing of the gaps that it has been through.
        gaps = set(stream.gaps) - explained if state.first else set()
        state.missed |= max([dropped, *gaps]) > state.pulled
        horizon = time.time() - _EXPIRED * stream.max_age
        dates = state.dates or [(state.anchor or state.pulled + 1, 0.0)]
        too_soon = any(sequence <= dropped and stored > horizon for sequence, stored in dates)
        return bool(gaps) or (too_soon and not stream.is_full)

    def _note_stored(self, message: Message) -> None:
        if message.sequence > self._state.anchor:
            self._state.anchor, self._state.anchor_checksum = message.sequence, message.checksum

    def _of_kind(self, kind: str, first: int, last: int) -> Iterator[Message]:
        return (message for (message,) in self._transport.read(first, last, f"*.{kind}", sparse=True))

    def _read_markers(self, stream: Stream) -> None:
        for message in self._of_kind(FORGET, self._state.markers_read + 1, stream.last):
            if not (marker := Marker.parse(message.body)):
                self._state.skipped += 1
                continue
            if marker.id not in self._markers.kept:
                self._markers.save(Kept(marker, self._link.project))
            if marker.id not in self._state.markers:
                self._state.markers.append(marker.id)
        self._state.markers_read = stream.last

    def _pull(self, stream: Stream) -> None:
        without_forgotten = import_filter(self._layout, endless_too=False)
        for messages in self._transport.read(max(self._state.pulled + 1, stream.first), stream.last):
            lines: dict[int, bytes] = {}
            skipped = sum(self._take(message, without_forgotten, lines) for message in messages)
            if lines:
                self._append(b"".join(lines.values()))
                # If a kill comes before the save, the next reading of the log finds these ids.
                self._ledger.hold(list(lines))
            self._state.pulled = messages[-1].sequence
            self._state.skipped += skipped
            self._note_stored(messages[-1])
            self._ledger.save()
        self._state.pulled = stream.last

    def _take(
        self, message: Message, without_forgotten: Callable[[Event], Event | None], lines: dict[int, bytes]
    ) -> int:
        """Add the message's new events to `lines` under their keys, and return how many things in it are malformed."""
        sender, kind = message.sender
        if kind not in (EVENTS, KEPT):
            return not kind
        objects, malformed = _objects(message)
        keys = [key_of(raw["id"]) if type(raw.get("id")) is str else None for raw in objects]
        held = self._ledger.held(key for key in keys if key is not None)
        for key, raw in zip(keys, objects, strict=True):
            if key in held or key in lines:
                continue
            host = raw.get("host") if kind == KEPT else sender
            if (
                key is None
                or type(host) is not str
                or not (line := incoming(raw, host=host, project=self._link.project))
            ):
                malformed += 1
            elif event := without_forgotten(orjson.loads(line)):
                # The sum is a copy that has none of the spare room of orjson's own buffer.
                lines[key] = orjson.dumps(event) + b"\n"
        return malformed

    def _append(self, lines: bytes) -> None:
        write_lines(self._layout, lines)
        # The position must not reach the disk before the lines do.
        with open(self._layout.log, "rb") as log:
            os.fsync(log)

    def _publish(self, kind: str, body: bytes) -> Message:
        state, message = self._state, self._transport.publish(kind, body)
        if message.sequence <= state.anchor:
            self._start_again(state.stream)
            raise Refused("the stream lost messages just now; the next exchange refills it")
        # With nothing in between, there is no need to fetch it back.
        if state.pulled == message.sequence - 1:
            state.pulled = message.sequence
        state.last = message.sequence
        self._note_stored(message)
        return message

    def _push(self) -> None:
        """Send the outbox. An event that is too large for any message waits there, and holds up no other."""
        serial = largest = 0
        while batch := self._ledger.next_batch(serial):
            serial, lines = batch[0], batch[1].splitlines(keepends=True)
            for body in _batches((line for line in lines if len(line) <= self._max_size), self._max_size):
                self._publish(EVENTS, body)
            too_large = [line for line in lines if len(line) > self._max_size]
            self._ledger.acknowledge(serial, too_large)
            largest = max([largest, *map(len, too_large)])
            if serial % _BATCHES_PER_SAVE == 0:
                self._ledger.save()
        if largest:
            raise Refused(f"an event needs {largest} bytes; raise the broker's max_msg_size or max_payload")

    def _publish_markers(self) -> None:
        """Publish the markers that the stream lacks, whoever made them."""
        for id, kept in self._markers.kept.items():
            if kept.project == self._link.project and id not in self._state.markers:
                # A stream that lacks the marker may hold what it selects, as when a backup has been restored.
                if kept.sweep != "all":
                    kept.sweep = "all"
                    self._markers.save(kept)
                self._publish(FORGET, kept.marker.body())
                self._state.markers.append(id)

    def _sweep(self) -> None:
        """Delete each message that holds something forgotten, after putting back the rest of its events."""
        due = [kept for kept in self._markers.kept.values() if kept.sweep and kept.project == self._link.project]
        if not due:
            return
        pattern = ">" if any(kept.sweep == "all" for kept in due) else f"{self._link.host}.*"
        for messages in self._transport.read(1, self._transport.stream().last, pattern):
            if doomed := {each: rest for each in messages if (rest := self._survivors(each)) is not None}:
                self._replace(doomed)
            self._ledger.save()
        for kept in due:
            kept.sweep = None
            self._markers.save(kept)

    def _survivors(self, message: Message) -> list[Event] | None:
        """Return what is to be kept of a message's events, or None if that is all of it."""
        sender, kind = message.sender
        objects = _objects(message)[0] if kind in (EVENTS, KEPT) else []
        events: list[Any] = [raw if kind == KEPT else {**raw, "host": sender} for raw in objects]
        survivors = [kept for event in events if (kept := self._markers.filter(event)) is not None]
        return None if survivors == events else survivors

    def _replace(self, doomed: dict[Message, list[Event]]) -> None:
        sequences = [message.sequence for message in doomed]
        put_back = [sequences[0], crc32(b"".join(message.body for message in doomed))]
        # A delete that is refused would otherwise add the survivors to the stream at every attempt.
        if self._state.put_back != put_back:
            for message, survivors in doomed.items():
                lines = (orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE) for event in survivors)
                for body in _batches(lines, self._max_size):
                    self._publish(EVENTS if message.sender == (self._link.host, EVENTS) else KEPT, body)
            # Without this notice, other hosts take the deletions for a purge, which is safe but wasteful.
            with suppress(Refused):
                self._transport.publish(ERASED, orjson.dumps(sequences))
            self._state.put_back = put_back
        for sequence in sequences:
            self._transport.delete(sequence)


def _objects(message: Message) -> tuple[list[dict[str, Any]], int]:
    """Return the objects of a batch, and how many of its lines are malformed."""
    objects, malformed = [], 0
    for line in message.body.removesuffix(b"\n").split(b"\n"):
        found, cause = decode_line(line)
        objects += found
        malformed += bool(cause or not found)
    return objects, malformed


def _batches(lines: Iterable[bytes], max_size: int) -> Iterator[bytes]:
    body = bytearray()
    for line in lines:
        if body and (len(body) >= BATCH_BYTES or len(body) + len(line) > max_size):
            yield bytes(body)
            body.clear()
        body += line
    if body:
        yield bytes(body)
