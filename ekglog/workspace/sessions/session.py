"""One agent's session: what to record and what to say at each point of it.

With no daemon a passing call must stay cheap, so the store and the lessons are imported only if there may be advice.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import orjson

from ekglog.core.errors import EkglogError
from ekglog.core.events import DENIAL, Event
from ekglog.core.hook_faults import note_fault
from ekglog.core.kinds import CallKind
from ekglog.core.layout import Layout
from ekglog.core.system import is_locked
from ekglog.core.times import SLOW_MS
from ekglog.parse.calls.call import command_line, describe
from ekglog.parse.calls.tools import without_commentary
from ekglog.state.log.window import tail_lines
from ekglog.workspace.sessions.recorder import Recorder

if TYPE_CHECKING:
    from ekglog.workspace.sessions.advisor import SessionAdvisor

_TAIL_BYTES = 1 << 18
_FAILURE = r"(?i)(?<!\b0 )(?:fail|error)|not ok"
# No loop is complete before its call has been made this often.
_FEWEST_REPEATS = 3
# A failing call finds no more than about this much of the log unread.
_BACKLOG_BYTES = 1 << 18


class Reply(NamedTuple):
    """Text for the model. Pass it to `LiveSession.mark_shown` once it is certain to be delivered."""

    text: str
    # The events that keep the text from being said again.
    shown: Sequence[Event] = ()
    # Whether the call that is about to run should be stopped, with the text as the reason.
    denies: bool = False


class LiveSession:
    """Records a session's events, and returns what the model should be told, if anything.

    Every point of the session takes `events`, the attempts that have just ended, and `recovered`, attempts that may
    have been recorded before and are appended only if their ids are new. `task` is the session, or a subagent's own
    task. If the store has not caught up with the log by `deadline`, on the monotonic clock, only the written rules
    and the last published brief speak.
    """

    def __init__(
        self, layout: Layout, *, agent: str, source: str, session: str, task: str, checkout: str, deadline: float
    ) -> None:
        self.recorder = Recorder(layout, {"session": session, "agent": agent, "source": source}, checkout)
        self._session = session
        self._task = task
        self.deadline = deadline

    def start(
        self,
        events: Sequence[Event] = (),
        recovered: Sequence[Event] = (),
        *,
        resumed: bool = False,
        forked: bool = False,
    ) -> Reply | None:
        """Return the opening brief.

        `resumed` says that the model still has its earlier context, and `forked` that this was another session's.
        """
        from ekglog.workspace.publish.last_brief import last_brief

        recorder, has_heard = self.recorder, resumed or forked
        last = last_brief(recorder.layout, recorder.agent, recorder.checkout)
        standby = None if has_heard else briefing(last.text, last.lesson_ids, self._session, self._task)
        self.stand_by(standby)
        recorder.append(events)
        try:
            return self.ask(recovered, lambda advisor, _: advisor.brief(resumed=has_heard, forked=forked), standby)
        except EkglogError as error:
            if standby is None:
                raise
            with suppress(OSError):
                note_fault(recorder.layout.root, str(error))
            return standby

    def prompt(self, text: str, events: Sequence[Event] = (), recovered: Sequence[Event] = ()) -> Reply | None:
        """Record the user's prompt, and return a reminder of a similar task."""
        self.recorder.append([*events, self.recorder.prompt_event(text)])
        return self.ask(recovered, lambda advisor, _: advisor.reminder(text))

    def before_call(
        self, call: Event | None, events: Sequence[Event] = (), recovered: Sequence[Event] = (), *, enforce: bool
    ) -> Reply | None:
        """Return a denial if `enforce` is set and the call, a `tool` with `args`, is forbidden or a stuck repeat."""
        if not enforce:
            return self.after_call(events, recovered)
        refusal = written_refusal(self.recorder.layout.root, call, self.recorder.agent)
        self.stand_by(refusal)
        recorded = self.recorder.append(events)
        if refusal:
            self.recorder.append(recovered)
            return refusal
        return self.ask(recovered, lambda advisor, new: advisor.denial(call) or advisor.remark(recorded + new))

    def after_call(self, events: Sequence[Event] = (), recovered: Sequence[Event] = ()) -> Reply | None:
        """Record tool calls or model calls, and return a known fix or an escalation."""
        recorded = self.recorder.append(events)
        if not recovered and not _may_call_for_advice(self.recorder.layout, recorded):
            return None
        return self.ask(recovered, lambda advisor, new: advisor.remark(recorded + new))

    def end(self, events: Sequence[Event] = (), recovered: Sequence[Event] = ()) -> Reply | None:
        """Record the end of the session, with its last attempts."""
        return self.after_call([*events, {"kind": "session_end"}], recovered)

    def mark_shown(self, reply: Reply) -> None:
        """Record that the model has been told, so that it is not told again."""
        self.recorder.append(reply.shown)

    def stand_by(self, reply: Reply | None) -> None:
        """Hear of a reply that needs no store. A subclass that may be cut short can give it in place of silence."""

    def ask(
        self,
        recovered: Sequence[Event],
        question: Callable[[SessionAdvisor, list[Event]], Reply | None],
        standby: Reply | None = None,
    ) -> Reply | None:
        """Put a question to the store, or return `standby` if it is behind. All other events are in the log by now."""
        if self.deadline < math.inf and is_locked(self.recorder.layout.backlog_lock):
            self.recorder.append(recovered)
            return standby
        from ekglog.workspace.sessions.advisor import SessionAdvisor

        with SessionAdvisor(self.recorder, self._session, self._task, self.deadline) as advisor:
            return question(advisor, advisor.record_recovered(recovered))
        return standby


def briefing(text: str, lesson_ids: list[str], session: str, task: str) -> Reply | None:
    """Return a brief as a reply that, once shown, records which lessons were told."""
    told: Event = {"kind": "shown", "value": "brief", "args": {"lessons": lesson_ids}}
    if task != session:
        told["task_id"] = task
    return Reply(text, [told] if lesson_ids else []) if text else None


def written_refusal(root: str, call: Event | None, agent: str) -> Reply | None:
    """Return a denial if a written lesson of the workspace at `root` forbids the call."""
    if not call or not isinstance(call.get("args"), dict):
        return None
    from ekglog.advice.policy.rules import rule_against, rule_message

    rule = rule_against(root, str(call.get("tool")), call["args"], agent)
    return Reply(f"{DENIAL}. {rule_message(rule)}", denies=True) if rule and rule.deny else None


def _may_call_for_advice(layout: Layout, recorded: list[Event]) -> bool:
    """Return whether a call failed or may have, was denied, is a repeat, or has left the store far behind."""
    calls = [event for event in recorded if "status" in event]
    if any(event["status"] in ("error", "cancelled") or _is_filtered_check(event) for event in calls):
        return True
    if not calls:
        return False
    size, lines = tail_lines(layout.log, _TAIL_BYTES)
    just_written = sum(map(len, lines[-len(recorded) - 1 :]))
    return size % _BACKLOG_BYTES <= just_written < size or _is_repeat(calls[-1], lines)


def _is_filtered_check(call: Event) -> bool:
    """Return whether a check's exit status is hidden, and it either was slow or speaks of failure."""
    tool, args = call.get("tool", ""), call.get("args") or {}
    is_notable = call.get("duration_ms", 0) >= SLOW_MS or re.search(_FAILURE, call.get("log", ""))
    if not is_notable or not re.search("[|;]", command_line(tool, args)):
        return False
    return describe(tool, args, "").kind == CallKind.CHECK


def _is_repeat(call: Event, lines: list[bytes]) -> bool:
    """Return whether the task has made this call several times of late. Only the store knows if that is a loop."""
    args = without_commentary(call.get("tool", ""), call.get("args") or {})
    parts = [orjson.dumps({key: value})[1:-1] for key, value in args.items()]
    parts += [orjson.dumps(call.get("task_id") or call.get("session")), orjson.dumps(call.get("tool"))]
    for part in parts:
        lines = [line for line in lines if part in line]
    return len(lines) >= _FEWEST_REPEATS
