"""Finds what an erasure concerns in this host's log, where its own events differ from the copies that others hold.

An event travels with an id and a time that its line may lack, with its paths masked, and without some of its fields.
Whichever of the two forms a selection names, both must go. Each search reads the log once, and needs an intake that has
caught up.
"""

import re
import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from ekglog.core.errors import EkglogError
from ekglog.core.events import Event, RawEvent
from ekglog.core.json_lines import decode_line
from ekglog.core.times import DAY, believed_time, format_time, parse_time
from ekglog.state.log.history import LogReader, events_on
from ekglog.workspace.forgetting.ages import Ages
from ekglog.workspace.forgetting.blanking import SHORTEST, Blanker, folded
from ekglog.workspace.forgetting.markers import Marker
from ekglog.workspace.forgetting.selection import Before, Named
from ekglog.workspace.forgetting.tombstones import strings_in
from ekglog.workspace.link.intake import Intake
from ekglog.workspace.link.line_ids import LineIds
from ekglog.workspace.link.masking import Mask, Piece
from ekglog.workspace.link.travel import SET_ON_ARRIVAL


@dataclass
class Events:
    """Says what a selection of whole events concerns."""

    # Whether it selects any event as the log holds it.
    is_in_log: bool = False
    # The digests of this host's lines that it selects only in the form in which they travel.
    digests: set[int] = field(default_factory=set)
    # The ids of this host's events that it selects only as the log holds them.
    own_ids: list[str] = field(default_factory=list)
    # The ids of other hosts' selected events that arrived within a day, whose time may have been set back on arrival.
    recent_ids: list[str] = field(default_factory=list)
    # The time of the newest selected event that can be believed.
    latest: float = 0.0


@dataclass
class Texts:
    """Says what a marker's texts concern. Each is held under its folded form."""

    # The text that was typed, if this host has come to know it.
    typed: Blanker | None = None
    # The texts to blank in this log.
    here: dict[str, Blanker] = field(default_factory=dict)
    # How the typed text was spelt when it left this host.
    masked: dict[str, Blanker] = field(default_factory=dict)


class Lines(NamedTuple):
    """Selects this host's lines by their digests."""

    line_ids: LineIds
    digests: set[int]

    def selects(self, raw: Mapping[str, Any], mtime: float) -> bool:
        return self.line_ids.digest(dict(raw)) in self.digests


def find_events(intake: Intake, selection: Named | Before | Marker) -> Events:
    found, now, ages = Events(), time.time(), Ages(intake.layout)
    given: set[int] = set()
    # A line that has no time is selected by its name alone, and so needs no id if the name travels.
    is_named = selection.covers if isinstance(selection, Marker) else selection.selects

    def note_own(raw: RawEvent, copies: list[Event], *, is_selected: bool) -> None:
        sent = [each for copy in copies if (each := intake.outgoing(copy, send_content=not is_selected))]
        if is_selected:
            found.own_ids += [
                each["id"] for each in sent if not (is_named(each, now) and is_named(_arrived(each), now))
            ]
        elif sent and all(selection.selects(each, now) for each in sent):
            found.digests.add(intake.line_ids.digest(raw))
        else:
            return
        found.latest = max(found.latest, _newest(copies, now))

    def note_relayed(event: Event) -> None:
        found.latest = max(found.latest, at := _newest([event], now))
        # What is selected only by a field that is set on arrival, such as `host`, stays in its own host's log.
        as_sent = {key: value for key, value in event.items() if key not in SET_ON_ARRIVAL}
        if at > now - DAY and "id" in event and is_named(as_sent, now):
            found.recent_ids.append(event["id"])

    for chunk in LogReader(intake.layout.log).new_chunks():
        for line, seen in ages.lines(chunk):
            for raw, event in events_on(line):
                is_selected = selection.selects(raw, seen)
                found.is_in_log |= is_selected
                if "relayed" not in event:
                    note_own(raw, intake.line_ids.recall(event, raw, chunk.mtime, given), is_selected=is_selected)
                elif is_selected:
                    note_relayed(event)
    return found


def find_texts(intake: Intake, marker: Marker, typed: Blanker | None = None) -> Texts:
    """Find the marker's texts by their hashes, unless the caller knows its only one, and their other spellings."""
    found = Texts(typed)
    hashed = {folded(typed.text)} if typed else set()
    if typed:
        # Another host may have sent it, whatever this log holds.
        _note(found.masked, _respelled(intake.mask({}).pieces(typed.text), typed.text))
    for line in (line for chunk in LogReader(intake.layout.log).new_chunks() for line in chunk.lines or ()):
        if len(hashed) < len(marker.stored.texts):
            objects, cause = decode_line(line)
            for text in set(marker.texts_in([objects, line.decode(errors="replace") if cause else ""])):
                hashed.add(text)
                _note(found.here, [text])
                found.typed = found.typed or _typed(marker, text)
        for _, event in events_on(line):
            if "relayed" not in event:
                _trace(intake.mask(event), marker, event, found)
    return found


def _trace(mask: Mask, marker: Marker, event: Event, found: Texts) -> None:
    """Note how the typed text is spelt on the other side of the mask, whichever side it stands on."""
    fields: RawEvent = {key: value for key, value in event.items() if key != "checkout"}
    for written in strings_in(fields) if mask.may_change(fields) else ():
        if (masked := mask.text(written)) == written:
            continue
        for text in () if found.typed else marker.texts_in(masked):
            found.typed = found.typed or _typed(marker, text)
        if found.typed and any(folded(found.typed.text) in folded(each) for each in (written, masked)):
            pieces = mask.pieces(written)
            _note(found.masked, _respelled(pieces, found.typed.text))
            _note(found.here, _respelled([(new, old) for old, new in pieces], found.typed.text))


def _arrived(sent: Event) -> Event:
    """Return the event with its time spelt as other hosts store it."""
    return {**sent, "time": format_time(parse_time(sent["time"]) or 0)}


def _newest(events: list[Event], now: float) -> float:
    return max((believed_time(event.get("time"), now) or 0 for event in events), default=0)


def _typed(marker: Marker, text: str) -> Blanker | None:
    """Return the text if it is the one that was typed. Its masked spellings may stand for other people's paths too."""
    with suppress(EkglogError):
        return Blanker(text) if marker.is_first_text(text) else None
    return None


def _note(blankers: dict[str, Blanker], texts: Iterable[str]) -> None:
    for text in texts:
        with suppress(EkglogError):
            if folded(text.strip()) not in blankers:
                blankers[folded(text.strip())] = Blanker(text)


def _respelled(pieces: list[Piece], text: str) -> Iterator[str]:
    """Yield what each occurrence of the text among the first halves of the pieces is among the second halves.

    One that is little more than a masked part is passed over, since every host's paths would match it.
    """
    ends = list(accumulate(len(old) for old, _ in pieces))
    for found in re.finditer(re.escape(folded(text)), folded("".join(old for old, _ in pieces))):
        covered = pieces[bisect_right(ends, found.start()) : bisect_left(ends, found.end()) + 1]
        if SHORTEST <= sum(old == new for old, new in covered) < len(covered):
            yield "".join(new for _, new in covered)
