"""Appends pending incidents to the user's notes, once each, however many processes try."""

import os
import re
import time
from contextlib import suppress

from ekglog.advice.policy.notes import MARKER, incidents_in, note_paths
from ekglog.advice.policy.reasons import REPEATED
from ekglog.core.errors import UnusableFile
from ekglog.core.files import append_lines, trying_to
from ekglog.core.layout import Layout
from ekglog.core.redact.outgoing import outgoing
from ekglog.core.settings import Settings
from ekglog.core.text import code_span, mask_addresses, one_line
from ekglog.core.times import DAY, format_time
from ekglog.state.fold.follower import Follower
from ekglog.state.log.spare import safeguard
from ekglog.state.trackers.incidents import QUIET_PERIOD, PendingIncident, has_pending, take_pending
from ekglog.workspace.publish.ignoring import ignore_notes

_AT_ONCE = 2000
# A space after these keeps the text from becoming a link or a tag, even for a reader that knows no code spans.
_OPENS_MARKUP = r"(?i)\](?=\()|!(?=\[)|<(?=!--|https?:|(?:a|img|script|iframe|svg|style|link|object|embed|meta)\b)"


def write_incidents(follower: Follower, settings: Settings) -> None:
    """Write the pending incidents. If the notes cannot be written, they stay pending and `status` says so."""
    store = follower.store
    with suppress(UnusableFile):
        while True:
            with store.reading():
                if not has_pending(store.tables):
                    return
            with follower.lock(), store.writing():
                _append_new(follower.layout, settings, take_pending(store.tables, _AT_ONCE))


def _append_new(layout: Layout, settings: Settings, pending: list[PendingIncident]) -> None:
    now = time.time()
    recent = [incident for incident in pending if settings.write_incidents and now - incident.at < DAY]
    long_term, *daily = note_paths(layout, now)
    for paths in (daily, [long_term]) if settings.incidents_in_memory_md else (daily,):
        noted: dict[str | None, list[float]] = {}
        for known in incidents_in(paths) if recent else ():
            noted.setdefault(known.signature_id, []).append(known.at or 0)
        lines = [
            f"- {MARKER} {_fields(incident)}\n"
            for incident in recent
            if all(abs(int(incident.at) - at) >= QUIET_PERIOD for at in noted.get(incident.signature_id, ()))
        ]
        if lines:
            with trying_to("write an incident"):
                if paths is daily:
                    ignore_notes(layout, about_to_create=None if os.path.lexists(paths[0]) else paths[0])
                append_lines(paths[0], "".join(lines).encode(), layout.file_mode())
                safeguard(layout)


def _fields(incident: PendingIncident) -> str:
    errsig, task = (
        re.sub(_OPENS_MARKUP, r"\g<0> ", one_line(outgoing(mask_addresses(text), is_name=is_name), 241))
        for text, is_name in ((incident.classic, False), (incident.task, True))
    )
    # ClawGo looks for the signature anywhere in the note, so it may stand in a code span but must not be escaped.
    errsig, task = code_span(errsig), task if re.fullmatch(r"[\w.:/-]+", task) else code_span(task)
    return (
        f"errsig={errsig} task={task} sig={incident.signature_id} "
        f"reason={';'.join(REPEATED)} time={format_time(int(incident.at))}"
    )
