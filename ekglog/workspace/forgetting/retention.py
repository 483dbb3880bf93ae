"""Applies the settings `keep_days` and `compress_parts`. When nothing is due, it reads only the log's new lines."""

import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from itertools import chain

import orjson

from ekglog.core.documents import read_record
from ekglog.core.errors import EkglogError
from ekglog.core.files import replace_file, trying_to
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import Layout
from ekglog.core.settings import Settings, load_settings
from ekglog.core.times import DAY, HOUR, LATEST
from ekglog.state.log.parts import LogMoved
from ekglog.state.log.shrink import compress, plain_dated_parts
from ekglog.state.log.tail import Position, Tail
from ekglog.workspace.forgetting.ages import Ages
from ekglog.workspace.forgetting.agreement import days_in_force, lapse
from ekglog.workspace.forgetting.derived import holding
from ekglog.workspace.forgetting.erase import finish_interrupted, forget, is_interrupted
from ekglog.workspace.forgetting.selection import Before, expiring_time, torn_fields

# An erasure costs a rebuild, so events may overstay by this share of `keep_days`, up to the longest slack.
_SLACK_SHARE = 0.05
_LONGEST_SLACK = 12 * HOUR
# A writer of events that are old already must not keep a large log rebuilding.
_SLOW_SEC = 1.0
_REST_FACTOR = 100
# This pause between two parts lets a command that waits for the rotation's lock go first.
_TURN_SEC = 0.02


@dataclass
class _Progress:
    """Holds what is known of the log between runs. Its file is safe to delete. Times are epoch seconds."""

    # How far the log has been read, and the time of the oldest event up to there that can expire.
    position: Position = field(default_factory=lambda: Position())
    oldest: float = LATEST
    # When events were last erased, and how many seconds that took.
    erased_at: float = 0.0
    took: float = 0.0


def apply_retention(layout: Layout, settings: Settings, erase: Callable[..., object] = forget) -> None:
    """Erase and compress what is due, and mend what a killed erasure left. The caller must hold no lock of ekglog's.

    After an erasure the derived files are gone, so the caller should publish next. `erase` is called as `forget` is.
    """
    if not os.path.isdir(layout.memory):
        return
    rotation = layout.own("rotate.lock")
    with trying_to("apply keep_days and compress_parts"):
        if is_interrupted(layout):
            with holding(layout, rotation):
                finish_interrupted(layout)
        lapse(layout, settings)
        if days := days_in_force(layout, settings):
            with holding(layout, layout.own("retention.lock")), suppress(LogMoved):
                _expire(layout, days * DAY, erase)
        for path in plain_dated_parts(layout.log) if settings.compress_parts else ():
            with holding(layout, rotation), suppress(FileNotFoundError):
                compress(path)
            time.sleep(_TURN_SEC)


def expired(layout: Layout, days: float) -> Before:
    """Return the selection of what is older than `days`, which must be the setting that the user is agreeing to."""
    if not (setting := load_settings(layout.settings).keep_days) or days != setting:
        raise EkglogError(
            f"keep_days is {setting:.15g} in {layout.settings}; set it to the days to keep, and give that same number"
        )
    return Before(time.time() - days * DAY)


def _expire(layout: Layout, kept: float, erase: Callable[..., object]) -> None:
    path, now = layout.own("retention.json"), time.time()
    known = replace(saved := read_record(path, _Progress))
    _read_on(layout, known)
    slack, overdue = min(kept * _SLACK_SHARE, _LONGEST_SLACK), now - kept - known.oldest
    rest = min(known.took * _REST_FACTOR, slack) if known.took > _SLOW_SEC else 0
    if overdue > 0 and abs(now - known.erased_at) >= (rest if overdue > slack else slack):
        erase(layout, Before(now - kept), by_age=True)
        known = _Progress(erased_at=now, took=time.time() - now)
    if known != saved:
        replace_file(path, orjson.dumps(known), layout.file_mode())


def _read_on(layout: Layout, known: _Progress) -> None:
    ages = Ages(layout)
    with closing(Tail(layout.log, known.position)) as tail:
        for line, seen in chain.from_iterable(map(ages.lines, tail.chunks())):
            objects, cause = decode_line(line)
            for raw in [*objects, torn_fields(line)] if cause else objects:
                if (at := expiring_time(raw, seen)) is not None:
                    known.oldest = min(known.oldest, at)
        known.position = tail.position()
