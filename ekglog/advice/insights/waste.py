"""Finds optimizations: calls and time that bought nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from ekglog.advice.insights.findings import EXAMPLES, Insight, impact_of, insight_id
from ekglog.advice.insights.history import Session
from ekglog.core.text import count, quoted
from ekglog.core.times import format_span
from ekglog.parse.calls.outcome import is_polling
from ekglog.state.trackers.call_pages import RecordedCall
from ekglog.state.trackers.sessions import SLOW_MS

_LONG_RUN = 5
_FEWEST_WASTED_CALLS = 5
_LEAST_SHARE_OF_CALLS = 0.02
# The log does not show compactions, so only a read that is this few calls back is taken to be still in view.
_IN_VIEW = 10
_LEAST_WASTED_MS = 30_000
_CHANGES_NOTHING = ("read", "search", "inspect", "web")


@dataclass
class _Waste:
    times: int = 0
    calls: int = 0
    duration_ms: float = 0.0
    sessions: Counter[str] = field(default_factory=Counter)

    def add(self, session: Session, calls: list[RecordedCall]) -> None:
        self.times += 1
        self.calls += len(calls)
        self.duration_ms += sum(call.duration_ms or 0 for call in calls)
        self.sessions[session.name] += len(calls)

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
    runs = _Waste()
    rereads: dict[str, _Waste] = {}
    reruns: dict[str, _Waste] = {}
    readers: Counter[str] = Counter()
    for session in sessions:
        for run in (run for stream in session.streams() for run in _runs_of_reads(stream)):
            runs.add(session, run[1:])
            readers[run[0].name] += 1
        for call in _unchanged_repeats(session.calls):
            (rereads if _is_file_read(call) else reruns).setdefault(call.target, _Waste()).add(session, [call])
    calls = sum(len(session.calls) for session in sessions)
    if runs.calls >= max(_FEWEST_WASTED_CALLS, _LEAST_SHARE_OF_CALLS * calls):
        reader = readers.most_common(1)[0][0]
        description = (
            f"{count(runs.times, 'run')} of {_LONG_RUN} or more reads, in {runs.where()}, took "
            f"{runs.calls} more turns than asking for them at once. "
            f"Tell agents to send such {quoted(reader, 50)} calls in one turn."
        )
        sequence = [reader] * 3
        yield runs.insight("reads", "Files are read one at a time", description, runs.calls / calls, sequence)
    if files := {name: found for name, found in rereads.items() if found.calls >= _FEWEST_WASTED_CALLS}:
        name, worst = max(files.items(), key=lambda item: item[1].calls)
        description = (
            f"{worst.calls} reads of {quoted(name, 80)} in {worst.where()} repeated one made just before, with "
            "nothing changed between. Use what was read before."
        )
        yield worst.insight("rereads", "Unchanged files are read again", description, worst.calls / calls, [])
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
    for is_read, group in groupby(stream, key=lambda call: _is_file_read(call) and not call.failed):
        if is_read and len(reads := list(group)) >= _LONG_RUN:
            turns = list({call.batch or number: call for number, call in enumerate(reads)}.values())
            if len({call.target or number for number, call in enumerate(turns)}) >= _LONG_RUN:
                yield turns


def _is_file_read(call: RecordedCall) -> bool:
    return call.kind == "read" and ":" not in call.name


def _unchanged_repeats(calls: list[RecordedCall]) -> Iterator[RecordedCall]:
    """Yield the reads and slow commands that a task had made, with the same result, since the last possible change.

    A failure counts as a change, since looking or trying again is the right response to one.
    """
    seen: set[tuple[str, int]] = set()
    # For each file, the position of each task's latest read with each result.
    files: dict[str, dict[tuple[str, int], int]] = {}
    for position, call in enumerate(calls):
        if call.after_break or call.failed:
            seen.clear()
            files.clear()
        if call.failed:
            continue
        key = call.task, call.result_hash
        if _is_file_read(call):
            reads = files.setdefault(call.target, {})
            if call.target and call.result_hash and key in reads and position - reads[key] <= _IN_VIEW:
                yield call
            reads[key] = position
        elif call.kind == "edit" and call.target and ":" not in call.name:
            files.pop(call.target, None)
            seen.clear()
        elif key in seen and call.result_hash:
            if (
                (call.duration_ms or 0) >= SLOW_MS
                and call.target
                and call.kind != "wait"
                and not is_polling(call.target)
            ):
                yield call
        elif call.kind in _CHANGES_NOTHING:
            seen.add(key)
        else:
            files.clear()
            seen = {key}
