"""One run of an agent, in any framework.

Methods that record return at once and never raise. The run waits only before a model request and at its end.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self, cast

from ekglog.core.endpoints import provider_name
from ekglog.core.events import Event, RawEvent
from ekglog.core.layout import current_place
from ekglog.integrations.runs.attempts import Attempt, failure, failure_without_echoes, returned
from ekglog.integrations.runs.options import Setup
from ekglog.integrations.worker import Worker
from ekglog.workspace.sessions.session import LiveSession, Reply

_WAIT_SEC = 1.0
# The store gets less time than the run waits, so that a store that is behind ends in silence and not in a warning.
_BRIEF_SEC = 0.7
# A remark that misses one request goes with the next, so it is worth more time.
_REMARK_SEC = 2.0

# The run that the current code is part of. A run that starts inside it joins its session.
current_run: ContextVar[AgentRun | None] = ContextVar("ekglog_run", default=None)


@contextmanager
def holding(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Escalated(RuntimeError):
    """The run was stopped because it keeps failing in one way. `task` names it for `Workspace.advise`."""

    def __init__(self, message: str, task: str = "") -> None:
        super().__init__(message)
        self.task = task


class _Note(NamedTuple):
    text: str
    # The id of the tool call whose result it follows, or None if it goes last.
    after: str | None


class AgentRun:
    """Records a run, and keeps what its model is to be told. `name` and `conversation` are the framework's."""

    def __init__(
        self, setup: Setup, source: str, name: str | None, conversation: object, prompt: str, parent: Self | None = None
    ) -> None:
        options, own = setup.options, uuid.uuid4().hex[:16]
        outer = parent or current_run.get()
        self.guard = setup.guard
        self.worker = Worker(setup.guard, _WAIT_SEC)
        self._setup, self._source, self._prompt, self._id = setup, source, prompt, own
        self._agent = setup.label(options.get("agent")) or name or source
        self._is_nested = outer is not None
        # An inner run's success would close the chains of a task that it shared with the outer one.
        named = None if outer and outer._setup is setup else setup.label(options.get("task"))
        if outer and named == outer.task:
            named = None
        self._shares_task = bool(named)
        # With a task apart from its session, a run is not told where unrelated runs got stuck.
        self.task: str = named or f"run-{own}"
        self.session: str = (
            setup.label(options.get("session"))
            or (outer and outer.session)
            or str(conversation or "")
            or f"session-{own}"
        )
        self._labels = {"task_id": self.task, "task_type": setup.label(options.get("task_type"))}
        self._whole = Attempt(kind="task")
        self._live: LiveSession | None = None
        self._step = 0
        self._has_ended = False
        self._opening: list[Reply] = []
        self._brief: str | None = None
        self._unsaid: list[Reply] = []
        self._heard: set[tuple[str, str]] = set()
        self._notes: list[_Note] = []
        self._escalation: str | None = None
        self._sent: object = prompt
        self._tool_errors: list[BaseException] = []
        self.worker.submit(self._open)

    def tool_started(self, tool: str, args: object, step: object = None) -> Attempt:
        """Begin a call. Calls of one `step`, which by default is one answer of the model, are one batch."""
        batch = f"{self._id}:{self._step if step is None else step}"
        return Attempt(kind="tool", tool=tool, args=dict(args) if isinstance(args, dict) else args, batch=batch)

    def tool_returned(self, call: Attempt, result: object, *, failed: bool = False) -> None:
        self._record(call, lambda: returned(result, failed=failed))

    def tool_raised(self, call: Attempt, error: BaseException) -> None:
        self._tool_errors = [*self._tool_errors[-15:], error]
        self._record(call, lambda: failure(error))

    def model_started(self, provider: str, model: object, address: object, sent: object) -> Attempt:
        """Begin a model attempt. An error is recorded without what it repeats of `sent`."""
        self._sent = sent
        return Attempt(kind="llm", provider=provider_name(provider, str(address or "")), model=model)

    def model_answered(self, attempt: Attempt, tokens_in: int | None, tokens_out: int | None) -> None:
        self._step += 1
        self._notes = [note for note in self._notes if note.after]
        tokens = {"tokens_in": tokens_in or None, "tokens_out": tokens_out or None}
        self._record(attempt, lambda: {"status": "success", **tokens})

    def model_raised(self, attempt: Attempt, error: BaseException) -> None:
        sent = [self._prompt, self._sent]
        self._record(attempt, lambda: failure_without_echoes(error, sent))

    def cancelled(self, attempt: Attempt) -> None:
        self._record(attempt, lambda: {"status": "cancelled"})

    def end(self, error: BaseException | None = None, *, paused: bool = False) -> None:
        """Record the outcome. A run that is `paused` for a person's answer has none yet."""
        self._has_ended = True
        if error is None:
            if not paused:
                self._record(self._whole, lambda: {"status": "success"})
        elif isinstance(error, Escalated) or any(each in (error, error.__cause__) for each in self._tool_errors):
            self._record(self._whole, lambda: failure(error))
        else:
            self._record(self._whole, lambda: failure_without_echoes(error, [self._prompt, self._sent]))
        if not self._is_nested and not paused:
            self.worker.submit(lambda: self._live and self._live.end())

    def stop_if_escalated(self) -> None:
        if self._escalation and self._setup.options.get("stop_on_escalation"):
            raise Escalated(self._escalation, self.task)

    def brief(self) -> str:
        """Return the text to add to the instructions. It is fixed at first use, to keep the provider's cache valid."""
        if self._brief is None:
            replies = list(self._opening)
            self._brief = "\n".join(reply.text for reply in replies)
            for reply in replies:
                self._mark_shown(reply)
        return self._brief

    def notes(self, results: Sequence[Collection[str]]) -> list[tuple[int, str]]:
        """Return each remark with the index of the message that it is to follow, the last one first.

        `results` has, for each message of the request, the ids of the tool calls that it answers. Remarks are no part
        of the framework's history, so each request gets them again, in the same places.
        """
        while results and self._unsaid:
            reply = self._unsaid.pop(0)
            self._notes.append(_Note(reply.text, min(results[-1], default=None)))
            # A later run of the same task has a model that has heard nothing.
            if not self._shares_task:
                self._mark_shown(reply)
        places: dict[str | None, int] = {None: len(results) - 1}
        for index in reversed(range(len(results))):
            # Nothing may come between the results of one batch.
            is_followed = index + 1 < len(results) and results[index + 1]
            last = places[min(results[index + 1])] if is_followed else index
            places.update(dict.fromkeys(set(results[index]) - places.keys(), last))
        texts: dict[int, list[str]] = {}
        for note in self._notes:
            if note.after in places:
                texts.setdefault(places[note.after], []).append(note.text)
        return [(index, "\n".join(texts[index])) for index in sorted(texts, reverse=True)]

    def _mark_shown(self, reply: Reply) -> None:
        self.worker.submit(lambda: self._live.mark_shown(reply) if self._live else None)

    def _record(self, attempt: Attempt, outcome: Callable[[], RawEvent]) -> None:
        fields = attempt.ended()
        self.worker.submit(lambda: self._write(cast(Event, self._labels | fields | outcome())))

    # The methods below run on the worker's thread.

    def _open(self) -> None:
        layout = self._setup.layout()
        live = self._live = LiveSession(
            layout,
            agent=self._agent,
            source=self._source,
            session=self.session,
            task=self.task,
            checkout=current_place(layout.root)[0],
            deadline=time.monotonic() + _BRIEF_SEC,
        )
        asked = cast(Event, {**live.recorder.prompt_event(self._prompt), **self._labels})
        if brief := live.start([asked] if self._prompt else []):
            self._opening.append(brief)

    def _write(self, event: Event) -> None:
        if self._live is None:
            return
        if event["kind"] != "tool" or self._has_ended:
            # A model can do nothing about its provider, so it gets no advice on that.
            self._live.recorder.append([event])
            return
        self._live.deadline = time.monotonic() + _REMARK_SEC
        if reply := self._live.after_call([event]):
            about = {(shown.get("item", ""), shown.get("value", "")) for shown in reply.shown}
            if any(action == "escalate" for _, action in about):
                self._escalation = reply.text.removeprefix("ekglog: ")
            if not about or not about <= self._heard:
                self._heard |= about
                self._unsaid.append(reply)
