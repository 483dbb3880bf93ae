"""One run of the hook: translate the client's input for a `LiveSession`, and its reply for the client."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import orjson

from ekglog.advice.lessons.written import find_written_root, load_written
from ekglog.clients import hooked_clients
from ekglog.clients.hooks import ClientHook, HookInput, project_folders
from ekglog.clients.readers.values import Record
from ekglog.core.errors import EkglogError
from ekglog.core.events import Event
from ekglog.core.hook_faults import last_fault, note_fault
from ekglog.core.json_lines import decode_line
from ekglog.core.layout import USER_FOLDER, Layout, checkout_root
from ekglog.core.trust import find_trusted_workspace
from ekglog.workspace.hooks.resume import resume_workspace
from ekglog.workspace.hooks.run import Run
from ekglog.workspace.hooks.scopes import is_first
from ekglog.workspace.hooks.unknown_input import misfit
from ekglog.workspace.sessions.session import LiveSession, Reply, written_refusal

if TYPE_CHECKING:
    from ekglog.workspace.sessions.advisor import SessionAdvisor


class _TimedSession(LiveSession):
    """Can be cut short only while the store is being asked, by when the session's events are in the log."""

    run: Run
    # This turns a reply into the client's output, and records that it was shown.
    deliver: Callable[[Reply | None], bytes]

    def stand_by(self, reply: Reply | None) -> None:
        self.run.standby = lambda: self.deliver(reply)

    def ask(
        self,
        recovered: Sequence[Event],
        question: Callable[[SessionAdvisor, list[Event]], Reply | None],
        standby: Reply | None = None,
    ) -> Reply | None:
        # Until the store has said which of these are new, a repeated line is better than a lost one.
        owed = list(recovered)

        def once_recorded(advisor: SessionAdvisor, new: list[Event]) -> Reply | None:
            owed.clear()
            return question(advisor, new)

        try:
            reply = self.run.in_time(partial(super().ask, recovered, once_recorded, standby))
            owed.clear()
            return reply
        finally:
            self.recorder.append(list(owed))


def respond(arguments: list[str], stdin: bytes, run: Run) -> bytes:
    """Return what to print."""
    payload, clients = _parsed(stdin), hooked_clients()
    if not arguments or arguments[0] not in clients:
        if isinstance(cwd := payload.get("cwd"), str) and find_trusted_workspace(cwd):
            run.place = cwd
        raise EkglogError(f"the hook was given {arguments!r}; its first argument must be one of {', '.join(clients)}")
    name, scope, enforce = arguments[0], "user" if "--user" in arguments else "project", "--enforce" in arguments
    hook = clients[name].hook()
    starts = project_folders(payload, hook.project_variable)
    if not (found := _first(starts, find_trusted_workspace) or _first(starts, resume_workspace)):
        # A repository's written lessons hold even so, though nothing is recorded.
        if not (found := _first(starts, find_written_root)) or not hook.recognises(payload):
            return b""
        hook_input = hook.read(payload)
        return _output(hook, payload, hook_input, _written(name, hook_input, *found, scope, enforce=enforce), found[1])
    run.place, root = found
    layout, checkout = Layout(root), checkout_root(run.place) or root
    run.enter(layout)
    if not hook.recognises(payload):
        _note_once(layout, misfit(name, payload, checkout))
        return b""
    hook_input = hook.read(payload)
    _note_once(layout, hook_input.fault)
    if (
        hook_input.stage == "after"
        and os.path.exists(os.path.expanduser(f"{USER_FOLDER}/hook.sh"))
        # A client gives its input byte for byte to the hooks of both scopes.
        and not is_first(layout, stdin.decode(errors="replace"), scope)
    ):
        return b""
    session = _TimedSession(
        layout,
        agent=name,
        source="hook",
        session=hook_input.session,
        task=hook_input.task,
        checkout=checkout,
        deadline=run.deadline,
    )

    def deliver(reply: Reply | None) -> bytes:
        if not (output := _output(hook, payload, hook_input, reply, root)):
            return b""
        if hook_input.stage == "start" and not is_first(layout, hook_input.task, scope):
            return b""
        try:
            if reply:
                session.mark_shown(reply)
        except (OSError, EkglogError) as fault:
            # A brief is given once in any case. Other advice that cannot be marked would come after every call.
            if hook_input.stage != "start":
                raise
            run.note(fault)
        return output

    session.run, session.deliver = run, deliver
    session.recorder.announce = run.announce
    session.recorder.take_over(run.announced)
    return deliver(_pass_on(hook_input, session, enforce=enforce))


def _output(hook: ClientHook, payload: Record, hook_input: HookInput, reply: Reply | None, root: str) -> bytes:
    """Put the reply in the client's form. A session's start also tells of a mistake in the written lessons."""
    text, for_person = reply.text if reply else "", {}
    if reply and reply.denies:
        return orjson.dumps(hook.deny(text))
    if (
        hook_input.stage == "start"
        and hook_input.task == hook_input.session
        and not hook_input.resumed
        and (problems := load_written(root).problems)
    ):
        notice = f"{problems[0]}. `ekglog lessons` lists what still holds."
        if hook.warn:
            for_person = hook.warn(f"ekglog: {notice}")
        else:
            text = f"{text}\nTell the user: {notice}".lstrip()
    output = (hook.tell(payload, text) if text and hook.is_heard_at(hook_input.stage) else {}) | for_person
    return orjson.dumps(output) if output else b""


def _written(name: str, hook_input: HookInput, start: str, root: str, scope: str, *, enforce: bool) -> Reply | None:
    """Return what the written lessons alone say: the brief at a session's start, or a rule's denial."""
    if hook_input.stage == "before" and enforce:
        return written_refusal(root, hook_input.upcoming, name)
    if hook_input.stage != "start" or hook_input.resumed or hook_input.forked:
        return None
    # With no daemon, every passing call would otherwise pay for loading the learner.
    from ekglog.advice.lessons.brief import written_brief

    text = written_brief(root, checkout_root(start) or root, name).text
    return Reply(text) if text and is_first(None, hook_input.task, scope) else None


def _note_once(layout: Layout, fault: str) -> None:
    if fault and not ((last := last_fault(layout)) and last.error == fault):
        note_fault(layout.root, fault)


def _first(starts: list[str], find: Callable[[str], str | None]) -> tuple[str, str] | None:
    """Return the first folder from which a workspace is found, and that workspace."""
    return next(((start, root) for start in starts if (root := find(start))), None)


def _pass_on(hook_input: HookInput, session: LiveSession, *, enforce: bool) -> Reply | None:
    events, recovered = hook_input.events, hook_input.recovered
    match hook_input.stage:
        case "start":
            return session.start(events, recovered, resumed=hook_input.resumed, forked=hook_input.forked)
        case "prompt":
            return session.prompt(hook_input.prompt, events, recovered)
        case "before":
            return session.before_call(hook_input.upcoming, events, recovered, enforce=enforce)
        case "after" | "other":
            return session.after_call(events, recovered)
        case "end":
            return session.end(events, recovered)


def _parsed(stdin: bytes) -> Record:
    try:
        payload = orjson.loads(stdin)
    except orjson.JSONDecodeError:
        payload = next(iter(decode_line(stdin)[0]), None)
    if not isinstance(payload, dict):
        raise EkglogError("the hook's input was not a JSON object; run it only from a client's hook settings")
    return payload
