"""Counts the sequences of tool calls within sessions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TypeVar

from ekglog.advice.insights.findings import Pattern, pattern_id
from ekglog.advice.insights.history import Session
from ekglog.core.times import format_time

T = TypeVar("T")
Names = tuple[str, ...]


@dataclass(slots=True)
class Tally:
    """The counts of one sequence over all the sessions."""

    # How often it came: in all, with no failed call, and with a duration for every call.
    frequency: int = 0
    clean: int = 0
    timed: int = 0
    # The sum over the timed ones.
    duration_ms: float = 0.0
    # The sessions that had it, as an ordered set.
    sessions: dict[Session, None] = field(default_factory=dict)


def tally(sessions: list[Session], length: int, min_frequency: int) -> dict[Names, Tally]:
    streams = [(session, stream) for session in sessions for stream in session.streams() if len(stream) >= length]
    sequences = [_windows([call.name for call in stream], length) for _, stream in streams]
    counts: Counter[Names] = Counter()
    for windows in sequences:
        counts.update(windows)
    tallies = {names: Tally(frequency) for names, frequency in counts.items() if frequency >= min_frequency}
    for (session, stream), windows in zip(streams, sequences, strict=True):
        failures = _windows([call.failed for call in stream], length)
        durations = _windows([call.duration_ms for call in stream], length)
        for names, failed, took in zip(windows, failures, durations, strict=True):
            if found := tallies.get(names):
                if True not in failed:
                    found.clean += 1
                if None not in took:
                    found.timed += 1
                    found.duration_ms += sum(took)  # type: ignore[arg-type]
                found.sessions[session] = None
    return tallies


def _windows(values: list[T], length: int) -> list[tuple[T, ...]]:
    return list(zip(*(values[start:] for start in range(length)), strict=False))


def is_run_of_one_tool(names: Names | list[str]) -> bool:
    return len(set(names)) == 1


def describe(names: Names, found: Tally) -> Pattern:
    outcomes = [session.passed for session in found.sessions if session.passed is not None]
    by_outcome = 2 * len(outcomes) >= len(found.sessions)
    return Pattern(
        id=pattern_id(names),
        sequence=list(names),
        frequency=found.frequency,
        sessions=len(found.sessions),
        last_seen=format_time(max(session.summary.last for session in found.sessions)),
        success_rate=round(sum(outcomes) / len(outcomes) if by_outcome else found.clean / found.frequency, 4),
        basis="outcome" if by_outcome else "calls",
        avg_duration_ms=round(found.duration_ms / found.timed, 1) if found.timed else None,
    )
