"""Codex's hook input and output.

Its after-hook says nothing of a command's exit code, and does not fire at all for a failed patch, a failed MCP call
or a failed model call. For a command that ends in the background it fires only if the model polls it. All of these are
read from the end of the transcript.
"""

import time

from ekglog.clients import hooks
from ekglog.clients.author import Author
from ekglog.clients.codex import CLIENT
from ekglog.clients.codex import calls as codex
from ekglog.clients.codex.calls import CodexCall, CodexResult
from ekglog.clients.codex.rollout import CallPairer, ReplyReader
from ekglog.clients.hooks import ClientHook, HookInput
from ekglog.clients.readers.values import Record, as_object, as_text, content_text
from ekglog.clients.reused_ids import WHOLE_TRANSCRIPT_BYTES, is_random
from ekglog.core.events import Event
from ekglog.parse.calls.call import describe
from ekglog.parse.signatures import shows_failure

_TURN_EDGES = ("UserPromptSubmit", "Stop", "SubagentStop", "SessionEnd")
_CALL_MARKS = (b'"call_id"', b'"item_completed"', b'"task_started"', b'"task_complete"', b'"turn_aborted"')
_REPLY_MARKS = (b'"turn_context"', b'"token_usage_record"', b'"task_complete"')
# A command's record holds its output, which the client caps at about a megabyte.
_LONG_TAIL_BYTES = 1 << 22
_SHELLS = ("sh", "bash", "zsh", "dash")
_COMPLAINTS = ("no such file", "not found", "permission denied", "no module named", "no matches found", "*** ")
_NO_TRANSCRIPT = (
    "Codex kept no transcript (as with --ephemeral), so exit codes are unknown and only plain failures are seen; "
    "run it without --ephemeral"
)
_OTHERS_FIELDS = ("timestamp", "prompt_id", "tool_calls", "error")


def recognises(payload: Record) -> bool:
    return hooks.has_common_shape(payload) and hooks.is_from(CLIENT, payload, _OTHERS_FIELDS)


def read(payload: Record) -> HookInput:
    hook_input, author = hooks.read_common_fields(CLIENT, payload)
    name = hooks.event_name(payload)
    path = as_text(payload.get("agent_transcript_path" if name == "SubagentStop" else "transcript_path"))
    if name == "PostToolUse":
        call, others = _this_call(payload, path)
        if not path and call.tool == codex.SHELL:
            hook_input.fault = _NO_TRANSCRIPT
        events = [known.event(author) for known in (*_missed(others, call.batch), call)]
        # Order matters: a patch that works closes the chain of the one that failed before it.
        may_be_known = len(events) > 1 or call.in_background
        (hook_input.recovered if may_be_known and call.id else hook_input.events).extend(events)
    elif name == "PreToolUse":
        hook_input.recovered = [call.event(author) for call in _missed(_ended(path)[0])]
    elif name in _TURN_EDGES:
        missed = [call.event(author) for call in _ended(path)[0] if _may_lack_a_hook(call)]
        replies = _model_calls(path, author)
        failures = [reply for reply in replies if reply["status"] == "error"]
        # One success for a turn that ended well. Without it, the provider's last failure would stand for good.
        last = [reply for reply in replies[-1:] if reply["status"] == "success" and name.endswith("Stop")]
        if missed or failures:
            hook_input.recovered = sorted(missed + failures + last, key=lambda event: event.get("time") or 0)
        else:
            hook_input.events = last
    return hook_input


def _ended(path: str, size: int = hooks.TAIL_BYTES) -> tuple[list[CodexCall], CallPairer]:
    calls = CallPairer()
    records = hooks.transcript_records(path, *_CALL_MARKS, size=size)
    ended = [call for record in records for call in calls.take(record)]
    reuses_ids = calls.names.repeated or not all(is_random(call.id) for call in (*ended, *calls.open.values()))
    return _ended(path, WHOLE_TRANSCRIPT_BYTES) if reuses_ids and size < WHOLE_TRANSCRIPT_BYTES else (ended, calls)


def _this_call(payload: Record, path: str) -> tuple[CodexCall, list[CodexCall]]:
    """Return the call that the hook is about, and the others that have ended in the transcript's tail."""
    call = CodexCall(as_text(payload.get("tool_use_id")), as_text(payload.get("tool_name")), payload.get("tool_input"))
    ended, calls = _ended(path)
    if call.tool == codex.SHELL and all(known.id != call.id for known in ended):
        ended, calls = _ended(path, _LONG_TAIL_BYTES)
    found = next((known for known in reversed(ended) if known.id == call.id), None)
    if waiting := calls.open.get(call.id):
        found, call.name = None, waiting.name
    elif not path and call.id and not is_random(call.id):
        # Nothing tells the uses of this id apart, and no import will see them.
        call.name = f"{call.id}#{time.time_ns()}"
    response = payload.get("tool_response")
    if found:
        call.outcome, call.batch, call.name = found.outcome, found.batch, found.name
        call.in_background = found.in_background
        call.outcome.text = call.outcome.text or content_text(response)
    else:
        call.outcome = codex.reported(response)
        call.batch = waiting.batch if waiting else ""
        if call.outcome.status == "running" or (call.tool == codex.SHELL and call.outcome.exit_code is None):
            call.outcome = _outcome_unknown(call, content_text(response))
    return call, [known for known in ended if known is not found]


def _outcome_unknown(call: CodexCall, output: str) -> CodexResult:
    """Judge a call that has no exit code.

    Only a plain failure counts, since a guess of success would close a chain or teach a false fix.
    """
    command = as_text(as_object(call.args).get("command"))
    failed = _ends_in_complaint(command, output) or (
        shows_failure(output) and describe(call.tool, as_object(call.args), "").kind in ("check", "run")
    )
    return CodexResult("error" if failed else "suppressed", output)


def _ends_in_complaint(command: str, output: str) -> bool:
    """Return whether the last line is a complaint of the shell, or of one of the command's own programs."""
    speaker, _, message = output.rstrip().rpartition("\n")[2].partition(": ")
    speaker, words = speaker.rpartition("/")[2].partition(":")[0], command.split()
    if speaker == "fatal":
        return "git" in words
    programs = {word.rpartition("/")[2] for word in words if word == words[0] or word.isalpha()}
    return (speaker in _SHELLS or speaker in programs) and any(each in message.lower() for each in _COMPLAINTS)


def _may_lack_a_hook(call: CodexCall) -> bool:
    if call.in_background:
        return True
    return call.outcome.status != "success" and (call.tool != codex.SHELL or call.outcome.exit_code is None)


def _missed(ended: list[CodexCall], batch: str = "") -> list[CodexCall]:
    """Return the hookless calls since the last call whose hook has run.

    The hooks of this batch may all be running now.
    """
    missed: list[CodexCall] = []
    for call in ended:
        if _may_lack_a_hook(call):
            missed.append(call)
        elif call.tool != codex.POLL and not (batch and call.batch == batch):
            missed.clear()
    return missed


def _model_calls(path: str, author: Author) -> list[Event]:
    records = hooks.transcript_records(path, *_REPLY_MARKS)
    reply_ids = (as_text(as_object(record.get("payload")).get("response_id")) for record in records)
    if not all(map(is_random, filter(None, reply_ids))):
        records = hooks.transcript_records(path, *_REPLY_MARKS, size=WHOLE_TRANSCRIPT_BYTES)
    records[:0] = hooks.transcript_records(path, b'"session_meta"', head=True)
    return list(filter(None, map(ReplyReader(author).take, records)))


HOOK = ClientHook(recognises, read, is_heard_before_call=True)
