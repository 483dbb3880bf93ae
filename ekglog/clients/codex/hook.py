"""Codex's hook input and output.

Its after-hook says nothing of a command's exit code, and does not fire at all for a failed patch, a failed MCP call
or a failed model call. All of these are read from the end of the transcript.
"""

from __future__ import annotations

from ekglog.base.times import parse_time
from ekglog.clients import hooks
from ekglog.clients.author import Author
from ekglog.clients.codex import CLIENT
from ekglog.clients.codex import calls as codex
from ekglog.clients.codex.calls import CodexCall, CodexResult
from ekglog.clients.codex.rollout import CallPairer, ReplyReader
from ekglog.clients.hooks import HookInput, Stage
from ekglog.events import Event
from ekglog.readers.values import Record, as_object, as_text, content_text

_STAGES: dict[str, Stage] = {
    "SessionStart": "start",
    "SubagentStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "SessionEnd": "end",
}
# The events whose added context reaches the model.
_HEARD = ("SessionStart", "SubagentStart", "UserPromptSubmit", "PreToolUse", "PostToolUse")
_TURN_EDGES = ("UserPromptSubmit", "Stop", "SubagentStop", "SessionEnd")
_CALL_MARKS = (b'"call_id"', b'"item_completed"', b'"task_started"', b'"turn_aborted"')
_REPLY_MARKS = (b'"turn_context"', b'"token_usage_record"', b'"task_complete"')
# A command's record holds its output, which the client caps at about a megabyte.
_LONG_TAIL_BYTES = 1 << 22


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload, _STAGES)
    name = hooks.event_name(payload)
    path = as_text(payload.get("agent_transcript_path" if name == "SubagentStop" else "transcript_path"))
    if name == "PostToolUse":
        call, others = _this_call(payload, path)
        events = [known.event(author) for known in (*_missed(others, call.batch), call)]
        # Order matters: a patch that works closes the chain of the one that failed before it.
        (hook_input.recovered if len(events) > 1 and call.id else hook_input.events).extend(events)
    elif name == "PreToolUse":
        hook_input.recovered = [call.event(author) for call in _missed(_ended(path)[0])]
    elif name in _TURN_EDGES:
        missed = [call.event(author) for call in _ended(path)[0] if _fired_no_hook(call)]
        replies = _model_calls(path, author)
        failures = [reply for reply in replies if reply["status"] == "error"]
        # One success for a turn that ended well. Without it, the provider's last failure would stand for good.
        last = [reply for reply in replies[-1:] if reply["status"] == "success" and name.endswith("Stop")]
        if missed or failures:
            hook_input.recovered = sorted(missed + failures + last, key=lambda event: event.get("time") or 0)
        else:
            hook_input.events = last
    return hook_input


def tell(payload: Record, text: str) -> Record | None:
    return hooks.added_context(payload, text, _HEARD)


def deny(payload: Record, reason: str) -> Record:
    return hooks.refusal(reason)


def _ended(path: str, size: int = hooks.TAIL_BYTES) -> tuple[list[CodexCall], CallPairer]:
    calls = CallPairer()
    records = hooks.transcript_records(path, *_CALL_MARKS, size=size)
    return [call for record in records for call in calls.take(record)], calls


def _this_call(payload: Record, path: str) -> tuple[CodexCall, list[CodexCall]]:
    """Return the call that the hook is about, and the others that have ended in the transcript's tail."""
    call = CodexCall(as_text(payload.get("tool_use_id")), as_text(payload.get("tool_name")), payload.get("tool_input"))
    ended, calls = _ended(path)
    if call.tool == codex.SHELL and all(known.id != call.id for known in ended):
        ended, calls = _ended(path, _LONG_TAIL_BYTES)
    found = next((known for known in reversed(ended) if known.id == call.id), None)
    response = payload.get("tool_response")
    if found:
        call.outcome, call.batch = found.outcome, found.batch
        call.outcome.text = call.outcome.text or content_text(response)
    else:
        call.outcome = codex.reported(response)
        call.batch = calls.open[call.id].batch if call.id in calls.open else ""
        if call.outcome.status == "running" or (call.tool == codex.SHELL and call.outcome.exit_code is None):
            call.outcome = _outcome_unknown(call, content_text(response))
    return call, [known for known in ended if known is not found]


def _outcome_unknown(call: CodexCall, output: str) -> CodexResult:
    """Judge a call that has no exit code.

    Only a plain failure counts, since a guess of success would close a chain or teach a false fix.
    """
    from ekglog.calls.call import describe
    from ekglog.signatures import shows_failure

    ran_something = describe(call.tool, as_object(call.args), "").kind in ("check", "run")
    return CodexResult("error", output) if ran_something and shows_failure(output) else CodexResult("suppressed", "")


def _fired_no_hook(call: CodexCall) -> bool:
    return call.outcome.status != "success" and (call.tool != codex.SHELL or call.outcome.exit_code is None)


def _missed(ended: list[CodexCall], batch: str = "") -> list[CodexCall]:
    """Return the hookless failures since the last call whose hook has run.

    The hooks of this batch may all be running now.
    """
    missed: list[CodexCall] = []
    for call in ended:
        if _fired_no_hook(call):
            missed.append(call)
        elif call.tool != codex.POLL and not (batch and call.batch == batch):
            missed.clear()
    return missed


def _model_calls(path: str, author: Author) -> list[Event]:
    replies = ReplyReader(author)
    records = hooks.transcript_records(path, b'"session_meta"', head=True)
    records += hooks.transcript_records(path, *_REPLY_MARKS)
    events = []
    for record in records:
        if event := replies.take(record):
            if (time := parse_time(record.get("timestamp"))) is not None:
                event["time"] = time
            events.append(event)
    return events
