"""Asks the store what to tell a live session. If the store is still behind at the deadline, nothing is said."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Self, TypeVar

import orjson

from ekglog.advice.advisor import Advisor
from ekglog.advice.answers import ESCALATED_BACKOFF
from ekglog.advice.handover import left_open
from ekglog.base.text import quoted, safe_name
from ekglog.base.times import format_span, parse_time
from ekglog.calls.call import identify
from ekglog.events import Event
from ekglog.fold.engine import Engine
from ekglog.fold.follower import Behind
from ekglog.lessons.ranking import TOP_LESSONS, list_lessons
from ekglog.live import DENIAL
from ekglog.live.recorder import Recorder
from ekglog.live.session import Reply
from ekglog.publish.incidents import write_incidents

T = TypeVar("T")

_BRIEF_CHARS = 2000
_REMARK_CHARS = 590
_CLOSE_MATCH = 0.5


class SessionAdvisor:
    """Holds the store open for one point of a session. Its `with` block ends quietly if the store is behind."""

    def __init__(self, recorder: Recorder, session: str, task: str, deadline: float) -> None:
        self._recorder = recorder
        self._session = session
        self._task_id = task
        self._task = safe_name(task)
        self._engine = Engine(recorder.layout, write_incidents)
        self._deadline = deadline

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self._engine.close()
        return kind is Behind

    def _ask(self, question: Callable[[Advisor], T]) -> T:
        engine = self._engine
        return engine.read(
            lambda store: question(Advisor(store, engine.layout, engine.settings, time.time())), deadline=self._deadline
        )

    def record_recovered(self, events: Sequence[Event]) -> list[Event]:
        """Append those of the events whose ids are new, and return them."""
        known: set[str] = set()
        try:
            if events:
                known = self._ask(lambda advisor: advisor.store.known_ids([event["id"] for event in events]))
        finally:
            # If the store cannot tell, a repeated line is better than a lost one: its id is counted once.
            recorded = self._recorder.append([event for event in events if event["id"] not in known])
        return recorded

    def brief(self) -> Reply | None:
        def lines(advisor: Advisor) -> list[str]:
            inherited = left_open(advisor, self._recorder.checkout, self._session)
            return inherited + [lesson.message for lesson in list_lessons(advisor.store)[:TOP_LESSONS]]

        text = ""
        for line in self._ask(lines):
            if len(text) + len(line) < _BRIEF_CHARS - 150:
                text += f"\n- {line}"
        return (
            Reply(f"From ekglog's record of earlier sessions here (text in backticks is quoted):{text}")
            if text
            else None
        )

    def reminder(self, prompt: str) -> Reply | None:
        """The past task that is most like the prompt, if it is close and met an error that has a lesson."""
        from ekglog.learning.similar import similar_tasks

        def recall(advisor: Advisor) -> Reply | None:
            store = advisor.store
            past = [task for task in similar_tasks(store, prompt, 2) if task.task_id != self._task]
            if not past or past[0].score < _CLOSE_MATCH:
                return None
            met = {error["id"] for error in past[0].errors} - set(
                (store["sessions"][self._task] or {}).get("shown", ())
            )
            for lesson in (lesson for lesson in list_lessons(store, hidden_too=True) if lesson.id in met):
                if lesson.feedback != "unhelpful":
                    text = (
                        f"ekglog: a similar task, {quoted(past[0].summary, 100)}, met a known error. {lesson.message}"
                    )
                    return Reply(text, [{"kind": "shown", "item": lesson.id, "value": "similar"}])
            return None

        return self._ask(recall)

    def remark(self, recorded: list[Event]) -> Reply | None:
        """The known fix or the escalation for a chain that these calls struck, unless it has been given."""
        since = min((parse_time(event["time"]) or 0 for event in recorded if "status" in event), default=None)

        def news(advisor: Advisor) -> Reply | None:
            struck = [chain for chain in advisor.open_chains(self._task) if since and chain["last"] >= since]
            advised = [(advisor.advise_on(chain), chain) for chain in struck]
            for advice, chain in sorted(advised, key=lambda pair: not pair[0].should_escalate):
                if (advice.should_escalate or advice.fix) and advice.action not in chain.get("shown", ()):
                    shown: Event = {
                        "kind": "shown",
                        "task_id": self._task_id,
                        "item": chain["id"],
                        "value": advice.action,
                    }
                    return Reply(f"ekglog: {advice.message}"[:_REMARK_CHARS], [shown])
            return None

        return self._ask(news)

    def denial(self, upcoming: Event | None) -> Reply | None:
        """Why the call that is about to run is an exact, unchanged repeat of one that has escalated."""
        if not upcoming:
            return None
        call = orjson.loads(self._recorder.encode({"status": "success", **upcoming}))
        mark = identify(call["tool"], call.get("args"), "")[1]

        def reason(advisor: Advisor) -> str | None:
            struck = dict((advisor.store["chains"][self._task] or {}).get("unchanged", ())).get(mark)
            for chain in advisor.open_chains(self._task):
                left = chain["last"] + ESCALATED_BACKOFF - advisor.at
                if chain["id"] == struck and left > 0 and (advice := advisor.advise_on(chain)).should_escalate:
                    allowed = f"It can run again after a change, or in {format_span(left)}."
                    return f"{DENIAL}: nothing has changed since it last failed. {advice.message} {allowed}"[
                        :_REMARK_CHARS
                    ]
            return None

        text = self._ask(reason)
        return Reply(text, denies=True) if text else None
