"""Finds optimizations: calls and time that bought nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ekglog.base.text import count, quoted
from ekglog.base.times import format_span
from ekglog.calls.outcome import is_polling
from ekglog.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.insights.history import Session
from ekglog.trackers.call_pages import RecordedCall
from ekglog.trackers.sessions import SLOW_MS

_LONG_RUN = 5
_FEWEST_WASTED_CALLS = 5
_LEAST_WASTED_MS = 30_000
_CHANGES_NOTHING = ("read", "search", "inspect", "web")


@dataclass
class _Waste:
    times: int = 0
    calls: int = 0
    duration_ms: float = 0.0
    sessions: Counter[str] = field(default_factory=Counter)
    targets: Counter[str] = field(default_factory=Counter)

    def add(self, session: Session, calls: list[RecordedCall]) -> None:
        self.times += 1
        self.calls += len(calls)
        self.duration_ms += sum(call.duration_ms or 0 for call in calls)
        self.sessions[session.name] += len(calls)
        self.targets.update(call.target for call in calls if call.target)

    def insight(self, about: str, title: str, description: str, share: float, sequence: list[str]) -> Insight:
        evidence = {
            "occurrences": self.times,
            "wasted_calls": self.calls,
            "wasted_ms": round(self.duration_ms),
            "sessions": len(self.sessions),
            "share": round(share, 4),
            "examples": [name for name, _ in self.sessions.most_common(EXAMPLES)],
        }
        return Insight(
            id=insight_id("waste", about),
            type="optimization",
            title=title,
            description=description,
            impact=impact_of(share),
            sequence=sequence,
            evidence=evidence,
        )

    def where(self) -> str:
        return count(len(self.sessions), "session")


def waste(sessions: list[Session]) -> Iterator[Insight]:
    runs, rereads = _Waste(), _Waste()
    reruns: dict[str, _Waste] = {}
    readers: Counter[str] = Counter()
    for session in sessions:
        for run in (run for stream in session.streams() for run in _runs_of_reads(stream)):
            runs.add(session, run[1:])
            readers[run[0].name] += 1
        for call in _unchanged_repeats(session.calls):
            (rereads if call.kind == "read" else reruns.setdefault(call.target, _Waste())).add(session, [call])
    calls = sum(len(session.calls) for session in sessions)
    if runs.calls >= _FEWEST_WASTED_CALLS:
        description = (
            f"{count(runs.times, 'run')} of {_LONG_RUN} or more reads, in {runs.where()}, took "
            f"{runs.calls} more turns than asking for them at once. Read in parallel, or search first."
        )
        sequence = [readers.most_common(1)[0][0]] * 3
        yield runs.insight("reads", "Files are read one at a time", description, runs.calls / calls, sequence)
    if rereads.calls >= _FEWEST_WASTED_CALLS:
        worst = "".join(f", {n} of them of {quoted(name, 80)}" for name, n in rereads.targets.most_common(1) if n > 1)
        description = (
            f"{rereads.calls} reads in {rereads.where()} repeated an earlier one with nothing changed between{worst}. "
            "Use what was read before."
        )
        yield rereads.insight("rereads", "Unchanged files are read again", description, rereads.calls / calls, [])
    total_ms = sum(call.duration_ms or 0 for session in sessions for call in session.calls) if reruns else 0
    for command, rerun in reruns.items():
        if rerun.duration_ms >= _LEAST_WASTED_MS and rerun.calls > 1:
            title = f"{quoted(command, 80)} is run again with nothing changed"
            description = (
                f"{rerun.calls} repeats in {rerun.where()} took "
                f"{format_span(rerun.duration_ms / 1000)}. Keep its output, and run it only after a change."
            )
            yield rerun.insight(command, title, description, rerun.duration_ms / total_ms, [])


def _runs_of_reads(stream: list[RecordedCall]) -> Iterator[list[RecordedCall]]:
    """Yield the runs over several files, with one read for each turn: the reads of a parallel batch cost one."""
    for is_read, group in groupby(
        stream, key=lambda call: call.kind == "read" and ":" not in call.name and not call.failed
    ):
        if is_read and len(reads := list(group)) >= _LONG_RUN:
            turns = list({call.batch or number: call for number, call in enumerate(reads)}.values())
            if len({call.target or number for number, call in enumerate(turns)}) >= _LONG_RUN:
                yield turns


def _unchanged_repeats(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
    """Yield the reads and slow commands that a task had made, with the same result, since the last possible change."""
    seen: set[tuple[str, int]] = set()
    files: dict[str, set[tuple[str, int]]] = {}
    for call in calls:
        if call.after_break:
            seen.clear()
            files.clear()
        key = call.task, call.result_hash
        is_file_read = call.kind == "read" and call.target and ":" not in call.name
        if is_file_read and call.result_hash and not call.failed:
            if key in files.setdefault(call.target, set()):
                yield call
            files[call.target].add(key)
        elif call.kind == "edit" and call.target and ":" not in call.name:
            files.pop(call.target, None)
            seen.clear()
        elif key in seen and call.result_hash:
            if call.kind == "read" or ((call.duration_ms or 0) >= SLOW_MS and call.target and not _waits(call)):
                yield call
        elif call.kind in _CHANGES_NOTHING:
            seen.add(key)
        else:
            files.clear()
            seen = {key}


def _waits(call: RecordedCall) -> bool:
    return call.kind == "wait" or is_polling(call.target)
