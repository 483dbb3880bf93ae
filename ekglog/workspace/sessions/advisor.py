"""Asks the store what to tell a live session.

If the store is still behind at the deadline, `Behind` is raised.
"""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Self, TypeVar

import orjson

from ekglog.advice.policy.advisor import Advisor
from ekglog.advice.policy.opening_brief import OpeningBrief, brief_lessons, opening_brief
from ekglog.advice.policy.remarks import (
    Remark,
    check_remarks,
    failure_remark,
    repeat_refusal,
    similar_task_reminder,
    written_remarks,
)
from ekglog.advice.slow_stage import SLOW
from ekglog.core.events import DENIAL, Event
from ekglog.core.system import FileLock, is_locked
from ekglog.core.text import safe_name
from ekglog.core.times import parse_time
from ekglog.parse.calls.call import fingerprint
from ekglog.state.fold.engine import Engine
from ekglog.state.fold.follower import Behind
from ekglog.state.trackers import sessions
from ekglog.workspace.publish.incidents import write_incidents
from ekglog.workspace.publish.last_brief import publish_brief
from ekglog.workspace.sessions.recorder import Recorder
from ekglog.workspace.sessions.session import Reply, briefing

T = TypeVar("T")

_DENIAL_CHARS = 590
_LESSONS_SEC = 0.1


class SessionAdvisor:
    """Holds the store open for one point of a session. Its `with` block ends quietly if the store is behind."""

    def __init__(self, recorder: Recorder, session: str, task: str, deadline: float) -> None:
        self._recorder = recorder
        self._session = session
        self._task = task
        self._engine = Engine(recorder.layout, SLOW, write_incidents)
        self._deadline = deadline

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._engine.close()
        return kind is Behind

    def _ask(self, question: Callable[[Advisor], T], slow_sec: float = math.inf) -> T:
        engine = self._engine
        return engine.read(
            lambda store: question(Advisor(store, engine.layout, engine.settings, time.time())),
            deadline=self._deadline,
            slow_sec=slow_sec,
        )

    def record_recovered(self, events: Sequence[Event]) -> list[Event]:
        """Append those of the events whose ids are new, and return them."""
        known: set[str] = set()
        try:
            if events:
                known = self._ask(lambda advisor: advisor.store.known_ids([event["id"] for event in events]), 0)
        finally:
            # If the store cannot tell, a repeated line is better than a lost one: its id is counted once.
            recorded = self._recorder.append([event for event in events if event["id"] not in known])
        return recorded

    def brief(self, *, resumed: bool, forked: bool) -> Reply | None:
        """Return the open escalations and the top lessons. A subagent or a resumed session gets only lessons.

        A resumed session is not told again what it has been. A fork is taken to have heard all from its original.
        """
        layout, agent = self._recorder.layout, self._recorder.agent
        is_fresh_session = not resumed and self._task == self._session

        def opening(advisor: Advisor) -> OpeningBrief:
            known = sessions.lessons_shown(advisor.store.tables, safe_name(self._session)) if resumed else ()
            session = self._session if is_fresh_session else None
            return opening_brief(advisor, self._recorder.checkout, session, agent=agent, known=known)

        # `forget` takes this lock too, so it cannot come between the reading and the publishing.
        lock = FileLock(layout.publish_lock, layout.file_mode())
        may_publish = False
        with suppress(OSError):
            may_publish = is_fresh_session and lock.acquire(0)
        try:
            brief = self._ask(opening)
            if may_publish:
                publish_brief(layout, brief.lines, brief.lessons)
        finally:
            lock.release()
        reply = briefing(brief.text, [lesson.id for lesson in brief.lessons], self._session, self._task)
        if reply and forked:
            self._recorder.append(reply.shown)
            return None
        return reply

    def reminder(self, prompt: str) -> Reply | None:
        """Return the lesson of a past task that is close to the prompt."""
        agent, checkout = self._recorder.agent, self._recorder.checkout

        def recall(advisor: Advisor) -> Remark | None:
            # The store does not keep what a subagent was told, which is the brief as it stands.
            briefed = brief_lessons(advisor, checkout, agent).lessons if self._task != self._session else []
            return similar_task_reminder(advisor, self._task, prompt, agent, checkout, [each.id for each in briefed])

        return _as_reply([self._ask(recall)], {})

    def remark(self, recorded: list[Event]) -> Reply | None:
        """Return the known fix, the escalation or the evidence on a check that these calls ask for, if it is news."""
        since = min((parse_time(event["time"]) or 0 for event in recorded if "status" in event), default=None)
        # An escalation does not wait for lessons that the daemon is still learning.
        slow_sec = _LESSONS_SEC if is_locked(self._recorder.layout.daemon_lock) else math.inf

        def remarks(advisor: Advisor) -> list[Remark | None]:
            task = self._task
            written = written_remarks(advisor, self._session, self._recorder.agent, recorded)
            return [*written, failure_remark(advisor, task, since), *check_remarks(advisor, task, self._session, since)]

        return _as_reply(self._ask(remarks, slow_sec), {"task_id": self._task})

    def denial(self, upcoming: Event | None) -> Reply | None:
        """Return a denial if the call that is about to run is an exact, unchanged repeat of one that has escalated."""
        if not upcoming:
            return None
        call = orjson.loads(self._recorder.encode({"status": "success", **upcoming}))
        checksum = fingerprint(call["tool"], call.get("args"))
        reason = self._ask(lambda advisor: repeat_refusal(advisor, self._task, checksum), 0)
        return Reply(f"{DENIAL}: {reason}"[:_DENIAL_CHARS], denies=True) if reason else None


def _as_reply(remarks: list[Remark | None], scope: Event) -> Reply | None:
    made = [remark for remark in remarks if remark]
    shown: list[Event] = [{"kind": "shown", **scope, "item": each.item, "value": each.value} for each in made]
    return Reply("\n".join(each.text for each in made), shown) if made else None
