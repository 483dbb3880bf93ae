"""Counts the sequences of tool calls within sessions."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

from ekglog.advice.insights.findings import Pattern, pattern_id
from ekglog.advice.insights.history import Session
from ekglog.core.times import format_time
from ekglog.state.trackers.call_pages import RecordedCall

T = TypeVar("T")
Names = tuple[str, ...]


@dataclass(slots=True)
class Tally:
    """Where one sequence came: the calls of each time, and the sessions as an ordered set."""

    times: list[tuple[RecordedCall, ...]] = field(default_factory=list)
    sessions: dict[Session, None] = field(default_factory=dict)

    @property
    def clean_share(self) -> float:
        """Return the share of the times in which no call failed."""
        return sum(not any(call.failed for call in calls) for calls in self.times) / len(self.times)


def tally(sessions: list[Session], length: int, min_frequency: int) -> dict[Names, Tally]:
    tallies: dict[Names, Tally] = defaultdict(Tally)
    for session in sessions:
        for stream in session.streams():
            for names, calls in zip(_windows([c.name for c in stream], length), _windows(stream, length), strict=True):
                tallies[names].times.append(calls)
                tallies[names].sessions[session] = None
    return {names: found for names, found in tallies.items() if len(found.times) >= min_frequency}


def _windows(values: list[T], length: int) -> list[tuple[T, ...]]:
    return list(zip(*(values[start:] for start in range(length)), strict=False))


def is_run_of_one_tool(names: Names | list[str]) -> bool:
    return len(set(names)) == 1


def describe(names: Names, found: Tally, feedback: str) -> Pattern:
    outcomes = [session.passed for session in found.sessions if session.passed is not None]
    by_outcome = 2 * len(outcomes) >= len(found.sessions)
    durations = ([call.duration_ms for call in calls] for calls in found.times)
    timed = [sum(filter(None, took)) for took in durations if None not in took]
    return Pattern(
        id=pattern_id(names),
        sequence=list(names),
        frequency=len(found.times),
        sessions=len(found.sessions),
        last_seen=format_time(max(session.summary.last for session in found.sessions)),
        success_rate=round(sum(outcomes) / len(outcomes) if by_outcome else found.clean_share, 4),
        basis="outcome" if by_outcome else "calls",
        avg_duration_ms=round(sum(timed) / len(timed), 1) if timed else None,
        feedback=feedback,
    )
