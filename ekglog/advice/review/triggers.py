"""Holds a lesson's trigger against calls: those of the history, and those that have just failed."""

from dataclasses import dataclass

from ekglog.advice.lessons.written import WrittenLesson
from ekglog.advice.review.history import is_failure, session_of
from ekglog.core.text import count, quoted
from ekglog.parse.calls.command_rules import commands_in, matches_rule
from ekglog.parse.prepared import PreparedEvent
from ekglog.parse.signatures.cleaning import plain

_SESSIONS_TO_STALE = 60


@dataclass(kw_only=True)
class Matches:
    """The failed calls that a trigger matches, their sessions, and the passing calls that it matches too."""

    failures: int
    sessions: int
    passing: int

    def __str__(self) -> str:
        failed = f"{count(self.failures, 'failure')} in {count(self.sessions, 'session')}"
        return f"{failed}, and {count(self.passing, 'passing call')}"


@dataclass(kw_only=True)
class Firing:
    """The sessions that were told a lesson on its error, those that met it again, and all since it last came."""

    told: int
    repeated: int
    quiet_sessions: int

    @property
    def is_stale(self) -> bool:
        return self.quiet_sessions >= _SESSIONS_TO_STALE


def holds_text(output: str, text: str) -> bool:
    """Tell whether the output holds the text, whatever its letter case, colours and spacing."""
    return " ".join(text.casefold().split()) in " ".join(plain(output).casefold().split())


def is_triggered(on_error: str, when: str, event: PreparedEvent) -> bool:
    """Tell whether a call meets each part of a trigger. With no parts, none does."""
    if not (on_error or when) or (on_error and not holds_text(event.log, on_error)):
        return False
    line = event.call.command
    return not when or bool(line and (commands := commands_in(line)) and matches_rule(when, line, commands))


def try_trigger(on_error: str, when: str, history: list[PreparedEvent]) -> tuple[Matches, list[str]]:
    """Return what the trigger matches, with the latest few failures and a passing call as examples."""
    met = [event for event in reversed(history) if event.kind == "tool" and is_triggered(on_error, when, event)]
    failed, passed = list(filter(is_failure, met)), [event for event in met if event.status == "success"]
    examples = list(dict.fromkeys(_example(event, on_error, "failed") for event in failed))[:3]
    examples += (_example(event, on_error, "passed") for event in passed[:1])
    return Matches(failures=len(failed), sessions=len(set(map(session_of, failed))), passing=len(passed)), examples


def _example(event: PreparedEvent, on_error: str, outcome: str) -> str:
    lines = (line for line in event.log.splitlines() if on_error and holds_text(line, on_error))
    said = next(lines, event.signature.text)
    return f"{quoted(event.call.target or event.tool, 100)} {outcome}" + f" with {quoted(said)}" * bool(said)


def firing_of(lesson: WrittenLesson, history: list[PreparedEvent]) -> Firing:
    told, repeated, quiet = set[str](), set[str](), set[str]()
    for event in history:
        session = session_of(event)
        if event.kind == "shown" and event.written.get("item") == lesson.id:
            told.add(session)
        elif is_failure(event) and is_triggered(lesson.on_error, lesson.when, event):
            repeated |= told & {session}
            quiet.clear()
        elif event.kind == "tool":
            quiet.add(session)
    return Firing(told=len(told), repeated=len(repeated), quiet_sessions=len(quiet))
