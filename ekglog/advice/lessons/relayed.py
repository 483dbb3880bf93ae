"""The part of the fold that begins with the first relayed event, so that a workspace with no link pays nothing."""

import math
from contextlib import suppress
from itertools import islice

from ekglog.advice.lessons import hindsight, passes
from ekglog.advice.lessons.learn import follow_shell
from ekglog.advice.lessons.rows import LESSONS, MEMORY
from ekglog.core.events import as_event
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.times import DAY, parse_time
from ekglog.parse.prepare import prepare
from ekglog.parse.prepared import PreparedEvent
from ekglog.state.log.parts import rotated_parts
from ekglog.state.log.window import lines_backwards
from ekglog.state.store.database import Store

# These are read once, under the fold's lock, so they must take no more than a second or two.
_MOST_EARLIER_LINES = 20_000


def note_call(event: PreparedEvent, store: Store) -> None:
    """Take in a folded event, once the store has met a relayed one."""
    if "passes_since" not in store.progress:
        if not event.is_relayed:
            return
        passes.create_tables(store.connection)
        store.progress["passes_since"] = None
    if event.kind == "tool" and event.task:
        hindsight.note_call(event, store.tables, store.connection)


def end_batch(store: Store, layout: Layout) -> None:
    """Weigh the lessons that the batch has changed."""
    if "passes_since" not in store.progress:
        return
    since, slow = store.progress["passes_since"], store.progress["slow"]
    if since is None:
        since = store.progress["passes_since"] = _keep_earlier_passes(store, layout, slow["last"])
        for key, row in store[LESSONS].newest(shortlisted=True):
            store[LESSONS].setdefault(key, row)
    hindsight.weigh_changed(store.tables, store.connection, since)
    if slow["last"] - slow["pruned_at"] >= DAY and (before := slow["last"] - MEMORY) > since:
        passes.drop_before(store.connection, before)
        store.progress["passes_since"] = before


def _keep_earlier_passes(store: Store, layout: Layout, newest: float) -> float:
    """Keep this host's passes from before the first relayed event, and return the time from which none is lacking."""
    own = (line for line in lines_backwards(layout.log) if b'"relayed":"' not in line)
    lines = list(islice(own, _MOST_EARLIER_LINES))
    first, undated = newest, False
    folders: dict[str, str] = {}
    for line in reversed(lines):
        for event in filter(None, map(as_event, decode_line(line)[0])):
            at = parse_time(event.get("time"))
            first = min(first, at or math.inf)
            if event["kind"] != "tool":
                continue
            if at is None or at > newest:
                undated |= at is None and event["status"] == "success"
                continue
            # The fold has already rejected an event that trips a bug, and it must not block the rest here either.
            with suppress(ValueError, TypeError, LookupError, RecursionError):
                prepared = prepare(event, newest, layout.root)
                prepared.shell_folder = folders.get(prepared.task, "")
                note_call(prepared, store)
                if (folder := follow_shell(prepared, [])) is not None:
                    folders[prepared.task] = folder
    if undated:
        # The time that stood in for such a call when it was folded is not known any more.
        return newest
    return first if len(lines) == _MOST_EARLIER_LINES or rotated_parts(layout.log) else 0.0
